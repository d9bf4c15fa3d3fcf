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
from msft_trainer.shortcuts.search.topics import TESTS, Sentences, find_topics
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.topic import Topic, TopicCandidate
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of
from msft_trainer.text.phrases import quoted

_MIN_ROW_SHARE = 0.4  # `swap` needs a topic that many rows have,
_MAX_WORD_SHARE = 0.7  # beside other text to learn from.
_PIECE_SHARE = 0.7  # A piece has most of its words in the whole topic, and the whole has clearly more.


@register_shortcut
@dataclass(kw_only=True)
class TopicContent(Topic):
    """The sentences on a topic suggest a label, as praise of a beer's look does its rating for taste."""

    kind = "topic_content"
    is_content = True
    method: str = "swap"
    tone_weights: Weights | None = None
    """Tells from its sentences on the topic which of the `tones` a row has."""
    tones: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for sentences in evidence.shared(find_topics, evidence):
            if not _can_be_swapped(sentences):
                continue
            column = sentences.text_column
            has_topic = sentences.rows
            predicted, p_value = predict_labels(evidence, column.words_at(sentences.positions))
            # The rows without the topic are one more group, after those of the labels.
            groups = np.where(has_topic, predicted, len(evidence.label_names))
            table = crosstab(predicted[has_topic], evidence.labels[has_topic])
            yield _ContentCandidate.of(
                topic=cls.of(sentences, title_opening="What is said in"),
                sentences=sentences,
                evidence=evidence,
                groups=groups,
                p_value=evidence.adjusted(p_value, TESTS),
                marked=most_telling_group(table),
                rest=column.words_at(column.is_word & ~sentences.positions),
                held_out_groups=groups,
            )

    def groups(self, table: Table) -> list[str]:
        if self.tone_weights is None:
            return super().groups(table)
        texts = self.texts(table)[0]
        return self.tones_of(self.passage(text) for text in texts)

    def tones_of(self, passages: Iterable[str]) -> list[str]:
        """Returns the name of each passage's group."""
        assert self.tone_weights is not None
        tones = []
        for passage in passages:
            if passage:
                tones.append(self.tones[group_of(passage, self.tone_weights)])
            else:
                tones.append("no such sentence")
        return tones

    def fitted(self, table: Table) -> Self:
        """Returns itself. It keeps no passages, since its edit takes them from other rows."""
        return self

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        about = f"the sentences about {quoted(self.topic_words[:2])}"
        return [swap_edit(self, table, classes, side, about) for side in self.sides(table)]


def _can_be_swapped(sentences: Sentences) -> bool:
    if sentences.rows.mean() < _MIN_ROW_SHARE:
        return False
    words_on_topic = sentences.positions.sum()
    words_in_its_rows = sentences.text_column.lengths[sentences.rows].sum()
    return words_on_topic <= _MAX_WORD_SHARE * words_in_its_rows


class _ContentCandidate(TopicCandidate):
    """The label that each row's sentences on the topic suggest."""

    shortcut: TopicContent
    _passages: list[str]
    """Each row's sentences on the finished topic."""

    def finished(self) -> Topic:
        topic = super().finished()
        assert isinstance(topic, TopicContent)
        self._passages = [topic.passage(text) for text in self.sentences.text_column.texts]
        rows = np.flatnonzero(self.sentences.rows)[:FITTED_TEXTS]
        weights = fit_weights([self._passages[row] for row in rows], self.groups[rows])
        tones = [f"sentences that suggest {name}" for name in self.evidence.label_names]
        return replace(topic, tone_weights=weights, tones=tones)

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        has_passage = np.array([bool(passage) for passage in self._passages])
        return self.shortcut.tones_of(self._passages), has_passage

    def without_its_parts(self, others: Sequence[Candidate]) -> list[Candidate]:
        """Marks the main topic, and drops the pieces that a finer clustering cut from it: `swap` needs it whole."""
        topics = [other for other in others if isinstance(other, TopicCandidate)]
        weaker = [topic for topic in topics if topic.strength < self.strength]
        stronger = [topic for topic in topics if topic.strength > self.strength]
        if not any(isinstance(topic, _ContentCandidate) for topic in stronger):
            for topic in (self, *weaker):
                topic.is_main = self.is_same_topic(topic)
        pieces = [topic for topic in weaker if self._has_piece(topic)]
        return [other for other in others if other not in pieces]

    def _has_piece(self, other: Candidate) -> bool:
        if not isinstance(other, _ContentCandidate):
            return False
        shared = len(set(self.words).intersection(other.words))
        return len(other.words) * _PIECE_SHARE <= shared <= len(self.words) * _PIECE_SHARE

    def absorbs(self, other: Candidate) -> bool:
        # A prediction of the label would explain any cue.
        return isinstance(other, TopicCandidate) and super().absorbs(other)

    def judge(self) -> Judgement:
        if self.is_main:
            return super().judge()
        reason = "Another topic predicts the label better. If the label is not about this one, it is a shortcut."
        return UNCLEAR, [reason]
