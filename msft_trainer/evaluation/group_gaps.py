"""How far the rows of a group differ from the others, for many columns at once."""

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from msft_trainer.evaluation.intervals import Interval, wilson_margin
from msft_trainer.evaluation.multiple_tests import holm

_CLEAR_LEVEL = 0.01
_Z = 1.96


def clear_differences(values: np.ndarray, in_group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each column's mean in the group less its mean outside, and whether chance cannot explain that."""
    differences = values[in_group].mean(axis=0) - values[~in_group].mean(axis=0)
    errors = values.std(axis=0) * np.sqrt(1 / in_group.sum() + 1 / (~in_group).sum())
    adjusted = holm(_p_values(differences, errors).tolist())
    return differences, np.array(adjusted) < _CLEAR_LEVEL


def pooled_gaps(values: np.ndarray, strata: np.ndarray, in_group: np.ndarray) -> list[tuple[Interval, float]]:
    """Returns each column's gap within the strata, pooled as Mantel and Haenszel do, with its p-value.

    The list is empty if no stratum has rows both in the group and outside it.
    """
    strata = np.unique(strata, return_inverse=True)[1]
    values = values.astype(float)
    sizes = np.bincount(strata)
    members = np.bincount(strata, in_group)
    weights = members * (sizes - members) / sizes
    total_weight = weights.sum()
    if not total_weight:
        return []

    gaps = (in_group - (members / sizes)[strata]) @ values / total_weight
    gaps = gaps.round(12) + 0.0  # Adding zero turns -0.0 into 0.0.
    stratum_means = sparse.csr_array((1 / sizes[strata], (strata, np.arange(len(strata))))) @ values
    row_weights = (weights / np.maximum(sizes - 1, 1))[strata]
    errors = np.sqrt(row_weights @ (values - stratum_means[strata]) ** 2) / total_weight
    margins = np.maximum(_Z * errors, wilson_margin(total_weight))
    rows = int(sizes[weights > 0].sum())
    columns = zip(gaps.tolist(), margins.tolist(), _p_values(gaps, errors).tolist(), strict=True)
    return [(Interval(gap, gap - margin, gap + margin, rows), p_value) for gap, margin, p_value in columns]


def margin_that_shows(gap: float, level: float) -> float:
    """Returns the widest margin of a 95% interval with which a gap of this size has a p-value below `level`."""
    return float(gap * ndtri(0.025) / ndtri(level / 2))


def _p_values(differences: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return 2 * ndtr(-np.abs(differences) / np.maximum(errors, 1e-12))
