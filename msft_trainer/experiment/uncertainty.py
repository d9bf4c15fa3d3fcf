"""95% intervals that count both sources of noise: the sample of rows, and the seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

_DRAWS = 400

Summary = Callable[[np.ndarray], np.ndarray]
"""Turns accuracies of shape (..., cells) into one figure."""


def worst_cell(accuracies: np.ndarray) -> np.ndarray:
    return accuracies.min(axis=-1)


def mean_cell(accuracies: np.ndarray) -> np.ndarray:
    return accuracies.mean(axis=-1)


def worst_and_mean(accuracies: np.ndarray) -> np.ndarray:
    return (worst_cell(accuracies) + mean_cell(accuracies)) / 2


@dataclass
class CellAccuracies:
    """Accuracy per cell: `observed` is (seeds, cells), and `redrawn` is (draws, seeds, cells) over resampled rows."""

    observed: np.ndarray
    redrawn: np.ndarray

    @classmethod
    def of(cls, correct: np.ndarray, cells: list[np.ndarray]) -> Self:
        """`correct` is (seeds, rows). Every method gets the same draws of rows, so that differences are paired."""
        generator = np.random.default_rng(0)
        by_cell = [correct[:, rows] for rows in cells]
        redrawn = [
            [cell[:, generator.integers(cell.shape[1], size=cell.shape[1])].mean(axis=1) for cell in by_cell]
            for _ in range(_DRAWS)
        ]
        return cls(np.array([cell.mean(axis=1) for cell in by_cell]).T, np.array(redrawn).transpose(0, 2, 1))


def estimate(summary: Summary, method: CellAccuracies, minus: CellAccuracies | None = None) -> dict[str, float]:
    """A figure's mean over seeds, or the difference of two, with its interval."""
    sides = [(1, method)] if minus is None else [(1, method), (-1, minus)]
    mean = sum(sign * summary(side.observed).mean() for sign, side in sides)
    row_variance = np.var(sum(sign * summary(side.redrawn).mean(axis=1) for sign, side in sides), ddof=1)
    seeded = [summary(side.observed) for _, side in sides if len(side.observed) > 1]
    seed_variances = [(values.var(ddof=1) / len(values), len(values) - 1) for values in seeded]
    variance = row_variance + sum(part for part, _ in seed_variances)
    # Welch and Satterthwaite: a spread taken from three seeds is itself uncertain.
    doubt = sum(part**2 / freedom for part, freedom in seed_variances)
    quantile = stats.t.ppf(0.975, variance**2 / doubt) if doubt else stats.norm.ppf(0.975)
    margin = quantile * np.sqrt(variance)
    lowest = 0.0 if minus is None else -1.0
    return {"mean": float(mean), "low": float(max(mean - margin, lowest)), "high": float(min(mean + margin, 1.0))}


def is_within_noise(difference: dict[str, float]) -> bool:
    return difference["low"] <= 0 <= difference["high"]
