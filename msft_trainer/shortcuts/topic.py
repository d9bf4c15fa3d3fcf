"""Whether a row has sentences on some topic."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.topics import TESTS, Sentences, find_topics
from msft_trainer.shortcuts.word_groups import Weights, group_of
from msft_trainer.text.edits import filler, insert, pick
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import Phrases, Spans, quoted, split_sentences

_PASSAGES_KEPT = 40  # Enough to vary the edits, and small to store.
_MAIN_TOPIC_DISCOUNT = 3  # What the label is about is the strongest topic by far, and must not head the list.
_WORDS_PER_SHARED_WORD = 3  # Topics that share one word in three are one topic, cut by two clusterings.


@register_shortcut
@dataclass(kw_only=True)
class Topic(Shortcut):
    """A row has the cue if any of its sentences is on the topic."""

    kind = "topic"
    topic_words: list[str]
    weights: Weights | None = None
    """Tells a sentence on the topic. Without them, any sentence that holds one of its words is."""
    passages: list[str] = field(default_factory=list)
    """What some rows say on it, to be added to others."""

    def __post_init__(self) -> None:
        self.title = self.title or f"Sentences about {quoted(self.topic_words)}"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for sentences in evidence.shared(find_topics, evidence):
            topic = cls.of(sentences, title_opening="Having")
            p_value = evidence.adjusted(evidence.test_groups(sentences.rows), TESTS)
            yield _MentionCandidate.of(topic, sentences, evidence, sentences.rows, p_value)

    @classmethod
    def of(cls, sentences: Sentences, title_opening: str) -> Self:
        """Returns the topic of these sentences, still without its weights."""
        column = sentences.text_column
        title = f"{title_opening} sentences about {quoted(sentences.words[:4])}{column.place}"
        return cls(title=title, side=column.side, topic_words=sentences.words)

    @property
    def words(self) -> list[str]:
        return self.topic_words

    @property
    def declared(self) -> list[str]:
        return self.topic_words

    def declaring(self, phrases: list[str]) -> Self:
        return replace(self, topic_words=phrases)

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self.topic_words)

    def is_about(self, sentence: str) -> bool:
        """Whether the sentence is on the topic."""
        if not self._matcher.found_in(sentence):
            return False
        return self.weights is None or group_of(sentence, self.weights) == 1

    def spans(self, text: str) -> Spans:
        spans = []
        start = 0
        for sentence in split_sentences(text):
            end = start + len(sentence)
            if self.is_about(sentence):
                spans.append((start, end))
            start = end
        return spans

    def fitted(self, table: Table) -> Self:
        texts = chain.from_iterable(self.texts(table))
        if self.passages:
            return self
        passages = []
        for text in texts:
            passage = self.passage(text)
            if passage:
                passages.append(passage)
            if len(passages) == _PASSAGES_KEPT:
                break
        return replace(self, passages=passages)

    def add(self, text: str, rng: Generator) -> Edited | None:
        if not self.passages:
            return None
        passage = pick(self.passages, rng)
        num_fillers = max(round(len(passage) / len(FILLERS[0])), 1)
        padding = " ".join(filler(text, rng) for _ in range(num_fillers))
        return Edited(insert(text, passage, "start", 0), control=insert(text, padding, "start", 0))

    def describe(self, name: str) -> tuple[str, str | None]:
        about = f"sentences about {quoted(self.topic_words[:2])}"
        if name == "add":
            return f"Adding {about}", "adding neutral sentences"
        return f"Removing the {about}", "removing other words"


class TopicCandidate(Candidate):
    """A cue in the sentences on one topic: that a row has them, or what they say."""

    shortcut: Topic
    sentences: Sentences
    is_main = False
    """No other topic's sentences predict the label as well, so this may be what the label is about."""

    @classmethod
    def of(
        cls, topic: Topic, sentences: Sentences, evidence: Evidence, groups: np.ndarray, p_value: float, **fields: Any
    ) -> Self:
        """Returns the candidate for a topic and the sentences in which it was found."""
        own_words = [evidence.vocabulary.ids[word] for word in sentences.words]
        candidate = cls(topic, evidence, groups, p_value, own_words=own_words, **fields)
        candidate.sentences = sentences
        return candidate

    @property
    def suspicion(self) -> float:
        if self.is_main:
            return super().suspicion / _MAIN_TOPIC_DISCOUNT
        return super().suspicion

    def finished(self) -> Topic:
        return replace(self.shortcut, weights=self.sentences.weights())

    def is_same_topic(self, other: Candidate) -> bool:
        """Whether the two share a good part of their words."""
        shared = set(self.words).intersection(other.words)
        fewer_words = min(len(self.words), len(other.words))
        return len(shared) >= fewer_words / _WORDS_PER_SHARED_WORD

    def absorbs(self, other: Candidate) -> bool:
        if type(other) is type(self) and self.is_same_topic(other):
            return True
        return super().absorbs(other)

    def judge(self) -> Judgement:
        if self.is_main:
            return UNCLEAR, ["No other topic predicts the label as well, so this may be what the label is about."]
        if self.follows_context or self.context_subject_correlation.is_clear:
            return UNCLEAR, ["The rest of the text predicts this topic, so it may be part of what the label is about."]
        return self.shortcut_if_meaningless(self.meaning_reasons())


class _MentionCandidate(TopicCandidate):
    """That a row has sentences on the topic, whatever they say."""

    needs_meaning = True
