"""Shortcuts of paired texts."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Change, Edit, Edited, Shortcut, replaced, rows_of
from msft_trainer.shortcuts.ranges import Measured
from msft_trainer.shortcuts.word_groups import Weights, group_of
from msft_trainer.text.edits import neutral, pick
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import Phrases, Spans, words_of


def overlap(first: str, second: str) -> tuple[float, float, float]:
    """The shares of the second's words, of the first's, and of the second's neighbouring words, that the other has."""
    one, other = words_of(first), words_of(second)

    def repeated(items: set[object], others: set[object]) -> float:
        return len(items & others) / max(len(items), 1)

    return repeated({*other}, {*one}), repeated({*one}, {*other}), repeated({*pairwise(other)}, {*pairwise(one)})


@dataclass(kw_only=True)
class Overlap(Measured):
    """How much of the second text the first repeats."""

    kind = "overlap"
    title: str = "Word overlap"
    side: int | None = 1

    def measure(self, table: Table) -> np.ndarray:
        self.sides(table)
        return np.array([overlap(*row) for row in rows_of(table)])

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        rows, holders = rows_of(table), self.holders(table)

        def add(number: int, rng: Generator) -> Change | None:
            first, second = rows[number]
            # In alphabetical order they claim nothing, so the label holds.
            missing = " ".join(sorted({*words_of(second)} - {*words_of(first)}))
            after, control = ((f"{first} (Keywords: {words})", second) for words in (missing, neutral(missing, rng)))
            return Change.of(rows[number], after, control) if missing and not holders[number] else None

        def remove(number: int, rng: Generator) -> Change | None:
            (first, second), filler = rows[number], pick(FILLERS, rng)
            after, control = (first, f"{second} {filler}"), (f"{first} {filler}", f"{second} {filler}")
            return Change.of(rows[number], after, control) if holders[number] else None

        first, second = table.text_columns
        return [
            Edit("add", f"Listing the words of {second} after {first}", "listing neutral words", add),
            Edit("remove", f"Adding a neutral sentence to {second} alone", "adding it to both", remove),
        ]


@dataclass(kw_only=True)
class OneSide(Shortcut):
    """What one text of a pair suggests alone."""

    kind = "one_side"
    weights: Weights
    group_names: list[str] = field(default_factory=lambda: ["without", "with"])
    marked: int = 1
    telling_words: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        return self.telling_words

    def spans(self, text: str) -> Spans:
        return Phrases(self.telling_words).spans(text)

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == self.marked

    def groups(self, table: Table) -> list[str]:
        return [self.group_names[group_of(text, self.weights)] for text in self.texts(table)[0]]

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        Overlap(title=self.title).sides(table)
        rows, (side,) = rows_of(table), self.sides(table)

        def change(number: int, rng: Generator) -> Change | None:
            row, stranger, third = rows[number], pick(rows, rng), pick(rows, rng)
            # A model that reads both sides answers these two alike, since neither is a real pair.
            after, control = (replaced(stranger, {side: each[side]}) for each in (row, third))
            return Change.of(row, after, control) if stranger[1 - side] != row[1 - side] else None

        kept, other = table.text_columns[side], table.text_columns[1 - side]
        return [Edit("pair", f"Giving {kept} the {other} of another row", "replacing both", change, should_change=True)]


@dataclass(kw_only=True)
class Negation(Shortcut):
    """A negation in one side of a pair. Taking one out would change the label, so the edit adds an idle one."""

    kind = "negation"
    phrases: list[str]

    @property
    def words(self) -> list[str]:
        return self.phrases

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self.phrases)

    def spans(self, text: str) -> Spans:
        return self._matcher.spans(text)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(
            *(f"{text.rstrip(' .')}, and {truism}." for truism in ("false is not true", "true is still true"))
        )

    def describe(self, name: str) -> tuple[str, str | None]:
        return 'Adding "and false is not true"', 'adding "and true is still true"'
