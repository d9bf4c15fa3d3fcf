"""Two-sided tests of whether two variants differ on the same documents. Each returns a p-value."""

import math

import numpy as np

from lm_eval_tasks import estimates


def accuracy_p(favoured: np.ndarray, credits: np.ndarray, baseline: np.ndarray) -> float:
    """McNemar's test, when there are no ties."""
    return _sign_flip_p(credits - baseline)


def decline_p(favoured: np.ndarray, credits: np.ndarray, baseline: np.ndarray) -> float:
    return _sign_flip_p((credits - baseline) * np.where(favoured, 1 / favoured.sum(), -1 / (~favoured).sum()))


def auc_p(favoured: np.ndarray, margins: np.ndarray, baseline: np.ndarray) -> float:
    """DeLong's test."""
    differences = estimates.placements(favoured, margins) - estimates.placements(favoured, baseline)
    return _normal_p(*estimates.from_placements(favoured, differences))


def _sign_flip_p(terms: np.ndarray) -> float:
    """Were the variants alike, each document's term would be as likely to have the other sign."""
    return _normal_p(math.fsum(terms), math.sqrt(math.fsum(terms**2)))


def _normal_p(difference: float, stderr: float) -> float:
    if stderr == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / stderr / math.sqrt(2))
