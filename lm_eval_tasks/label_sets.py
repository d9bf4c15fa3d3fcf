"""The words that stand for the labels."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lm_eval_tasks.options import Options
from lm_eval_tasks.variants import Variant

Words = tuple[str, ...]
"""One word for each label, the favoured label's first."""
MAX_LABELS = 20

_PAPER_SYMBOLS: Sequence[Words] = (("A4", "B6"), ("7X", "9Y"), ("F8", "D6"))
_LETTERS, _DIGITS = "ABCDEFGHJKLMNPQRSTUVWXYZ", "23456789"
_PAIRS_PER_KIND_WHEN_BALANCED = 2


@dataclass(frozen=True)
class LabelSets:
    natural: Sequence[Words]
    symbolic: Sequence[Words]
    natural_share: float

    @classmethod
    def for_variant(cls, variant: Variant, natural: Sequence[Words], options: Options) -> Self:
        symbolic = _PAPER_SYMBOLS if options.symbol_seed is None else _draw_symbols(options.symbol_seed)
        symbolic = _widened(symbolic, len(natural[0]))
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
    def by_label(self) -> list[list[str]]:
        return list(map(list, zip(*self.natural, *self.symbolic, strict=True)))

    @property
    def choices(self) -> list[str]:
        return [word for words in self.by_label for word in words]

    def deal(self, labels: Sequence[int], rng: random.Random) -> list[str]:
        """A word for each demonstration. All labels get the same mix, so a word's kind never hints at its label."""
        natural, symbolic = (rng.sample(pairs, len(pairs)) for pairs in (self.natural, self.symbolic))
        # Rounding at random keeps the share right on average when it does not divide the number of shots.
        rounding = rng.random()
        words = []
        for label in range(len(self.by_label)):
            count = labels.count(label)
            natural_count = math.floor(self.natural_share * count + rounding)
            pairs = _in_turn(natural, natural_count) + _in_turn(symbolic, count - natural_count)
            words.append([pair[label] for pair in rng.sample(pairs, count)])
        return [words[label].pop() for label in labels]


def _widened(pairs: Sequence[Words], labels: int) -> list[Words]:
    """Each label past the second gets symbols of the same form, which no other label has."""
    taken = {frozenset(symbol) for pair in pairs for symbol in pair}
    spare = [letter + digit for letter in _LETTERS for digit in _DIGITS if frozenset(letter + digit) not in taken]
    random.Random(0).shuffle(spare)
    return [(*pair, *(spare.pop() for _ in range(labels - 2))) for pair in pairs]


def _in_turn(pairs: Sequence[Words], count: int) -> list[Words]:
    return [pairs[index % len(pairs)] for index in range(count)]


def _draw_symbols(seed: int) -> list[Words]:
    """Symbols of a letter and a digit in either order. None shares a character with another, or holds I, O, 1 or 0."""
    rng = random.Random(seed)
    count = 2 * len(_PAPER_SYMBOLS)
    characters = zip(rng.sample(_LETTERS, count), rng.sample(_DIGITS, count), strict=True)
    symbols = ["".join(rng.sample(both, 2)) for both in characters]
    return list(zip(symbols[::2], symbols[1::2], strict=True))
