"""Held-out rows: the validation set if it is large enough, otherwise a share of the training rows."""

import numpy as np

from msft_trainer.errors import UsageError

HELD_OUT_SHARE = 0.2
MIN_VALIDATION_ROWS = 200


def is_large_enough(validation_labels: np.ndarray, training_labels: np.ndarray) -> bool:
    return len(validation_labels) >= MIN_VALIDATION_ROWS and bool(np.isin(training_labels, validation_labels).all())


def stratified_split(labels: np.ndarray, seed: int, share: float = HELD_OUT_SHARE) -> tuple[np.ndarray, np.ndarray]:
    """The rows kept and the rows held out. A label with two rows or more is on both sides."""
    generator = np.random.default_rng(seed)
    held_out = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        count = min(max(round(share * len(rows)), 1), len(rows) - 1)
        held_out[generator.choice(rows, count, replace=False)] = True
    if len(np.unique(labels[held_out])) < 2:
        raise UsageError("There are too few rows to hold any out: two labels need at least two rows each. Add data.")
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
