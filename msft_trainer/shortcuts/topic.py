"""Whether a row has sentences on some topic."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Any, Self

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

_PASSAGES_KEPT = 40


@register_shortcut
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

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for sentences in evidence.shared(find_topics, evidence):
            p_value = evidence.adjusted(evidence.test_groups(sentences.rows), TESTS)
            yield _Mention.of(cls, "Having", sentences, evidence, sentences.rows, p_value)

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
        return self._matcher.found_in(sentence) and (self.weights is None or group_of(sentence, self.weights) == 1)

    def spans(self, text: str) -> Spans:
        bounds = pairwise(accumulate(map(len, split_sentences(text)), initial=0))
        return [(start, end) for start, end in bounds if self.is_about(text[start:end])]

    def fitted(self, table: Table) -> Self:
        found = filter(None, (self.passage(text) for texts in self.texts(table) for text in texts))
        return replace(self, passages=self.passages or list(islice(found, _PASSAGES_KEPT)))

    def add(self, text: str, rng: Generator) -> Edited | None:
        if not self.passages:
            return None
        passage = pick(self.passages, rng)
        control = " ".join(filler(text, rng) for _ in range(max(round(len(passage) / len(FILLERS[0])), 1)))
        return Edited(*(insert(text, piece, "start", 0) for piece in (passage, control)))

    def describe(self, name: str) -> tuple[str, str | None]:
        about = f"sentences about {quoted(self.topic_words[:2])}"
        if name == "add":
            return f"Adding {about}", "adding neutral sentences"
        return f"Removing the {about}", "removing other words"


class TopicCandidate(Candidate):
    shortcut: Topic
    sentences: Sentences
    is_main = False
    """No other topic's sentences predict the label as well, so this may be what the label is about."""

    @classmethod
    def of(
        cls, kind: type[Topic], opening: str, sentences: Sentences, evidence: Evidence, *found: Any, **fields: Any
    ) -> Self:
        column, words = sentences.text_column, sentences.words
        title = f"{opening} sentences about {quoted(words[:4])}{column.place}"
        topic, own_words = (
            kind(title=title, side=column.side, topic_words=words),
            [*map(column.vocabulary.ids.__getitem__, words)],
        )
        candidate = cls(topic, evidence, *found, **fields)
        candidate.own_words = own_words
        candidate.sentences = sentences
        return candidate

    @property
    def suspicion(self) -> float:
        return super().suspicion / (3 if self.is_main else 1)

    def finished(self) -> Topic:
        return replace(self.shortcut, weights=self.sentences.weights())

    def shares_words(self, other: Candidate) -> bool:
        return len({*self.words} & {*other.words}) >= min(len(self.words), len(other.words)) / 3

    def absorbs(self, other: Candidate) -> bool:
        return (type(other) is type(self) and self.shares_words(other)) or super().absorbs(other)

    def judge(self) -> Judgement:
        if self.is_main:
            return UNCLEAR, ["No other topic predicts the label as well, so this may be what the label is about."]
        if self.follows_context or self.context_subject_correlation.is_clear:
            return UNCLEAR, ["The rest of the text predicts this topic, so it may be part of what the label is about."]
        return (
            self.shortcut_if_strong(self.meaning_reasons()) if self.lacks_meaning else (UNCLEAR, self.meaning_reasons())
        )


class _Mention(TopicCandidate):
    needs_meaning = True
