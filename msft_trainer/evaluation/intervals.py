"""95% intervals over a sample of rows and, for a comparison of methods, over its seeds too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats
from scipy.special import stdtrit

_DRAWS = 400
_Z = stats.norm.ppf(0.975)

Summary = Callable[[np.ndarray], np.ndarray]
"""Turns mean scores of shape (..., cells) into one figure."""


def worst_cell(means: np.ndarray) -> np.ndarray:
    return means.min(axis=-1)


def mean_cell(means: np.ndarray) -> np.ndarray:
    return means.mean(axis=-1)


def worst_and_mean(means: np.ndarray) -> np.ndarray:
    return (worst_cell(means) + mean_cell(means)) / 2


@dataclass
class CellMeans:
    """Mean score per cell: `observed` is (seeds, cells), and `redrawn` is (draws, seeds, cells) over resampled rows."""

    observed: np.ndarray
    redrawn: np.ndarray
    sizes: np.ndarray
    are_shares: bool = True

    @classmethod
    def of(cls, scores: np.ndarray, cells: list[np.ndarray], families: np.ndarray | None = None) -> Self:
        """`scores` is (seeds, rows). Every method gets the same draws of rows, so that differences are paired.

        Rows with the same one of `families`, such as the copies of a text, are drawn together and count as one.
        """
        generator, ids = np.random.default_rng(0), np.arange(scores.shape[1]) if families is None else families
        members = [np.unique(ids[rows], return_inverse=True)[1] for rows in cells]
        sizes = [int(each.max()) + 1 for each in members]

        def redraw(rows: np.ndarray, family: np.ndarray, size: int) -> np.ndarray:
            times_drawn = np.bincount(generator.integers(size, size=size), minlength=size)
            return np.average(scores[:, rows], axis=1, weights=times_drawn[family])

        redrawn = [list(map(redraw, cells, members, sizes)) for _ in range(_DRAWS)]
        observed = np.array([scores[:, rows].mean(axis=1) for rows in cells]).T
        return cls(observed, np.array(redrawn).transpose(0, 2, 1), np.array(sizes), scores.dtype == bool)


def estimate(summary: Summary, method: CellMeans, minus: CellMeans | None = None) -> dict[str, float]:
    """A figure's mean over seeds, or the difference of two, with its interval."""
    sides = [(1, method)] if minus is None else [(1, method), (-1, minus)]
    mean = sum(sign * summary(side.observed).mean() for sign, side in sides)
    row_variance = np.var(sum(sign * summary(side.redrawn).mean(axis=1) for sign, side in sides), ddof=1)
    seeded = [summary(side.observed) for _, side in sides if len(side.observed) > 1]
    seed_variances = [(values.var(ddof=1) / len(values), len(values) - 1) for values in seeded]
    variance = row_variance + sum(part for part, _ in seed_variances)
    # Welch and Satterthwaite: a spread taken from three seeds is itself uncertain.
    doubt = sum(part**2 / freedom for part, freedom in seed_variances)
    quantile = stats.t.ppf(0.975, variance**2 / doubt) if doubt else _Z
    margin = quantile * np.sqrt(variance)
    low, high = mean - margin, mean + margin
    if not method.are_shares:
        return {"mean": float(mean), "low": float(low), "high": float(high)}
    if minus is None:
        least_low, least_high = _narrowest_interval(summary, method)
        low, high = max(min(low, least_low), 0.0), max(high, least_high)
    return {"mean": float(mean), "low": float(max(low, -1.0)), "high": float(min(high, 1.0))}


def _narrowest_interval(summary: Summary, method: CellMeans) -> tuple[float, float]:
    """Redrawing a cell that is all right or all wrong shows no noise, so any one cell may be off by Wilson's margin."""
    shifts = np.diag(_Z**2 / (method.sizes + _Z**2))[:, np.newaxis, :]
    lows, highs = (summary(np.clip(method.observed + sign * shifts, 0, 1)).mean(axis=1) for sign in (-1, 1))
    return lows.min(), highs.max()


def is_within_noise(difference: dict[str, float]) -> bool:
    return difference["low"] <= 0 <= difference["high"]


@dataclass
class Interval:
    """A mean over rows, with its 95% interval."""

    mean: float
    low: float
    high: float
    rows: int


def share_interval(outcomes: np.ndarray) -> Interval | None:
    """Wilson's interval. None if there are no rows."""
    if not (count := len(outcomes)):
        return None
    # scipy's binomtest takes a millisecond, and a model may have thousands of labels.
    share, pull = float(outcomes.sum()) / count, wilson_margin(count)
    centre, margin = share + pull * (0.5 - share), (pull * (1 - pull) * share * (1 - share) + pull**2 / 4) ** 0.5
    return Interval(share, max(centre - margin, 0.0), min(centre + margin, 1.0), count)


def mean_interval(values: np.ndarray, span: float = 1.0) -> Interval:
    """Of paired differences. Rows that all agree show no noise, so the margin is at least Wilson's, times `span`."""
    count, mean = len(values), float(values.mean())
    spread = float(values.std(ddof=1)) if count > 1 else span
    margin = float(max(stdtrit(max(count - 1, 1), 0.975) * spread / np.sqrt(count), span * wilson_margin(count)))
    return Interval(mean, mean - margin, mean + margin, count)


def wilson_margin(rows: float) -> float:
    return float(_Z**2 / (rows + _Z**2))
