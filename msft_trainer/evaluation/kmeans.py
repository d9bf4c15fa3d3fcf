"""k-means, with the elbow method."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits

from msft_trainer.errors import UsageError

MAX_ELBOW_CLUSTERS = 12
_ELBOW_STARTS = 2  # The elbow needs only the rough shape of the curve.
_FINAL_STARTS = 10


def fit_centres(vectors: np.ndarray, num_clusters: int | None, seed: int) -> np.ndarray:
    """Returns the cluster centres, the largest cluster first. Without `num_clusters`, the elbow method chooses."""
    # Rounding, and adding zero to mend -0.0, make rows that differ by summation order alone count as one.
    rounded = vectors.round(4) + 0.0
    distinct = len(np.unique(rounded, axis=0))
    if num_clusters is not None and num_clusters > distinct:
        raise UsageError(
            f"num_clusters is {num_clusters}, but there are only {distinct} distinct rows to cluster. "
            f"Pass at most {distinct}, or leave it out for the elbow method."
        )
    # Sums depend on the number of threads, and a plan should not.
    with threadpool_limits(1):
        if num_clusters is None:
            num_clusters = elbow(_inertias(vectors, min(MAX_ELBOW_CLUSTERS, distinct), seed))
        kmeans = KMeans(num_clusters, n_init=_FINAL_STARTS, random_state=seed).fit(vectors)
    sizes = np.bincount(kmeans.labels_, minlength=num_clusters)
    largest_first = np.argsort(-sizes, kind="stable")
    return kmeans.cluster_centers_[largest_first]


def _inertias(vectors: np.ndarray, max_clusters: int, seed: int) -> list[float]:
    """Returns the inertia of k-means for each k from 1 to `max_clusters`."""
    inertias = []
    for k in range(1, max_clusters + 1):
        kmeans = KMeans(k, n_init=_ELBOW_STARTS, random_state=seed).fit(vectors)
        inertias.append(kmeans.inertia_)
    return inertias


def elbow(inertias: list[float]) -> int:
    """Returns the k, counted from 1, whose inertia lies furthest below the line from the first inertia to the last."""
    if len(inertias) <= 2:
        return len(inertias)
    line = np.linspace(inertias[0], inertias[-1], len(inertias))
    below_line = line - inertias
    # One cluster is no answer, so the search starts at two.
    return 2 + int(np.argmax(below_line[1:]))


def nearest_centres(vectors: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each vector's cluster, and its margin: how much further away the second-nearest centre is."""
    distances = euclidean_distances(vectors, centres)
    two_nearest = np.sort(distances, axis=1)[:, :2]
    # With one centre, the last is the first, and the margin is 0.
    margins = two_nearest[:, -1] - two_nearest[:, 0]
    return distances.argmin(axis=1), margins
