"""Topics that fill only some sentences of a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import TextColumn, incidence
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights
from msft_trainer.text.phrases import split_sentences

_TOPIC_COUNTS = (3, 6)
TESTS = 2 * sum(_TOPIC_COUNTS)
_MIN_SENTENCES_PER_ROW = 1.9
_VOCABULARY = 1_000
_SAMPLE_SENTENCES = 10_000
_WORD_PRECISION = 0.75
_MAX_WORDS = 25

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


@dataclass
class Sentences:
    """Those of a column that are about one topic."""

    text_column: TextColumn
    words: list[str]
    chosen: np.ndarray

    @cached_property
    def positions(self) -> np.ndarray:
        return self.chosen[self.text_column.token_sentences] & self.text_column.is_word

    @cached_property
    def rows(self) -> np.ndarray:
        return np.bincount(self.text_column.token_rows[self.positions], minlength=len(self.text_column)) > 0

    def weights(self) -> Weights:
        sentences = [each for text in self.text_column.searched[:FITTED_TEXTS] for each in split_sentences(text)]
        return fit_weights(sentences, self.chosen[: len(sentences)])


def find_topics(evidence: Evidence) -> list[Sentences]:
    long = (each for each in evidence.text_columns if len(each.sentence_rows) >= _MIN_SENTENCES_PER_ROW * len(each))
    return [topic for text_column in long for topic in _topics(evidence, text_column)]


def _topics(evidence: Evidence, text_column: TextColumn) -> Iterator[Sentences]:
    """Clusters the sentences by which words share a sentence. The labels play no part."""
    tokens = evidence.vocabulary.tokens
    sentences = incidence(text_column.token_sentences, text_column.tokens, len(text_column.sentence_rows), len(tokens))
    uses = sentences.sum(axis=0)
    common = np.argsort(-uses, kind="stable")[: 2 * _VOCABULARY]
    content = [token for token in common if uses[token] >= 5 and _has_content(tokens[token], evidence)][:_VOCABULARY]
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
                yield Sentences(text_column, [tokens[content[word]] for word in own], about)


def _has_content(token: str, evidence: Evidence) -> bool:
    is_word = _LETTERS.fullmatch(token) is not None and (len(token) > 1 or not token.isascii())
    return is_word and token not in evidence.function_words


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
