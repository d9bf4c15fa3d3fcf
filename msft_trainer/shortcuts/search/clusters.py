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

_SAMPLE_ROWS = 4_000  # Bounds the time of the many k-means fits that the elbow method needs.
_MIN_ROWS = 20  # Fewer rows leave next to nothing in each cluster.
_DIMENSIONS = 64  # A style lies along the leading directions, and the rest are mostly noise.
_TYPICAL_WORDS = 10  # As many as a report shows.
_WORDS_IN_NAME = 4
_TYPICAL_Z = 4  # Among thousands of words, some reach a lower bar by chance.
_WORTH_MORE_CLUSTERS = 1.25  # More clusters nearly always tell a little more, so they must tell this much more.


@dataclass
class Clustering:
    """The rows of an audit, divided by the words that they use."""

    clusters: np.ndarray
    """The number of each row's cluster."""
    words: list[list[str]]
    """The words that are typical of each cluster."""
    sharpness: np.ndarray
    """How sharply its words mark each cluster."""
    points: np.ndarray
    """Each row on the two principal axes."""

    @property
    def names(self) -> list[str]:
        """A name for each cluster, from its number and its most typical words."""
        names = []
        for number, words in enumerate(self.words):
            name = f"cluster {number}"
            if words:
                name += ": " + ", ".join(words[:_WORDS_IN_NAME])
            names.append(name)
        return names


def cluster_rows(evidence: Evidence) -> Clustering | None:
    """Returns the clusters of the rows, or None if the rows are too few or all alike."""
    sample = np.sort(evidence.sample_counted(_SAMPLE_ROWS))
    if len(sample) < _MIN_ROWS:
        return None
    vectors = _row_vectors(evidence, sample)
    clusters = _best_clusters(evidence, vectors, sample)
    if clusters is None:
        return None

    words = []
    sharpness = []
    for cluster in range(clusters.max() + 1):
        inside = clusters == cluster
        scores = typical_items(evidence.words, inside, inside.mean(), _TYPICAL_WORDS, _TYPICAL_Z)
        words.append([evidence.vocabulary.tokens[token] for token in scores])
        sharpness.append(sum(scores.values()))
    return Clustering(clusters, words, np.array(sharpness), _on_principal_axes(vectors, sample))


def _best_clusters(evidence: Evidence, vectors: np.ndarray, sample: np.ndarray) -> np.ndarray | None:
    """Returns each row's cluster: one of two, or of the elbow's number if those tell clearly more about the label."""
    centres = fit_centres(vectors[sample], None, evidence.seed)
    if len(centres) < 2:
        return None
    fine, _ = nearest_centres(vectors, centres)
    if len(centres) == 2:
        return fine
    two_centres = fit_centres(vectors[sample], 2, evidence.seed)
    coarse, _ = nearest_centres(vectors, two_centres)
    if evidence.information(fine) > _WORTH_MORE_CLUSTERS * evidence.information(coarse):
        return fine
    return coarse


def _row_vectors(evidence: Evidence, sample: np.ndarray) -> np.ndarray:
    """Returns a short unit vector for each row, from its words and marks. The projection is fitted on `sample`."""
    uses_by_column = []
    for column in evidence.text_columns:
        every_token = np.ones(len(column.tokens), dtype=bool)
        uses_by_column.append(column.uses(every_token))
    uses = sum(uses_by_column[1:], start=uses_by_column[0])
    sampled_tokens = np.flatnonzero(uses[sample].sum(axis=0))
    uses = uses[:, sampled_tokens]

    tfidf = TfidfTransformer(sublinear_tf=True).fit(uses[sample])
    weighted = tfidf.transform(uses)
    dimensions = min(_DIMENSIONS, len(sample), uses.shape[1])
    with threadpool_limits(1):
        _, _, directions = randomized_svd(weighted[sample], dimensions, random_state=0)
    vectors = weighted @ directions.T
    centred = vectors - vectors[sample].mean(axis=0)
    return normalize(centred).astype(np.float32)


def _on_principal_axes(vectors: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Returns each vector's place on the two axes along which the sample varies most."""
    centred = vectors[sample] - vectors[sample].mean(axis=0)
    _, _, axes = np.linalg.svd(centred, full_matrices=False)
    return vectors @ axes[:2].T
