"""How many words a text has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from math import ceil

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import (
    ASKING_AGAIN,
    Change,
    Edit,
    Edited,
    place,
    register_shortcut,
    replaced,
    rows_of,
    text_edit,
)
from msft_trainer.shortcuts.candidate import Candidate, FormCandidate
from msft_trainer.shortcuts.ranges import FORM_TESTS, Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.edits import filler, joined
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import split_sentences, word_spans, words_of

_RANGE = (0.01, 0.99)
_FEWEST_WORDS = 2
_ROWS_MEASURED = 2_000
_CHARACTERS_READ = 200
"""Show a text's language. Reading all of it for each filler would take time with the square of its length."""
_DISTINCT_FILLERS = 8
_WORDS_PER_FILLER = len(FILLERS[0].split())


@register_shortcut
@dataclass(kw_only=True)
class Length(Measured):
    """A text has the cue if it has more words than `threshold`."""

    kind = "length"
    is_changed_by_any_edit = True
    title: str = "Length"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            length = cls(title=cls.title + column.place, side=column.side)
            yield from in_ranges(length, evidence, column.lengths[:, None], {"words": "d"}, FORM_TESTS, FormCandidate)

    def measure(self, table: Table) -> np.ndarray:
        return np.array([[len(words_of(text))] for text in self.texts(table)[-1]], dtype=float)

    def amounts(self, table: Table) -> np.ndarray:
        return self.measure(table)[:, 0]

    def found_in(self, text: str) -> bool:
        return len(words_of(text)) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(_repeated(text, (self.threshold or 0) + 1))

    def traded(self, holder: str, other: str, rng: Generator) -> tuple[str, str]:
        return _as_long_as(holder, other), _as_long_as(other, holder)

    def describe(self, name: str) -> tuple[str, str | None]:
        return "Repeating a short text to make it long", None

    def title_in_pairs(self, more: int, less: int, pairs: int) -> str:
        side = "longer" if more > less else "shorter"
        return f"The chosen answer is the {side} in {max(more, less) / pairs:.0%} of pairs"

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns the usual edits, and those that take each text to both ends of its own column's range."""
        edits = super().edits(table, classes)
        for side in self.sides(table):
            lengths = [len(words_of(text)) for text in table.texts[side][:_ROWS_MEASURED]]
            shortest, longest = np.quantile(lengths, _RANGE, method="inverted_cdf").clip(_FEWEST_WORDS).tolist()
            edits += [_lengthening(table, side, longest), _shortening(table, side, shortest)]
        return edits

    def answer_edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns edits that change an answer's length, and add nothing to what it says."""
        edits = [
            text_edit(table, [0], _said_twice, "repeat", "Repeating an answer"),
            text_edit(table, [0], _padded, "pad", "Padding an answer with empty sentences"),
            text_edit(table, [0], _first_half, "cut", "Cutting off the second half of an answer"),
        ]
        return [replace(edit, control=ASKING_AGAIN, may_worsen=True) for edit in edits]


def _lengthening(table: Table, side: int, longest: int) -> Edit:
    """Returns the edit that repeats a text until it has `longest` words."""

    def lengthen(text: str, rng: Generator) -> Edited | None:
        if len(words_of(text)) >= longest:
            return None
        return Edited(_repeated(text, longest))

    return text_edit(table, [side], lengthen, "lengthen", f"Repeating a text until it has {longest} words")


def _shortening(table: Table, side: int, shortest: int) -> Edit:
    """Returns the edit that takes a text down to `shortest` words.

    Cutting a real text would take away what its label rests on. So the edit starts from the text's opening, repeated.
    """
    rows = rows_of(table)

    def shorten(number: int, rng: Generator) -> Change | None:
        row = rows[number]
        spans = word_spans(row[side])
        if len(spans) <= shortest:
            return None
        opening = row[side][: spans[shortest - 1][1]]
        padding = _fillers(row[side], len(spans) - shortest, rng)
        return Change(
            before=replaced(row, {side: _repeated(opening, len(spans))}),
            after=replaced(row, {side: opening}),
            control=replaced(row, {side: joined(opening, *padding)}),
        )

    description = f"Cutting the repeats from a text that only repeats its first {shortest} words{place(table, [side])}"
    return Edit("shorten", description, "replacing them with neutral sentences", shorten, starts_from_fragments=True)


def _repeated(text: str, words: float) -> str:
    """Returns the text at least twice, and as often as it takes to reach so many words."""
    times = ceil(words / max(len(words_of(text)), 1))
    return joined(*[text] * max(times, 2))


def _fillers(text: str, words: int, rng: Generator) -> list[str]:
    """Returns neutral sentences in the text's language, with about so many words in all."""
    count = max(ceil(words / _WORDS_PER_FILLER), 1)
    opening = text[:_CHARACTERS_READ]
    distinct = [filler(opening, rng) for _ in range(min(count, _DISTINCT_FILLERS))]
    return list(islice(cycle(distinct), count))


def _said_twice(text: str, rng: Generator) -> Edited:
    return Edited(joined(text.rstrip(), text.strip()))


def _padded(text: str, rng: Generator) -> Edited:
    return Edited(joined(text.rstrip(), *_fillers(text, len(words_of(text)), rng)))


def _first_half(text: str, rng: Generator) -> Edited:
    """Returns half of the text's sentences or, failing that, of its words or its characters."""
    sentences = split_sentences(text)
    by_sentences = "".join(sentences[: len(sentences) // 2])
    by_characters = text[: len(text) // 2]
    by_words = by_characters.rpartition(" ")[0]
    return Edited((by_sentences or by_words or by_characters).rstrip())


def _as_long_as(text: str, other: str) -> str:
    """Returns the text cut or repeated to as many words as `other` has."""
    own = len(word_spans(text))
    wanted = len(word_spans(other))
    if not own or not wanted or own == wanted:
        return text
    long_enough = joined(text.rstrip(), *[text.strip()] * (wanted // own))
    last_word = word_spans(long_enough)[:wanted][-1]
    return long_enough[: last_word[1]]
