"""Clusters of whole rows, on TF-IDF vectors so that no model is needed."""

from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from msft_trainer.evaluation.contingency import typical_items
from msft_trainer.evaluation.kmeans import fit_centres, nearest_centres
from msft_trainer.shortcuts.search.evidence import Evidence

_SAMPLE_ROWS, _MIN_ROWS = 4_000, 20
_DIRECTIONS = 64
_WORDS, _TYPICAL_Z = 10, 4
_WORTH_MORE_CLUSTERS = 1.25


@dataclass
class Clustering:
    clusters: np.ndarray
    words: list[list[str]]
    sharpness: np.ndarray
    """How sharply its words mark each cluster."""
    points: np.ndarray
    """Each row on the two principal axes."""

    @property
    def names(self) -> list[str]:
        return [f"cluster {number}: {', '.join(words[:4])}".rstrip(": ") for number, words in enumerate(self.words)]


def cluster_rows(evidence: Evidence) -> Clustering | None:
    """Two clusters, or the elbow's number where those tell clearly more about the label."""
    sampled = np.sort(evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_SAMPLE_ROWS])
    if len(sampled) < _MIN_ROWS:
        return None
    vectors = _vectors(evidence, sampled)
    coarse = fine = nearest_centres(vectors, centres := fit_centres(vectors[sampled], None, evidence.seed))[0]
    if len(centres) < 2:
        return None
    if len(centres) > 2:
        coarse = nearest_centres(vectors, fit_centres(vectors[sampled], 2, evidence.seed))[0]
    clusters = fine if evidence.information(fine) > _WORTH_MORE_CLUSTERS * evidence.information(coarse) else coarse
    axes = np.linalg.svd(vectors[sampled] - vectors[sampled].mean(axis=0), full_matrices=False)[2][:2]
    typical = [
        typical_items(evidence.words, inside, inside.mean(), _WORDS, _TYPICAL_Z)
        for inside in clusters == np.arange(clusters.max() + 1)[:, None]
    ]
    words = [[evidence.vocabulary.tokens[token] for token in each] for each in typical]
    return Clustering(clusters, words, np.array([sum(each.values()) for each in typical]), vectors @ axes.T)


def _vectors(evidence: Evidence, sampled: np.ndarray) -> np.ndarray:
    first, *second = (each.uses(np.ones(len(each.tokens), dtype=bool)) for each in evidence.text_columns)
    uses = sum(second, first)
    uses = uses[:, np.flatnonzero(uses[sampled].sum(axis=0))]
    weighted = TfidfTransformer(sublinear_tf=True).fit(uses[sampled]).transform(uses)
    with threadpool_limits(1):
        directions = randomized_svd(weighted[sampled], min(_DIRECTIONS, len(sampled), uses.shape[1]), random_state=0)[2]
    vectors = weighted @ directions.T
    return normalize(vectors - vectors[sampled].mean(axis=0)).astype(np.float32)
