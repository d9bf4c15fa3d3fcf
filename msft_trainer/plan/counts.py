"""Labels per cluster, and what follows from them."""

from collections.abc import Iterator

import numpy as np

from msft_trainer.plan.token_rows import TokenRows


def count_labels(clusters: np.ndarray, labels: np.ndarray, num_clusters: int, num_labels: int) -> np.ndarray:
    cells = np.bincount(clusters * num_labels + labels, minlength=num_clusters * num_labels)
    return cells.reshape(num_clusters, num_labels)


def members(keys: np.ndarray) -> Iterator[np.ndarray]:
    """The row numbers that share each key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def mark_excess(clusters: np.ndarray, labels: np.ndarray, missing_label: str, seed: int) -> np.ndarray:
    """Algorithm 1: each cluster keeps, of every label, as many random rows as its rarest label has."""
    generator = np.random.default_rng(seed)
    num_labels = len(np.unique(labels))
    excess = np.ones(len(labels), dtype=bool)
    for cluster in members(clusters):
        by_label = [cluster[indices] for indices in members(labels[cluster])]
        if len(by_label) < num_labels and missing_label == "excess":
            continue
        rarest = min(len(rows) for rows in by_label)
        for rows in by_label:
            excess[generator.choice(rows, rarest, replace=False)] = False
    return excess


def centroid_weights(clusters: np.ndarray) -> np.ndarray:
    """Each row's weight in Eq. 2, the unweighted mean of the clusters' means."""
    sizes = np.bincount(clusters)
    return 1 / (sizes[clusters] * np.count_nonzero(sizes))


def semantic_centroid(rows: TokenRows, clusters: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Eq. 2 over the rows' mean word embeddings, special tokens included."""
    weights = centroid_weights(clusters)
    if rows.vectors is not None:
        return (weights @ rows.vectors).astype(np.float32)
    token_weights = np.zeros(len(table))
    for indices, chunk in rows.chunks():
        per_token = np.repeat(weights[indices] / np.maximum(chunk.lengths, 1), chunk.lengths)
        token_weights += np.bincount(chunk.tokens, per_token, minlength=len(table))
    # einsum, unlike BLAS, sums in the same order whatever the number of threads.
    return np.einsum("t,th->h", token_weights, table).astype(np.float32)


def core_rows(clusters: np.ndarray, margins: np.ndarray, share: float) -> np.ndarray:
    """The `share` of each cluster that lies most clearly inside it. Ties stay in."""
    core = np.zeros(len(clusters), dtype=bool)
    for cluster in members(clusters):
        core[cluster] = margins[cluster] >= np.quantile(margins[cluster], 1 - share)
    return core


def cell_ids(clusters: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Numbers the (cluster, label) pairs that occur, from 0."""
    return np.unique(clusters * (labels.max() + 1) + labels, return_inverse=True)[1]
