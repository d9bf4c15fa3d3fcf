"""Topics that fill only some sentences of a row: whether one comes up at all, and what is said about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.text_column import TextColumn, incidence
from msft_trainer.auditing.word_model import predict_labels
from msft_trainer.shortcuts import Topic, TopicContent
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, fit_weights
from msft_trainer.stats.contingency import crosstab, most_telling_group
from msft_trainer.text.phrases import quoted, split_sentences

_TOPIC_COUNTS = (3, 6)
_TESTS = 2 * sum(_TOPIC_COUNTS)
_MIN_SENTENCES_PER_ROW = 1.9
_VOCABULARY = 1_000
_SAMPLE_SENTENCES = 10_000
_WORD_PRECISION = 0.75
_MAX_WORDS = 25
_MIN_CONTENT_SHARE = 0.4


@dataclass
class _Found:
    text_column: TextColumn
    words: list[str]
    sentences: np.ndarray
    """Whether each sentence of the column is about it."""

    def as_shortcut(self, kind: type[Topic]) -> Topic:
        sentences = [sentence for text in self.text_column.texts[:FITTED_TEXTS] for sentence in split_sentences(text)]
        return kind(topic_words=self.words, weights=fit_weights(sentences, self.sentences[: len(sentences)]))


def find(evidence: Evidence) -> Iterator[Cue]:
    for text_column in evidence.text_columns:
        if len(text_column.sentence_rows) >= _MIN_SENTENCES_PER_ROW * len(text_column):
            for topic in _topics(evidence, text_column):
                yield from (cue for cue in _cues(evidence, topic) if cue.p_value < FALSE_ALARM_RATE)


def _topics(evidence: Evidence, text_column: TextColumn) -> Iterator[_Found]:
    """Clusters the sentences by which words share a sentence. The labels play no part."""
    tokens = evidence.vocabulary.tokens
    sentences = incidence(text_column.token_sentences, text_column.tokens, len(text_column.sentence_rows), len(tokens))
    uses = sentences.sum(axis=0)
    common = np.argsort(-uses, kind="stable")[: 2 * _VOCABULARY]
    content = [token for token in common if uses[token] >= 5 and _has_content(tokens[token])][:_VOCABULARY]
    if len(content) <= 2 * max(_TOPIC_COUNTS):
        return
    sentences = sentences[:, content]
    with threadpool_limits(1):
        word_vectors = _word_vectors((sentences.T @ sentences).toarray().astype(np.float64))
    for count in _TOPIC_COUNTS:
        vectors = normalize(sentences @ word_vectors[:, :count])
        placed = np.flatnonzero(np.any(vectors, axis=1))
        sample = vectors[evidence.rng().permutation(placed)[:_SAMPLE_SENTENCES]]
        if len(np.unique(sample.round(4), axis=0)) < count:
            return
        with threadpool_limits(1):
            clusters = KMeans(count, n_init=3, random_state=evidence.seed).fit(sample).predict(vectors)
        for cluster in range(count):
            inside = sentences.T @ (clusters == cluster)
            own = np.flatnonzero(inside >= _WORD_PRECISION * uses[content])
            own = own[np.argsort(-inside[own], kind="stable")[:_MAX_WORDS]]
            if len(own) >= 3:
                about = (clusters == cluster) & (sentences[:, own].sum(axis=1) > 0)
                yield _Found(text_column, [tokens[content[word]] for word in own], about)


def _has_content(token: str) -> bool:
    return token.isalpha() and (len(token) > 1 or not token.isascii()) and token not in ENGLISH_STOP_WORDS


def _word_vectors(together: np.ndarray) -> np.ndarray:
    """Correspondence analysis of how often two words share a sentence, the strongest axis first."""
    np.fill_diagonal(together, 0)
    shares = together / max(together.sum(), 1)
    roots = np.sqrt(np.maximum(shares.sum(axis=1), 1e-12))
    independent = np.outer(roots, roots)
    size = len(roots)
    values, axes = linalg.eigh(
        shares / independent - independent, subset_by_index=(size - max(_TOPIC_COUNTS), size - 1)
    )
    return (axes * np.maximum(values, 0) / roots[:, None] * (together.sum(axis=1, keepdims=True) > 0))[:, ::-1]


def _cues(evidence: Evidence, topic: _Found) -> Iterator[Cue]:
    text_column = topic.text_column
    about = f"sentences about {quoted(topic.words[:4])}{evidence.place(text_column)}"
    inside = topic.sentences[text_column.token_sentences] & text_column.is_word
    present = np.bincount(text_column.token_rows[inside], minlength=len(evidence)) > 0
    own_words = [evidence.vocabulary.ids[word] for word in topic.words]
    yield Cue(
        kind="topic",
        title=f"Whether there are {about}",
        words=topic.words,
        groups=present,
        p_value=evidence.adjusted(evidence.test_groups(present), _TESTS),
        shortcuts=topic.words,
        own_words=own_words,
        text_column=text_column,
        as_shortcut=partial(topic.as_shortcut, Topic),
    )
    # `swap` needs a topic that many rows have, beside other text to learn from.
    if present.mean() < _MIN_CONTENT_SHARE or inside.sum() > 0.7 * text_column.lengths[present].sum():
        return
    predicted, p_value = predict_labels(evidence, text_column.words_at(inside))
    yield Cue(
        kind="topic_content",
        title=f"What is said in {about}",
        words=topic.words,
        groups=np.where(present, predicted, len(evidence.label_names)),
        p_value=evidence.adjusted(p_value, _TESTS),
        group_names=[*(f"sentences that suggest {name}" for name in evidence.label_names), "no such sentence"],
        marked=most_telling_group(crosstab(predicted[present], evidence.labels[present])),
        shortcuts=topic.words,
        own_words=own_words,
        rest=text_column.words_at(text_column.is_word & ~inside),
        text_column=text_column,
        as_shortcut=partial(topic.as_shortcut, TopicContent),
    )
