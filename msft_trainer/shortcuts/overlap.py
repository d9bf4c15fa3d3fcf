"""How much of the second text of a pair the first repeats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Change, Edit, Row, register_shortcut, rows_of
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.ranges import Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.edits import filler, neutral
from msft_trainer.text.phrases import Phrases, Spans, words_of


def overlap(first: str, second: str) -> tuple[float, float, float]:
    """Returns the shares that the other text has of the second's words, the first's words and the second's pairs."""
    first_words = words_of(first)
    second_words = words_of(second)
    return (
        _share_found(second_words, among=first_words),
        _share_found(first_words, among=second_words),
        _share_found(pairwise(second_words), among=pairwise(first_words)),
    )


def _share_found(items: Iterable[object], among: Iterable[object]) -> float:
    distinct = set(items)
    return len(distinct.intersection(among)) / max(len(distinct), 1)


@register_shortcut
@dataclass(kw_only=True)
class Overlap(Measured):
    """A pair has the cue if its texts share more of their words than `threshold`."""

    kind = "overlap"
    is_partly_evidence = True
    title: str = "Word overlap"
    side: int | None = 1

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if len(evidence.text_columns) != 2:
            return
        first, second = evidence.table.text_columns
        units = {
            f"of {second}'s words": ".0%",
            f"of {first}'s words": ".0%",
            f"of {second}'s word pairs": ".0%",
        }
        shortcut = cls()
        yield from in_ranges(shortcut, evidence, shortcut.measure(evidence.table), units, tests=2)

    def highlights(self, row: Row, side: int) -> Spans:
        return Phrases(words_of(row[0])).spans(row[side])

    def measure(self, table: Table) -> np.ndarray:
        self.sides(table)  # Refuses rows that are not pairs.
        return np.array([overlap(*row) for row in rows_of(table)])

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns one edit that raises the overlap and one that lowers it. Neither changes what a text claims."""
        rows = rows_of(table)
        has_cue = self.holders(table)

        def add(number: int, rng: Generator) -> Change | None:
            first, second = rows[number]
            missing = set(words_of(second)) - set(words_of(first))
            # In alphabetical order they claim nothing, so the label holds.
            keywords = " ".join(sorted(missing))
            neutral_words = neutral(keywords, first, rng)
            if has_cue[number] or not missing:
                return None
            after = (f"{first} (Keywords: {keywords})", second)
            control = (f"{first} (Keywords: {neutral_words})", second)
            return Change(rows[number], after, control)

        def remove(number: int, rng: Generator) -> Change | None:
            first, second = rows[number]
            sentence = filler(second, rng)
            if not has_cue[number]:
                return None
            after = (first, f"{second} {sentence}")
            control = (f"{first} {sentence}", f"{second} {sentence}")
            return Change(rows[number], after, control)

        first, second = table.text_columns
        return [
            Edit("add", f"Listing the words of {second} after {first}", "listing neutral words", add),
            Edit("remove", f"Adding a neutral sentence to {second} alone", "adding it to both", remove),
        ]
