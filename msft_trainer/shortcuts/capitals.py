"""How many capital letters a text has for each word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edit, Edited, register_shortcut, text_edit
from msft_trainer.shortcuts.candidate import Candidate, FormCandidate
from msft_trainer.shortcuts.ranges import FORM_TESTS, Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import words_of

_CAPITAL = regex.compile(r"\p{Lu}")
_UNITS = {"capital letters per word": ".2f"}


def _count_capitals(text: str) -> int:
    return len(_CAPITAL.findall(text))


def _capitals_per_word(text: str) -> float:
    return _count_capitals(text) / max(len(words_of(text)), 1)


@register_shortcut
@dataclass(kw_only=True)
class Capitals(Measured):
    """A text has the cue if it has more capital letters per word than `threshold`."""

    kind = "capitals"
    method: str = "vary"
    title: str = "Letter case"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            shortcut = cls(title=cls.title + column.place, side=column.side)
            counts = np.array([_count_capitals(text) for text in column.texts])
            rates = counts / np.maximum(column.lengths, 1)
            yield from in_ranges(shortcut, evidence, rates[:, None], _UNITS, FORM_TESTS, FormCandidate, kind="case")

    def measure(self, table: Table) -> np.ndarray:
        texts = self.texts(table)[-1]
        return np.array([[_capitals_per_word(text)] for text in texts])

    def found_in(self, text: str) -> bool:
        return _capitals_per_word(text) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(text.upper())

    def remove(self, text: str, rng: Generator) -> Edited:
        return Edited(text.lower())

    def levelled(self, text: str, rng: Generator) -> str:
        """Returns the text in any of the usual cases, so that a cased model still meets them all."""
        recase = pick((str.lower, str.capitalize, str.title), rng)
        return recase(text)

    def describe(self, name: str) -> tuple[str, str | None]:
        if name == "add":
            return "Writing a text in capitals", None
        return "Writing a text in lower case", None

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns edits that apply to every text, which can be written either way however many capitals it has."""
        sides = self.sides(table)
        edits = []
        for side in reversed(sides):
            edits.append(text_edit(table, [side], self.add, "add", *self.describe("add")))
        edits.append(text_edit(table, sides, self.remove, "remove", *self.describe("remove")))
        return edits
