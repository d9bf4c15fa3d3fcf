"""Splits rows into two sides or into folds. Rows with one id, such as the copies of a text, always stay together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from msft_trainer.errors import UsageError

HELD_OUT_SHARE = 0.2
MIN_VALIDATION_ROWS = 200


def is_large_enough(validation_labels: np.ndarray, training_labels: np.ndarray) -> bool:
    """Returns whether validation rows can serve as the held-out rows."""
    return len(validation_labels) >= MIN_VALIDATION_ROWS and bool(np.isin(training_labels, validation_labels).all())


def text_ids(texts: Sequence[Sequence[str]]) -> np.ndarray:
    """Numbers the distinct texts, or pairs of texts, in the order in which they first come."""
    return pd.factorize(pd.Series(list(zip(*texts, strict=True))))[0]


def stratified_split(
    strata: np.ndarray, seed: int, share: float = HELD_OUT_SHARE, *, ids: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows kept and the rows held out. A stratum with two ids or more is on both sides."""
    group_of, group_strata = _groups(np.arange(len(strata)) if ids is None else ids, strata)
    generator = np.random.default_rng(seed)
    is_held_out = np.zeros(len(group_strata), dtype=bool)
    for stratum in np.unique(group_strata):
        groups = np.flatnonzero(group_strata == stratum)
        count = min(max(round(share * len(groups)), 1), len(groups) - 1)
        is_held_out[generator.choice(groups, count, replace=False)] = True
    if len(np.unique(group_strata[is_held_out])) < min(len(np.unique(strata)), 2):
        raise UsageError("There are too few rows to hold any out: two labels need at least two texts each. Add data.")
    return np.flatnonzero(~is_held_out[group_of]), np.flatnonzero(is_held_out[group_of])


def folds(ids: np.ndarray, count: int, seed: int, strata: np.ndarray | None = None) -> np.ndarray:
    """Returns each row's fold. Each stratum is spread evenly over the folds."""
    group_of, group_strata = _groups(ids, np.zeros(len(ids)) if strata is None else strata)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(group_strata)), group_strata))
    return (np.argsort(order) % count)[group_of]


def _groups(ids: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each row's group, and each group's stratum, which is that of its first row."""
    _, first_rows, group_of = np.unique(ids, return_index=True, return_inverse=True)
    return group_of, strata[first_rows]
