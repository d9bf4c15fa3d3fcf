"""The one estimator of a figure and its interval, for rows that have weights and come in clusters.

A figure is a function of sums over the rows, as a recall is one sum over another. Its interval comes from the Bayesian
bootstrap of those sums (Rubin 1981). A bootstrap cannot imagine a kind of row that the sample lacks, so each end of the
interval also gets half a row of the worst kind that might have been missed. For a share that is Jeffreys' interval,
widened to the mid-p one.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from msft_trainer.evaluation.intervals import Interval

Statistic = Callable[[np.ndarray], np.ndarray]
"""Turns sums of shape (..., columns) into figures of shape (...). It gives NaN where the figure has no meaning."""

LEVEL = 0.95
_DRAWS = 2_000
_MOST_CLUSTERS = 500
"""More are merged at random, which saves time and leaves the variance as it is."""
_MISSED_ROWS = 0.5
_SMALL_STEP = 1e-5


def estimate(
    statistic: Statistic,
    parts: np.ndarray,
    *,
    clusters: np.ndarray | None = None,
    chances: np.ndarray | None = None,
    missed: np.ndarray | None = None,
    level: float = LEVEL,
) -> Interval:
    """Returns a figure with its interval.

    Args:
        statistic: Gives the figure from the sums.
        parts: What each row adds to each sum, with its weight, of shape (rows, columns).
        clusters: A number for each row. Rows with one number, such as the copies of a text, count as one.
        chances: The chance with which each row was drawn. With them, the bias of a ratio is corrected.
        missed: The parts of rows that the sample might have held, of shape (kinds of row, columns).
        level: How often the interval is to hold the truth.
    """
    sums = parts.sum(axis=0)
    value = float(statistic(sums))
    if chances is not None:
        value -= _bias(statistic, parts, chances)

    rng = np.random.default_rng(0)
    by_cluster = _summed_by_cluster(parts, clusters, rng)
    redrawn = rng.exponential(size=(_DRAWS, len(by_cluster))) @ by_cluster
    lowest = highest = redrawn
    if missed is not None and len(missed):
        with_each = statistic(sums + missed)
        amounts = rng.gamma(_MISSED_ROWS, size=(_DRAWS, 1))
        lowest = redrawn + amounts * missed[np.nanargmin(with_each)]
        highest = redrawn + amounts * missed[np.nanargmax(with_each)]

    tail = (1 - level) / 2
    low = float(np.nanquantile(statistic(lowest), tail))
    high = float(np.nanquantile(statistic(highest), 1 - tail))
    return Interval(min(max(value, low), high), low, high, len(parts))


def mean_of(
    values: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    clusters: np.ndarray | None = None,
    bounds: tuple[float, float] = (0.0, 1.0),
) -> Interval:
    """Returns the weighted mean of values that lie within `bounds`, with its interval."""
    if weights is None:
        weights = np.ones(len(values))
    parts = np.column_stack([weights * values, weights])
    missed = weights.mean() * np.column_stack([bounds, (1, 1)])
    return estimate(ratio_of_sums, parts, clusters=clusters, missed=missed)


def ratio_of_sums(sums: np.ndarray) -> np.ndarray:
    """Returns the first sum over the second."""
    return divided(sums[..., 0], sums[..., 1])


def divided(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Returns the quotients, with NaN where a denominator is zero but for rounding."""
    return numerators / np.where(denominators > 1e-9, denominators, np.nan)


def _summed_by_cluster(parts: np.ndarray, clusters: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    rows = np.arange(len(parts))
    numbers = rows if clusters is None else np.unique(clusters, return_inverse=True)[1]
    count = numbers.max() + 1
    if count > _MOST_CLUSTERS:
        numbers = rng.permutation(count)[numbers] % _MOST_CLUSTERS
    return sparse.csr_array((np.ones(len(rows)), (numbers, rows))) @ parts


def _bias(statistic: Statistic, parts: np.ndarray, chances: np.ndarray) -> float:
    """Returns the jackknife's estimate of the bias: how far each drawn row's effect on the figure is from linear."""
    sums = parts.sum(axis=0)
    value = statistic(sums)
    without_each = statistic(sums - parts) - value
    if_linear = (statistic(sums - _SMALL_STEP * parts) - value) / _SMALL_STEP
    return float(np.nansum((1 - chances) * (without_each - if_linear)))
