"""How much of the second text of a pair the first repeats."""

from collections.abc import Iterator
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
    """The shares of the second's words, of the first's, and of the second's neighbouring words, that the other has."""
    one, other = words_of(first), words_of(second)

    def repeated(items: set[object], others: set[object]) -> float:
        return len(items & others) / max(len(items), 1)

    return repeated({*other}, {*one}), repeated({*one}, {*other}), repeated({*pairwise(other)}, {*pairwise(one)})


@register_shortcut
@dataclass(kw_only=True)
class Overlap(Measured):
    kind = "overlap"
    is_partly_evidence = True
    title: str = "Word overlap"
    side: int | None = 1

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if len(evidence.text_columns) == 2:
            first, second = evidence.table.text_columns
            units = dict.fromkeys([f"of {second}'s words", f"of {first}'s words", f"of {second}'s word pairs"], ".0%")
            yield from in_ranges(cls(), evidence, cls().measure(evidence.table), units, tests=2)

    def highlights(self, row: Row, side: int) -> Spans:
        return Phrases(words_of(row[0])).spans(row[side])

    def measure(self, table: Table) -> np.ndarray:
        self.sides(table)
        return np.array([overlap(*row) for row in rows_of(table)])

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        rows, holders = rows_of(table), self.holders(table)

        def add(number: int, rng: Generator) -> Change | None:
            first, second = rows[number]
            # In alphabetical order they claim nothing, so the label holds.
            missing = " ".join(sorted({*words_of(second)} - {*words_of(first)}))
            after, control = (
                (f"{first} (Keywords: {words})", second) for words in (missing, neutral(missing, first, rng))
            )
            return Change(rows[number], after, control) if missing and not holders[number] else None

        def remove(number: int, rng: Generator) -> Change | None:
            (first, second), idle = rows[number], filler(rows[number][1], rng)
            after, control = (first, f"{second} {idle}"), (f"{first} {idle}", f"{second} {idle}")
            return Change(rows[number], after, control) if holders[number] else None

        first, second = table.text_columns
        return [
            Edit("add", f"Listing the words of {second} after {first}", "listing neutral words", add),
            Edit("remove", f"Adding a neutral sentence to {second} alone", "adding it to both", remove),
        ]
