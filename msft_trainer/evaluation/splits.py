"""Splits rows so that the copies of a text stay together. Otherwise a test would hold rows that were trained on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from msft_trainer.errors import UsageError

HELD_OUT_SHARE = 0.2
MIN_VALIDATION_ROWS = 200


def is_large_enough(validation_labels: np.ndarray, training_labels: np.ndarray) -> bool:
    return len(validation_labels) >= MIN_VALIDATION_ROWS and bool(np.isin(training_labels, validation_labels).all())


def text_ids(texts: Sequence[Sequence[str]]) -> np.ndarray:
    """Numbers the distinct texts, or pairs of texts, in the order in which they first come."""
    return pd.factorize(pd.Series(list(zip(*texts, strict=True))))[0]


def stratified_split(
    strata: np.ndarray, seed: int, share: float = HELD_OUT_SHARE, *, ids: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows kept and the rows held out. A stratum with two texts or more is on both sides.

    Rows with the same one of `ids` go to one side.
    """
    _, firsts, copy_of = np.unique(np.arange(len(strata)) if ids is None else ids, True, True)
    strata, generator = strata[firsts], np.random.default_rng(seed)
    held_out = np.zeros(len(strata), dtype=bool)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        count = min(max(round(share * len(rows)), 1), len(rows) - 1)
        held_out[generator.choice(rows, count, replace=False)] = True
    if len(np.unique(strata[held_out])) < 2:
        raise UsageError("There are too few rows to hold any out: two labels need at least two texts each. Add data.")
    return np.flatnonzero(~held_out[copy_of]), np.flatnonzero(held_out[copy_of])


def folds(ids: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, given its `text_ids`."""
    return (np.random.default_rng(seed).permutation(ids.max() + 1) % count)[ids]
