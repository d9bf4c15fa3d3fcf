"""k-means, with the elbow method."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances
from threadpoolctl import threadpool_limits

from msft_trainer.errors import UsageError

MAX_ELBOW_CLUSTERS = 12


def fit_centres(vectors: np.ndarray, num_clusters: int | None, seed: int) -> np.ndarray:
    """Cluster centres, the largest cluster first."""
    # Rounding, and adding zero to mend -0.0, make rows that differ by summation order alone count as one.
    distinct = len(np.unique(vectors.round(4) + 0.0, axis=0))
    if num_clusters is not None and num_clusters > distinct:
        raise UsageError(
            f"num_clusters is {num_clusters}, but there are only {distinct} distinct rows to cluster. "
            f"Pass at most {distinct}, or leave it out for the elbow method."
        )
    # Sums depend on the number of threads, and a plan should not.
    with threadpool_limits(1):
        if num_clusters is None:
            candidates = range(1, min(MAX_ELBOW_CLUSTERS, distinct) + 1)
            num_clusters = elbow([KMeans(k, n_init=2, random_state=seed).fit(vectors).inertia_ for k in candidates])
        kmeans = KMeans(num_clusters, n_init=10, random_state=seed).fit(vectors)
    sizes = np.bincount(kmeans.labels_, minlength=num_clusters)
    return kmeans.cluster_centers_[np.argsort(-sizes, kind="stable")]


def elbow(inertias: list[float]) -> int:
    """The k, counted from 1, whose inertia lies furthest below the line from the first inertia to the last."""
    if len(inertias) <= 2:
        return len(inertias)
    line = np.linspace(inertias[0], inertias[-1], len(inertias))
    return int(np.argmax((line - inertias)[1:])) + 2


def nearest_centres(vectors: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's cluster, and its margin: how much further away the second-nearest centre is."""
    distances = euclidean_distances(vectors, centres)
    ranked = np.sort(distances, axis=1)
    return distances.argmin(axis=1), ranked[:, min(1, len(centres) - 1)] - ranked[:, 0]
