"""How many words a text has."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Change, Edit, Edited, place, register_shortcut, replaced, rows_of, text_edit
from msft_trainer.shortcuts.candidate import Candidate, FormCandidate
from msft_trainer.shortcuts.ranges import FORM_TESTS, Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.edits import filler, joined
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import word_spans, words_of

_RANGE = (0.01, 0.99)
_FEWEST_WORDS, _ROWS_MEASURED = 2, 2_000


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
        return Edited(_repeated(text, (self.threshold or 0) + 1))

    def describe(self, name: str) -> tuple[str, str | None]:
        return "Repeating a short text to make it long", None

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Each text of a pair is taken to both ends of its own column's range."""
        ends = [edit for side in self.sides(table) for edit in _to_both_ends(table, side)]
        return [*super().edits(table, classes), *ends]


def _to_both_ends(table: Table, side: int) -> list[Edit]:
    rows, lengths = rows_of(table), [len(words_of(text)) for text in table.texts[side][:_ROWS_MEASURED]]
    shortest, longest = np.quantile(lengths, _RANGE, method="inverted_cdf").clip(_FEWEST_WORDS).tolist()

    def lengthen(text: str, rng: Generator) -> Edited | None:
        return Edited(_repeated(text, longest)) if len(words_of(text)) < longest else None

    def shorten(number: int, rng: Generator) -> Change | None:
        row = rows[number]
        if len(spans := word_spans(row[side])) <= shortest:
            return None
        # Cutting takes away what the label rests on, so every version says the same.
        opening = row[side][: spans[shortest - 1][1]]
        padding = [filler(row[side], rng) for _ in range(ceil((len(spans) - shortest) / len(FILLERS[0].split())))]
        versions = _repeated(opening, len(spans)), opening, joined(opening, *padding)
        return Change(*(replaced(row, {side: text}) for text in versions))

    cut = f"Cutting the repeats from a text that only repeats its first {shortest} words"
    return [
        text_edit(table, [side], lengthen, "lengthen", f"Repeating a text until it has {longest} words"),
        Edit(
            "shorten", cut + place(table, [side]), "replacing them with neutral sentences", shorten, is_on_scraps=True
        ),
    ]


def _repeated(text: str, words: float) -> str:
    return joined(*[text] * max(ceil(words / max(len(words_of(text)), 1)), 2))
