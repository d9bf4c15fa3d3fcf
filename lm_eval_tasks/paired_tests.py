"""Two-sided tests of whether two variants differ on the same documents. Each returns a p-value."""

import math

import numpy as np
from scipy.stats import binom

from lm_eval_tasks import estimates

_MOST_OUTCOMES = 2_000_000
"""Up to so many the test is exact. Past that, the normal approximation is close."""


def accuracy_p(favoured: np.ndarray, credits: np.ndarray, baseline: np.ndarray) -> float:
    """McNemar's exact test, when there are no ties."""
    return _sign_flip_p(credits - baseline)


def decline_p(favoured: np.ndarray, credits: np.ndarray, baseline: np.ndarray) -> float:
    return _sign_flip_p((credits - baseline) * np.where(favoured, 1 / favoured.sum(), -1 / (~favoured).sum()))


def auc_p(favoured: np.ndarray, margins: np.ndarray, baseline: np.ndarray) -> float:
    """DeLong's test."""
    differences = estimates.placements(favoured, margins) - estimates.placements(favoured, baseline)
    return _normal_p(*estimates.from_placements(favoured, differences))


def _sign_flip_p(terms: np.ndarray) -> float:
    """Were the variants alike, each document's term would be as likely to have the other sign."""
    sizes, counts = np.unique(np.abs(terms[terms != 0]).round(15), return_counts=True)
    if np.prod(counts + 1.0) > _MOST_OUTCOMES:
        return _normal_p(math.fsum(terms), math.sqrt(math.fsum(terms**2)))
    totals, chances = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        positive = np.arange(count + 1)
        totals = np.add.outer(totals, size * (2 * positive - count)).ravel()
        chances = np.outer(chances, binom.pmf(positive, count, 0.5)).ravel()
    is_as_far = np.abs(totals) >= abs(math.fsum(terms)) - 1e-9
    return 1.0 if is_as_far.all() else float(chances[is_as_far].sum())


def _normal_p(difference: float, stderr: float) -> float:
    if stderr == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / stderr / math.sqrt(2))
