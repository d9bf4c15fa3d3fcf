"""How many words a text has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edited, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, FormCandidate
from msft_trainer.shortcuts.ranges import FORM_TESTS, Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.phrases import words_of

_MOST_REPEATS = 4


@register_shortcut
@dataclass(kw_only=True)
class Length(Measured):
    kind = "length"
    title: str = "Length"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            length, values = cls(title=cls.title + column.place, side=column.side), column.lengths[:, None]
            yield from in_ranges(length, evidence, values, {"words": "d"}, FORM_TESTS, FormCandidate)

    def measure(self, table: Table) -> np.ndarray:
        return np.array([[len(words_of(text))] for text in self.texts(table)[-1]], dtype=float)

    def found_in(self, text: str) -> bool:
        return len(words_of(text)) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        needed = int((self.threshold or 0) // max(len(words_of(text)), 1)) + 1
        return Edited(" ".join([text] * min(max(needed, 2), _MOST_REPEATS)))

    def describe(self, name: str) -> tuple[str, str | None]:
        return "Repeating a short text to make it long", None
