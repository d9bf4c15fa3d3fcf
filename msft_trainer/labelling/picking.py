"""Chooses the production rows to label, each with a known chance, so that they can stand for the rest."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from msft_trainer.text.phrases import words_of

_DIRECTIONS = 48
_PICKS_PER_CLUSTER = 2


def pick(texts: list[str], answers: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in a random order, and their weights, whose mean is 1. `answers` number the model's labels."""
    rng, vectors, rows, weights = np.random.default_rng(seed), _vectors(texts), list[int](), list[float]()
    for answer, picks in enumerate(_shares(np.bincount(answers), min(count, len(texts)))):
        if picks:
            own = rng.permutation(np.flatnonzero(answers == answer))
            # Even steps through the clusters reach each of them, and give every row one chance.
            own = own[np.argsort(_clusters(vectors[own], picks // _PICKS_PER_CLUSTER, seed), kind="stable")]
            rows += own[((np.arange(picks) + rng.random()) * len(own) / picks).astype(int)].tolist()
            weights += [len(own) / picks] * picks
    order = rng.permutation(len(rows))
    return np.array(rows)[order], np.array(weights)[order] / np.mean(weights)


def _shares(sizes: np.ndarray, count: int) -> np.ndarray:
    """One row for each answer, and the rest by the root of its size, which favours the rare ones."""
    picks = np.zeros(len(sizes), dtype=int)
    for _ in range(count):
        picks[np.argmax(np.where(picks < sizes, np.sqrt(sizes) / (picks + 1e-9), -1))] += 1
    return picks


def _vectors(texts: list[str]) -> np.ndarray:
    uses = HashingVectorizer(analyzer=lambda text: ["", *words_of(text)], alternate_sign=False, norm=None).transform(
        texts
    )
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(uses[:, np.unique(uses.indices)])
    with threadpool_limits(1):
        left, sizes, _ = randomized_svd(weighted, min(_DIRECTIONS, *weighted.shape), random_state=0)
    return normalize(left * sizes)


def _clusters(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    count = max(min(count, len(np.unique(vectors.round(4) + 0.0, axis=0))), 1)
    with threadpool_limits(1):
        return KMeans(count, n_init=1, random_state=seed).fit_predict(vectors)
