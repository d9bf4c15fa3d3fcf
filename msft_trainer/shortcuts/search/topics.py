"""Topics that fill only some sentences of a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import TextColumn, incidence
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights
from msft_trainer.text.phrases import split_sentences

_TOPIC_COUNTS = (3, 6)  # A coarse and a fine clustering, since the number of topics is not known.
TESTS = 2 * sum(_TOPIC_COUNTS)
"""Each topic is tested twice: for whether a row has it, and for what its sentences say."""
_MIN_SENTENCES_PER_ROW = 1.9  # In rows of one sentence a topic is the whole row, which is a style.
_VOCABULARY = 1_000  # Bounds the time of the eigendecomposition.
_MIN_WORD_SENTENCES = 5  # A rarer word has too few neighbours to be placed.
_SAMPLE_SENTENCES = 10_000  # Bounds the time of k-means.
_WORD_PRECISION = 0.75  # A topic's word has this share of its uses there, so that it can find the topic again.
_MIN_WORDS = 3  # A cluster that fewer words make is wording.
_MAX_WORDS = 25  # Few enough for a person to look through.

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


@dataclass
class Sentences:
    """The sentences of a column that are about one topic."""

    text_column: TextColumn
    words: list[str]
    """The words that are nearly always on the topic, the commonest first."""
    chosen: np.ndarray
    """Whether each sentence of the column is on the topic."""

    @cached_property
    def positions(self) -> np.ndarray:
        """Whether each position of the column holds a word of these sentences."""
        column = self.text_column
        return self.chosen[column.token_sentences] & column.is_word

    @cached_property
    def rows(self) -> np.ndarray:
        """Whether each row has one of these sentences."""
        column = self.text_column
        words_per_row = np.bincount(column.token_rows[self.positions], minlength=len(column))
        return words_per_row > 0

    def weights(self) -> Weights:
        """Returns a model that tells whether a new sentence is on the topic."""
        sentences = []
        for text in self.text_column.searched[:FITTED_TEXTS]:
            sentences += split_sentences(text)
        return fit_weights(sentences, self.chosen[: len(sentences)])


def find_topics(evidence: Evidence) -> list[Sentences]:
    """Returns the topics of each column whose rows have several sentences. The labels play no part."""
    topics: list[Sentences] = []
    for column in evidence.text_columns:
        if len(column.sentence_rows) >= _MIN_SENTENCES_PER_ROW * len(column):
            topics += _topics(evidence, column)
    return topics


def _topics(evidence: Evidence, column: TextColumn) -> Iterator[Sentences]:
    """Clusters the sentences by which words share a sentence, and yields the clusters with words of their own."""
    matrix, words = _content_words(evidence, column)
    if len(words) <= 2 * max(_TOPIC_COUNTS):
        return
    uses = matrix.sum(axis=0)
    shared_sentences = (matrix.T @ matrix).toarray().astype(np.float64)
    with threadpool_limits(1):
        word_vectors = _word_vectors(shared_sentences)

    for num_topics in _TOPIC_COUNTS:
        vectors = normalize(matrix @ word_vectors[:, :num_topics])
        clusters = _cluster(evidence, vectors, num_topics)
        if clusters is None:
            return
        for cluster in range(num_topics):
            in_cluster = clusters == cluster
            uses_inside = matrix.T @ in_cluster
            own = np.flatnonzero(uses_inside >= _WORD_PRECISION * uses)
            order = np.argsort(-uses_inside[own], kind="stable")
            own = own[order[:_MAX_WORDS]]
            if len(own) >= _MIN_WORDS:
                has_own_word = matrix[:, own].sum(axis=1) > 0
                yield Sentences(column, [words[word] for word in own], in_cluster & has_own_word)


def _content_words(evidence: Evidence, column: TextColumn) -> tuple[sparse.csr_array, list[str]]:
    """Returns which of the commonest words with content each sentence holds, and those words."""
    tokens = evidence.vocabulary.tokens
    num_sentences = len(column.sentence_rows)
    matrix = incidence(column.token_sentences, column.tokens, num_sentences, len(tokens))
    uses = matrix.sum(axis=0)
    # Twice as many as are wanted, since marks and function words drop out.
    commonest = np.argsort(-uses, kind="stable")[: 2 * _VOCABULARY]
    content = []
    for token in commonest:
        if uses[token] >= _MIN_WORD_SENTENCES and _has_content(tokens[token], evidence):
            content.append(token)
    content = content[:_VOCABULARY]
    return matrix[:, np.array(content, dtype=np.intp)], [tokens[token] for token in content]


def _has_content(token: str, evidence: Evidence) -> bool:
    if not _LETTERS.fullmatch(token):
        return False
    # One letter is a word in Chinese, but not in English.
    if len(token) == 1 and token.isascii():
        return False
    return token not in evidence.function_words


def _cluster(evidence: Evidence, vectors: np.ndarray, num_clusters: int) -> np.ndarray | None:
    """Returns each sentence's cluster, or None if too few of the sentences differ."""
    with_content = np.flatnonzero(np.any(vectors, axis=1))
    sampled = evidence.rng().permutation(with_content)[:_SAMPLE_SENTENCES]
    sample = vectors[sampled]
    distinct = np.unique(sample.round(4), axis=0)
    if len(distinct) < num_clusters:
        return None
    with threadpool_limits(1):
        kmeans = KMeans(num_clusters, n_init=3, random_state=evidence.seed).fit(sample)
        return kmeans.predict(vectors)


def _word_vectors(shared_sentences: np.ndarray) -> np.ndarray:
    """Returns a correspondence analysis of how often two words share a sentence, the strongest axis first."""
    np.fill_diagonal(shared_sentences, 0)
    shares = shared_sentences / max(shared_sentences.sum(), 1)
    roots = np.sqrt(np.maximum(shares.sum(axis=1), 1e-12))
    independent = np.outer(roots, roots)
    residuals = shares / independent - independent

    num_words = len(roots)
    strongest = (num_words - max(_TOPIC_COUNTS), num_words - 1)
    values, axes = linalg.eigh(residuals, subset_by_index=strongest)
    vectors = axes * np.maximum(values, 0) / roots[:, None]
    is_always_alone = shared_sentences.sum(axis=1) == 0
    vectors[is_always_alone] = 0
    return vectors[:, ::-1]
