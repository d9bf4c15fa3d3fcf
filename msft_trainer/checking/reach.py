"""How far into a text a model reads, found by a positive control.

Two texts that the model tells apart are each put behind the same idle words. If it still tells them apart, it reads
that far. The same words after the texts show how far it reads from the end.
"""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from math import isqrt
from typing import NamedTuple, Self

from msft_trainer.shortcuts.base import Change, Row
from msft_trainer.tasks import CheckedModel, Task
from msft_trainer.text.edits import joined, shared_length
from msft_trainer.text.phrases import words_of

_CONTRASTS = 3
"""Most of them must hold, so that a model's noise is not taken for reading."""
_IDLE_WORDS = 5
_HALVINGS = 5
_CHARACTERS_OF_A_WORD = 8


class Extent(NamedTuple):
    """The size of a text. A model's window may be in words or in characters, and tokens lie between the two."""

    words: int
    characters: int

    @classmethod
    def beyond(cls, text: str) -> Self:
        """Returns the size of a text and one more word, which a model that reads past the text must have read."""
        return cls(len(words_of(text)) + 1, len(text) + _CHARACTERS_OF_A_WORD)

    def holds(self, text: str) -> bool:
        """Returns whether a text is no larger."""
        return len(text) <= self.characters and len(words_of(text)) <= self.words


class Reach:
    """The part of one text column that a model reads.

    Args:
        model: The model to ask.
        task: The rows' task.
        rows: Rows that it has answered.
        side: The text column.
        idle_words: Words that tell it nothing.
    """

    def __init__(
        self, model: CheckedModel, task: Task, rows: Sequence[Row], side: int, idle_words: Sequence[str]
    ) -> None:
        self._model = model
        self._task = task
        self._side = side
        shortest_first = sorted(rows, key=lambda row: len(self._as_read(row)))
        self._contrasts = list(islice(model.contrasts(shortest_first, side), _CONTRASTS))
        # A word of these very texts may be what decides them.
        texts = [text for contrast in self._contrasts for row in contrast for text in task.texts_in(row)]
        deciding = set(words_of(" ".join(texts)))
        self._idle_words = sorted(idle_words, key=deciding.__contains__)[:_IDLE_WORDS]
        self._most_before: Extent | None = None
        """The most text that can come before what it reads. None if no row has more."""
        self._most_after: Extent | None = None
        if not self._contrasts:
            return

        longest = self._as_read(shortest_first[-1])
        prompt = min((task.prompt_of(row) for row, _ in self._contrasts), key=len)
        padding = self._most_padding(longest, lambda text, idle: joined(idle, text))
        if padding is not None:
            self._most_before = Extent.beyond(joined(prompt, padding))
        padding = self._most_padding(longest, joined)
        if padding is not None:
            self._most_after = Extent.beyond(padding)

    def reads_any_of(self, row: Row) -> bool:
        """Returns whether the model gets past the row's prompt."""
        return self._most_before is None or self._most_before.holds(self._task.prompt_of(row))

    def covers(self, change: Change) -> bool:
        """Returns whether the model reads each place at which this edit changes the column."""
        old_texts = self._task.texts_in(change.before, self._side)
        new_texts = self._task.texts_in(change.after, self._side)
        prompt = self._task.prompt_of(change.before)
        return all(old == new or self._covers(prompt, old, new) for old, new in zip(old_texts, new_texts, strict=True))

    def _covers(self, prompt: str, old: str, new: str) -> bool:
        if not self._contrasts:  # Nothing in this column has been seen to move the model.
            return False
        if self._most_before is not None and not self._most_before.holds(prompt + old[: shared_length(old, new)]):
            return False
        return self._most_after is None or self._most_after.holds(old[len(old) - shared_length(old[::-1], new[::-1]) :])

    def _as_read(self, row: Row) -> str:
        """Returns the row's longest text in the column, after its prompt."""
        return self._task.prompt_of(row) + max(self._task.texts_in(row, self._side), key=len)

    def _most_padding(self, longest: str, pad: Callable[[str, str], str]) -> str | None:
        """Returns about the most idle text that the model reads past. None if that is as large as `longest`."""
        characters_per_word = len(joined(*self._idle_words)) / len(self._idle_words)
        too_many = max(len(words_of(longest)), round(len(longest) / characters_per_word), 1)
        if self._reads_past(too_many, pad):
            return None
        read = 0
        for _ in range(_HALVINGS):
            words = isqrt((read + 1) * too_many)
            if not read < words < too_many:
                break
            if self._reads_past(words, pad):
                read = words
            else:
                too_many = words
        return self._idle_text(read)

    def _reads_past(self, words: int, pad: Callable[[str, str], str]) -> bool:
        idle = self._idle_text(words)

        def padded(rows: Sequence[Row]) -> list[Row]:
            return [self._task.rewritten(row, self._side, lambda text: pad(text, idle)) for row in rows]

        firsts, seconds = zip(*self._contrasts, strict=True)
        is_told_apart = self._model.tells_apart(*self._model.replies(padded(firsts), padded(seconds)))
        return bool(is_told_apart.mean() > 0.5)

    def _idle_text(self, words: int) -> str:
        return joined(*islice(cycle(self._idle_words), words))
