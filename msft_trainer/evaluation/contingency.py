"""Measures on tables of counts, whose last two axes are groups and labels."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy


def crosstab(*codes: np.ndarray) -> np.ndarray:
    """Counts of each combination, with one axis per array."""
    shape = tuple(int(values.max(initial=0)) + 1 for values in codes)
    cells = np.ravel_multi_index(tuple(values.astype(np.intp) for values in codes), shape)
    return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


def expected_counts(tables: np.ndarray) -> np.ndarray:
    total = np.maximum(tables.sum(axis=(-2, -1), keepdims=True), 1)
    return tables.sum(axis=-1, keepdims=True) / total * tables.sum(axis=-2, keepdims=True)


def g_statistic(tables: np.ndarray) -> np.ndarray:
    return 2 * xlogy(tables, tables / np.maximum(expected_counts(tables), 1e-12)).sum(axis=(-2, -1))


def degrees_of_freedom(tables: np.ndarray) -> np.ndarray:
    groups, labels = (np.maximum((tables.sum(axis=axis) > 0).sum(axis=-1) - 1, 0) for axis in (-1, -2))
    return groups * labels


def p_values(tables: np.ndarray) -> np.ndarray:
    """The chance of so strong a tie between groups and labels if there were none.

    Pearson's statistic overstates the evidence in rare cells and G does so in many small ones, so the smaller is used.
    """
    expected = np.maximum(expected_counts(tables), 1e-12)
    pearson = ((tables - expected) ** 2 / expected).sum(axis=(-2, -1))
    freedom = degrees_of_freedom(tables)
    statistic = np.maximum(np.minimum(pearson, g_statistic(tables)), 0)
    return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistic), 1.0)


def information(tables: np.ndarray) -> np.ndarray:
    """Mutual information in nats, less what chance alone would give."""
    return np.maximum(g_statistic(tables) - degrees_of_freedom(tables), 0) / (2 * tables.sum(axis=(-2, -1)))


def conditional_information(first: np.ndarray, second: np.ndarray, given: np.ndarray) -> tuple[float, float]:
    """The information between two codes within each value of a third, and its p-value."""
    tables = crosstab(given, first, second)
    statistic, freedom = max(float(g_statistic(tables).sum()), 0), int(degrees_of_freedom(tables).sum())
    return max(statistic - freedom, 0) / (2 * len(given)), float(chdtrc(freedom, statistic)) if freedom else 1.0


def entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-xlogy(shares, shares).sum())


def explained_share(groups: np.ndarray, labels: np.ndarray) -> float:
    """The share of the labels' entropy that the groups explain."""
    table = crosstab(groups, labels)
    total = entropy(table.sum(axis=0))
    return max(float(g_statistic(table)) / (2 * len(labels)) / total, 0.0) if total else 0.0


def leading_axis(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A score per group and per label that correlate as highly as any can, and that correlation."""
    shares = table / table.sum()
    group_roots, label_roots = (np.sqrt(np.maximum(shares.sum(axis=axis), 1e-12)) for axis in (1, 0))
    independent = np.outer(group_roots, label_roots)
    left, values, right = np.linalg.svd(shares / independent - independent, full_matrices=False)
    # Rounding must not decide which way the axis points.
    sign = 1 if right[0][np.abs(right[0]) > 1e-6][-1] > 0 else -1
    return sign * left[:, 0] / group_roots, sign * right[0] / label_roots, float(values[0])


def most_telling_group(table: np.ndarray) -> int:
    """The group that tells most about the label against all the others; of two equals, the smaller."""
    splits = np.stack([table, table.sum(axis=0) - table], axis=1)
    return int(np.lexsort((table.sum(axis=1), -g_statistic(splits).round(6)))[0])


def centred_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]


def typical_items(
    uses: Any, inside: np.ndarray, shares: np.ndarray | float, limit: int, least_z: float = 1e-6
) -> dict[int, float]:
    """The columns of `uses` that the rows `inside` hold above chance, by their share of the divergence from the others.

    `shares` is the chance that a row is inside: one for all rows, or one for each.
    """
    shares = np.broadcast_to(shares, inside.shape)
    held, chance, everywhere = (uses.T @ each.astype(float) for each in (inside, shares, np.ones(len(inside))))
    z = (held - chance) / np.sqrt(np.maximum(uses.T @ (shares * (1 - shares)), 1e-9))
    odds = held / np.maximum(chance, 1e-9) * (everywhere - chance + 1) / (everywhere - held + 1)
    scores = held / max(inside.sum(), 1) * np.log(np.maximum(odds, 1)) * (z > least_z)
    return {int(item): float(scores[item]) for item in np.argsort(-scores, kind="stable")[:limit] if scores[item] > 0}
