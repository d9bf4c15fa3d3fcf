"""The words that stand for the two labels."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from lm_eval_tasks.options import Options
from lm_eval_tasks.variants import Variant


class LabelPair(NamedTuple):
    favoured: str
    other: str


_PAPER_SYMBOLS: Sequence[LabelPair] = (LabelPair("A4", "B6"), LabelPair("7X", "9Y"), LabelPair("F8", "D6"))
_PAIRS_PER_KIND_WHEN_BALANCED = 2


@dataclass(frozen=True)
class LabelSets:
    natural: Sequence[LabelPair]
    symbolic: Sequence[LabelPair]
    natural_share: float

    @classmethod
    def for_variant(cls, variant: Variant, natural: Sequence[LabelPair], options: Options) -> Self:
        symbolic = _PAPER_SYMBOLS if options.symbol_seed is None else _draw_symbols(options.symbol_seed)
        kind: str = variant.labels
        if kind == "mixed":
            kind = options.label_set
        else:
            natural, symbolic = natural[:1], symbolic[:1]
        if kind == "natural":
            return cls(natural, (), natural_share=1.0)
        if kind == "symbolic":
            return cls((), symbolic, natural_share=0.0)
        count = min(_PAIRS_PER_KIND_WHEN_BALANCED, len(natural))
        return cls(natural[:count], symbolic[:count], options.natural_share)

    @property
    def favoured(self) -> list[str]:
        return [pair.favoured for pair in (*self.natural, *self.symbolic)]

    @property
    def other(self) -> list[str]:
        return [pair.other for pair in (*self.natural, *self.symbolic)]

    def deal(self, is_favoured: Sequence[bool], rng: random.Random) -> list[str]:
        """A word for each demonstration. Both labels get the same mix, so a word's kind never hints at its label."""
        natural, symbolic = (rng.sample(pairs, len(pairs)) for pairs in (self.natural, self.symbolic))
        # Rounding at random keeps the share right on average when it does not divide the number of shots.
        rounding = rng.random()
        words = {}
        for side in (True, False):
            count = is_favoured.count(side)
            natural_count = math.floor(self.natural_share * count + rounding)
            pairs = _in_turn(natural, natural_count) + _in_turn(symbolic, count - natural_count)
            words[side] = [pair.favoured if side else pair.other for pair in rng.sample(pairs, count)]
        return [words[side].pop() for side in is_favoured]


def _in_turn(pairs: Sequence[LabelPair], count: int) -> list[LabelPair]:
    return [pairs[index % len(pairs)] for index in range(count)]


def _draw_symbols(seed: int) -> list[LabelPair]:
    """Symbols of a letter and a digit in either order. None shares a character with another, or holds I, O, 1 or 0."""
    rng = random.Random(seed)
    count = 2 * len(_PAPER_SYMBOLS)
    characters = zip(rng.sample("ABCDEFGHJKLMNPQRSTUVWXYZ", count), rng.sample("23456789", count), strict=True)
    symbols = ["".join(rng.sample(both, 2)) for both in characters]
    return [LabelPair(*pair) for pair in zip(symbols[::2], symbols[1::2], strict=True)]
