"""Chooses the production rows to label. Each has a known chance above zero, so that they can stand for the rest."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from msft_trainer.evaluation.sampling import inclusion_chances, systematic_sample
from msft_trainer.text.phrases import words_of

_DIRECTIONS = 48
_PICKS_PER_CLUSTER = 2
_EVEN_SHARE = 1 / 3
"""So much of a sheet is drawn as the traffic has it. That bounds the weights, however wrong the model is."""
_DISAGREEING_SHARE = 0.9
_FEWEST_EXPECTED_ROWS = 0.005


def pick(
    weights: np.ndarray, interest: np.ndarray, order: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the drawn rows in a random order, and the chance that each had.

    A row's chance goes with its weight times its interest. The rows are spread evenly along `order`.
    """
    chances = inclusion_chances(weights * interest, count)
    rows = rng.permutation(order[systematic_sample(chances[order], rng)])
    return rows, chances[rows]


def interest_for_learning(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Returns more for a row that is likely to have a rare label, as suits a figure in which labels weigh the same."""
    shares = np.maximum(np.average(probabilities, axis=0, weights=weights), _FEWEST_EXPECTED_ROWS)
    tilted = np.sqrt((probabilities / shares**2).sum(axis=1)) + 1e-9
    return _EVEN_SHARE + (1 - _EVEN_SHARE) * tilted / np.average(tilted, weights=weights)


def interest_for_proof(disagree: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Returns much more for a row on which two models disagree, since only there can one of them gain."""
    share = np.average(disagree, weights=weights)
    if share == 0 or share >= _DISAGREEING_SHARE:
        return np.ones(len(disagree))
    return np.where(disagree, _DISAGREEING_SHARE / share, (1 - _DISAGREEING_SHARE) / (1 - share))


def spread_order(texts: list[str], answers: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Returns the rows by a model's answer, then by clusters of like texts, so that even steps reach them all."""
    rng = np.random.default_rng(seed)
    vectors = _vectors(texts)
    parts = []
    for answer in np.unique(answers):
        rows = rng.permutation(np.flatnonzero(answers == answer))
        clusters = _clusters(vectors[rows], count * len(rows) // len(texts) // _PICKS_PER_CLUSTER, seed)
        parts.append(rows[np.argsort(clusters, kind="stable")])
    return np.concatenate(parts)


def _vectors(texts: list[str]) -> np.ndarray:
    """Returns the leading directions of the texts' TF-IDF vectors."""
    vectorizer = HashingVectorizer(analyzer=lambda text: ["", *words_of(text)], alternate_sign=False, norm=None)
    uses = vectorizer.transform(texts)
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(uses[:, np.unique(uses.indices)])
    with threadpool_limits(1):
        left, sizes, _ = randomized_svd(weighted, min(_DIRECTIONS, *weighted.shape), random_state=0)
    return normalize(left * sizes)


def _clusters(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    distinct = len(np.unique(vectors.round(4) + 0.0, axis=0))
    with threadpool_limits(1):
        return KMeans(max(min(count, distinct), 1), n_init=1, random_state=seed).fit_predict(vectors)
