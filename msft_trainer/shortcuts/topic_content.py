"""What a row's sentences on some topic say."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, most_telling_group
from msft_trainer.shortcuts.base import Edit, register_shortcut, swap_edit
from msft_trainer.shortcuts.candidate import UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.topics import TESTS, find_topics
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.topic import Topic, TopicCandidate
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of
from msft_trainer.text.phrases import quoted

_MIN_SHARE, _MOST_WORDS = 0.4, 0.7


@register_shortcut
@dataclass(kw_only=True)
class TopicContent(Topic):
    kind = "topic_content"
    is_content = True
    method: str = "swap"
    tone_weights: Weights | None = None
    """Tells from its sentences on the topic which of the `tones` a row has."""
    tones: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for sentences in evidence.shared(find_topics, evidence):
            column, present, inside = sentences.text_column, sentences.rows, sentences.positions
            # `swap` needs a topic that many rows have, beside other text to learn from.
            if present.mean() >= _MIN_SHARE and inside.sum() <= _MOST_WORDS * column.lengths[present].sum():
                predicted, p_value = predict_labels(evidence, column.words_at(inside))
                groups = np.where(present, predicted, len(evidence.label_names))
                yield _Content.of(
                    *(cls, "What is said in", sentences, evidence, groups, evidence.adjusted(p_value, TESTS)),
                    marked=most_telling_group(crosstab(predicted[present], evidence.labels[present])),
                    rest=column.words_at(column.is_word & ~inside),
                    held_out_groups=groups,
                )

    def groups(self, table: Table) -> list[str]:
        if self.tone_weights is None:
            return super().groups(table)
        return self.tones_of(map(self.passage, self.texts(table)[0]))

    def tones_of(self, passages: Iterable[str]) -> list[str]:
        assert self.tone_weights is not None
        return [self.tones[group_of(each, self.tone_weights)] if each else "no such sentence" for each in passages]

    def fitted(self, table: Table) -> Self:
        return self

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        about = f"the sentences about {quoted(self.topic_words[:2])}"
        return [swap_edit(self, table, classes, side, about) for side in self.sides(table)]


class _Content(TopicCandidate):
    shortcut: TopicContent
    _passages: list[str]
    """Each row's sentences on the finished topic."""

    def finished(self) -> Topic:
        topic, rows = super().finished(), np.flatnonzero(self.sentences.rows)[:FITTED_TEXTS]
        assert isinstance(topic, TopicContent)
        self._passages = list(map(topic.passage, self.sentences.text_column.texts))
        weights = fit_weights([self._passages[row] for row in rows], self.groups[rows])
        tones = [f"sentences that suggest {name}" for name in self.evidence.label_names]
        return replace(topic, tone_weights=weights, tones=tones)

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        return self.shortcut.tones_of(self._passages), np.array(list(map(bool, self._passages)))

    def without_its_parts(self, others: Sequence[Candidate]) -> list[Candidate]:
        """Marks the main topic, and drops the pieces that a finer clustering cut from it: `swap` needs it whole."""
        weaker = [other for other in others if isinstance(other, TopicCandidate) and other.strength < self.strength]
        if not any(isinstance(other, _Content) and other.strength > self.strength for other in others):
            for topic in (self, *weaker):
                topic.is_main = self.shares_words(topic)
        return [other for other in others if not (other in weaker and self._has_piece(other))]

    def _has_piece(self, other: Candidate) -> bool:
        shared = len({*other.words} & {*self.words})
        return isinstance(other, _Content) and len(other.words) * _MOST_WORDS <= shared <= len(self.words) * _MOST_WORDS

    def absorbs(self, other: Candidate) -> bool:
        # A prediction of the label would explain any cue.
        return isinstance(other, TopicCandidate) and super().absorbs(other)

    def judge(self) -> Judgement:
        if self.is_main:
            return super().judge()
        return UNCLEAR, [
            "Another topic predicts the label better. If the label is not about this one, it is a shortcut."
        ]
