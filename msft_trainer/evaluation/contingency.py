"""Measures on tables of counts, whose last two axes are groups and labels."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

_TINY = 1e-12  # Keeps an empty cell from dividing by zero.
_TABLE_AXES = (-2, -1)


def crosstab(*codes: np.ndarray) -> np.ndarray:
    """Returns the count of each combination of codes, with one axis per array."""
    shape = tuple(int(values.max(initial=0)) + 1 for values in codes)
    indices = tuple(values.astype(np.intp) for values in codes)
    cells = np.ravel_multi_index(indices, shape)
    counts = np.bincount(cells, minlength=int(np.prod(shape)))
    return counts.reshape(shape)


def expected_counts(tables: np.ndarray) -> np.ndarray:
    """Returns the counts that the tables would hold if groups and labels were independent."""
    total = np.maximum(tables.sum(axis=_TABLE_AXES, keepdims=True), 1)
    group_sizes = tables.sum(axis=-1, keepdims=True)
    label_sizes = tables.sum(axis=-2, keepdims=True)
    return group_sizes / total * label_sizes


def g_statistic(tables: np.ndarray) -> np.ndarray:
    """Returns each table's likelihood-ratio statistic against independence."""
    expected = np.maximum(expected_counts(tables), _TINY)
    return 2 * xlogy(tables, tables / expected).sum(axis=_TABLE_AXES)


def degrees_of_freedom(tables: np.ndarray) -> np.ndarray:
    """Returns each table's degrees of freedom. Groups and labels without rows do not count."""
    num_groups = (tables.sum(axis=-1) > 0).sum(axis=-1)
    num_labels = (tables.sum(axis=-2) > 0).sum(axis=-1)
    return np.maximum(num_groups - 1, 0) * np.maximum(num_labels - 1, 0)


def p_values(tables: np.ndarray) -> np.ndarray:
    """Returns the chance of so strong a link between groups and labels if there were none.

    Pearson's statistic overstates the evidence in rare cells and G does so in many small ones, so the smaller is used.
    """
    expected = np.maximum(expected_counts(tables), _TINY)
    pearson = ((tables - expected) ** 2 / expected).sum(axis=_TABLE_AXES)
    smaller = np.minimum(pearson, g_statistic(tables))
    freedom = degrees_of_freedom(tables)
    chances = chdtrc(np.maximum(freedom, 1), np.maximum(smaller, 0))
    return np.where(freedom > 0, chances, 1.0)


def information(tables: np.ndarray) -> np.ndarray:
    """Returns the mutual information of groups and labels in nats, less what chance alone would give."""
    beyond_chance = np.maximum(g_statistic(tables) - degrees_of_freedom(tables), 0)
    return beyond_chance / (2 * tables.sum(axis=_TABLE_AXES))


def conditional_information(first: np.ndarray, second: np.ndarray, given: np.ndarray) -> tuple[float, float]:
    """Returns the information between two codes within each value of a third, and its p-value."""
    tables = crosstab(given, first, second)
    statistic = max(float(g_statistic(tables).sum()), 0)
    freedom = int(degrees_of_freedom(tables).sum())
    nats = max(statistic - freedom, 0) / (2 * len(given))
    if freedom == 0:
        return nats, 1.0
    return nats, float(chdtrc(freedom, statistic))


def entropy(counts: np.ndarray) -> float:
    """Returns the entropy of these counts, in nats."""
    shares = counts / counts.sum()
    return float(-xlogy(shares, shares).sum())


def explained_share(groups: np.ndarray, labels: np.ndarray) -> float:
    """Returns the share of the labels' entropy that the groups explain."""
    table = crosstab(groups, labels)
    label_entropy = entropy(table.sum(axis=0))
    if label_entropy == 0:
        return 0.0
    nats = float(g_statistic(table)) / (2 * len(labels))
    return max(nats / label_entropy, 0.0)


def leading_axis(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns a score per group and per label that correlate as highly as any can, and that correlation.

    This is the first axis of a correspondence analysis.
    """
    shares = table / table.sum()
    group_roots = np.sqrt(np.maximum(shares.sum(axis=1), _TINY))
    label_roots = np.sqrt(np.maximum(shares.sum(axis=0), _TINY))
    independent = np.outer(group_roots, label_roots)
    residuals = shares / independent - independent
    left, correlations, right = np.linalg.svd(residuals, full_matrices=False)
    group_axis = left[:, 0]
    label_axis = right[0]

    # Rounding must not decide which way the axis points, so the last label that is clearly off zero is positive.
    off_zero = label_axis[np.abs(label_axis) > 1e-6]
    if off_zero[-1] < 0:
        group_axis = -group_axis
        label_axis = -label_axis
    return group_axis / group_roots, label_axis / label_roots, float(correlations[0])


def most_telling_group(table: np.ndarray) -> int:
    """Returns the group that tells most about the label against all the others; of two equals, the smaller."""
    others = table.sum(axis=0) - table
    statistics = g_statistic(np.stack([table, others], axis=1)).round(6)
    sizes = table.sum(axis=1)
    order = np.lexsort((sizes, -statistics))
    return int(order[0])


def centred_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Returns each value less the mean of its group."""
    sums = np.bincount(groups, weights=values)
    means = sums / np.maximum(np.bincount(groups), 1)
    return values - means[groups]


def typical_items(
    uses: Any, inside: np.ndarray, shares: np.ndarray | float, limit: int, least_z: float = 1e-6
) -> dict[int, float]:
    """Returns the items that some rows hold more often than chance, with their scores, the most typical first.

    An item's score is its share of the divergence between those rows and the others.

    Args:
        uses: A matrix of rows by items.
        inside: Whether each row is one of those to describe.
        shares: The chance that a row is inside: one for all rows, or one for each.
        limit: The most items to return.
        least_z: An item must exceed chance by more than this many standard deviations.
    """
    shares = np.broadcast_to(shares, inside.shape)
    observed = uses.T @ inside.astype(float)
    expected = uses.T @ shares.astype(float)
    totals = uses.T @ np.ones(len(inside))
    variances = uses.T @ (shares * (1 - shares))
    z = (observed - expected) / np.sqrt(np.maximum(variances, 1e-9))

    times_expected = observed / np.maximum(expected, 1e-9)
    odds_ratios = times_expected * (totals - expected + 1) / (totals - observed + 1)
    rates = observed / max(inside.sum(), 1)
    scores = np.where(z > least_z, rates * np.log(np.maximum(odds_ratios, 1)), 0)
    best = np.argsort(-scores, kind="stable")[:limit]
    return {int(item): float(scores[item]) for item in best if scores[item] > 0}
