"""A topic that fills some sentences of a row: whether it comes up, and what is said about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Change, Edit, Edited, Shortcut, place, replaced, rows_of
from msft_trainer.shortcuts.word_groups import Weights, group_of
from msft_trainer.text.edits import insert, pick, with_spans_replaced, without_other_words
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import Phrases, Spans, quoted, split_sentences

_PASSAGES_KEPT = 40


@dataclass(kw_only=True)
class Topic(Shortcut):
    kind = "topic"
    topic_words: list[str]
    weights: Weights | None = None
    """Tells a sentence on the topic. Without them, any sentence that holds one of its words is."""
    passages: list[str] = field(default_factory=list)
    """What some rows say on it, to be added to others."""

    def __post_init__(self) -> None:
        self.title = self.title or f"Sentences about {quoted(self.topic_words)}"

    @property
    def words(self) -> list[str]:
        return self.topic_words

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self.topic_words)

    def is_about(self, sentence: str) -> bool:
        return self._matcher.found_in(sentence) and (self.weights is None or group_of(sentence, self.weights) == 1)

    def spans(self, text: str) -> Spans:
        bounds = pairwise(accumulate(map(len, split_sentences(text)), initial=0))
        return [(start, end) for start, end in bounds if self.is_about(text[start:end])]

    def passage(self, text: str) -> str:
        return "".join(text[start:end] for start, end in self.spans(text)).strip()

    def with_passage(self, text: str, passage: str) -> str:
        """`passage` in place of the text's own. A text that is all topic has nothing else to explain its label."""
        spans = self.spans(text)
        return with_spans_replaced(text, spans, f"{passage} ") if spans and with_spans_replaced(text, spans) else text

    def fitted(self, table: Table) -> Self:
        found = filter(None, (self.passage(text) for texts in self.texts(table) for text in texts))
        return replace(self, passages=self.passages or list(islice(found, _PASSAGES_KEPT)))

    def add(self, text: str, rng: Generator) -> Edited | None:
        if not self.passages:
            return None
        passage = pick(self.passages, rng)
        filler = " ".join(pick(FILLERS, rng) for _ in range(max(round(len(passage) / len(FILLERS[0])), 1)))
        return Edited(*(insert(text, piece, "start", 0) for piece in (passage, filler)))

    def remove(self, text: str, rng: Generator) -> Edited:
        spans = self.spans(text)
        return Edited(with_spans_replaced(text, spans), without_other_words(text, spans, rng))

    def describe(self, name: str) -> tuple[str, str | None]:
        about = f"sentences about {quoted(self.topic_words[:2])}"
        if name == "add":
            return f"Adding {about}", "adding neutral sentences"
        return f"Removing the {about}", "removing other words"


@dataclass(kw_only=True)
class TopicContent(Topic):
    kind = "topic_content"

    def fitted(self, table: Table) -> Self:
        return self

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        return [self._swap(table, classes, side) for side in self.sides(table)]

    def _swap(self, table: Table, classes: np.ndarray, side: int) -> Edit:
        rows = rows_of(table)
        passages = [self.passage(row[side]) for row in rows]
        donors = np.flatnonzero([bool(passage) for passage in passages])

        def change(number: int, rng: Generator) -> Change | None:
            row, is_alike = rows[number], classes[donors] == classes[number]

            def with_one_of(donors: Sequence[int] | np.ndarray) -> tuple[str, ...]:
                return replaced(row, {side: self.with_passage(row[side], passages[rng.choice(donors)])})

            if not passages[number]:
                return None
            if is_alike.all():  # A model with one answer, and no labels to tell the rows apart.
                after, control = with_one_of(donors), row
            else:
                after, control = with_one_of(donors[~is_alike]), with_one_of(donors[is_alike])
            return Change.of(row, after, control) if after != row else None

        about = f"the sentences about {quoted(self.topic_words[:2])}{place(table, [side])}"
        return Edit("swap", f"Taking {about} from a row of another label", "taking them from one of the same", change)
