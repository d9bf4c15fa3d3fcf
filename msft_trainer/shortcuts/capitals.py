"""How many capital letters a text has for each word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edit, Edited, register_shortcut, text_edit
from msft_trainer.shortcuts.candidate import (
    Candidate,
    FormCandidate,
)
from msft_trainer.shortcuts.ranges import FORM_TESTS, Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import words_of

_CAPITAL = regex.compile(r"\p{Lu}")


def capitals(text: str) -> int:
    return len(_CAPITAL.findall(text))


@register_shortcut
@dataclass(kw_only=True)
class Capitals(Measured):
    kind = "capitals"
    method: str = "vary"
    title: str = "Letter case"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            values = (np.array(list(map(capitals, column.texts))) / np.maximum(column.lengths, 1))[:, None]
            case, units = cls(title=cls.title + column.place, side=column.side), {"capital letters per word": ".2f"}
            yield from in_ranges(case, evidence, values, units, FORM_TESTS, FormCandidate, kind="case")

    def measure(self, table: Table) -> np.ndarray:
        return np.array([[capitals(text) / max(len(words_of(text)), 1)] for text in self.texts(table)[-1]])

    def found_in(self, text: str) -> bool:
        return capitals(text) / max(len(words_of(text)), 1) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(text.upper())

    def remove(self, text: str, rng: Generator) -> Edited:
        return Edited(text.lower())

    def levelled(self, text: str, rng: Generator) -> str:
        """In any of the usual ways, so that a cased model still meets them all."""
        return pick((str.lower, str.capitalize, str.title), rng)(text)

    def describe(self, name: str) -> tuple[str, str | None]:
        return f"Writing a text in {'capitals' if name == 'add' else 'lower case'}", None

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Any text can be written either way, however many capitals it has."""
        sides = self.sides(table)
        return [
            *(text_edit(table, [side], self.add, "add", *self.describe("add")) for side in reversed(sides)),
            text_edit(table, sides, self.remove, "remove", *self.describe("remove")),
        ]
