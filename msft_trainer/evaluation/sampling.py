"""Draws rows with known chances, and weights them back so that they stand for the rest."""

import numpy as np


def inclusion_chances(sizes: np.ndarray, count: int) -> np.ndarray:
    """Returns chances in proportion to the sizes that add up to `count`. One that would be above 1 is 1."""
    chances = np.ones(len(sizes))
    is_open = np.ones(len(sizes), dtype=bool)
    while is_open.sum() > (left := count - np.count_nonzero(~is_open)):
        chances[is_open] = left * sizes[is_open] / sizes[is_open].sum()
        if chances.max() <= 1:
            break
        is_open &= chances < 1
        chances = np.minimum(chances, 1)
    else:
        chances[is_open] = 1
    return chances


def systematic_sample(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns rows at even steps through the list. Each has exactly its chance, and every stretch gets its share."""
    ends = np.cumsum(chances)
    steps = rng.random() + np.arange(round(ends[-1]))
    return np.unique(np.searchsorted(ends, steps).clip(max=len(chances) - 1))


def round_factors(weights: list[np.ndarray], chances: list[np.ndarray]) -> list[np.ndarray]:
    """Returns what to multiply each drawn row's weight by, where each round drew from the rows that were left.

    A round alone gives an unbiased total: the rows of earlier rounds as they are, and its own over their chances
    (Des Raj 1956). The rounds' totals are averaged, each by the inverse of its variance.
    """
    variances = np.array([np.sum(w**2 * (1 - p) / p**2) for w, p in zip(weights, chances, strict=True)])
    precisions = 1 / np.maximum(variances, 1e-12)
    shares = precisions / precisions.sum()
    return [shares[number] / own + shares[number + 1 :].sum() for number, own in enumerate(chances)]
