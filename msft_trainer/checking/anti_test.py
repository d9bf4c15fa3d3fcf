"""Labelled rows with a cue set against its usual label. They fill the pairs of cue and label that data never holds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from msft_trainer.checking.trial import generator_for
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.models.predictor import as_marks
from msft_trainer.shortcuts.base import Row, Shortcut, rows_of
from msft_trainer.targets import Target

_LEVEL = 0.01


def stored_leaning(shortcut: Shortcut, target: Target) -> np.ndarray | None:
    """As an audit found it, if these are its labels."""
    columns = [LabelSet(target.names).find(label) for label in shortcut.leaning or {}]
    if not shortcut.leaning or None in columns or not target.is_exclusive:
        return None
    return np.bincount(np.array(columns), list(shortcut.leaning.values()), len(target.names))


def observed_leaning(target: Target, labels: np.ndarray, has_cue: np.ndarray) -> np.ndarray | None:
    """How much more of each label the rows with the cue have. None if chance could explain all of that."""
    if has_cue.all() or not has_cue.any():
        return None
    truth = as_marks(target, labels)
    leaning = truth[has_cue].mean(axis=0) - truth[~has_cue].mean(axis=0)
    errors = truth.std(axis=0) * np.sqrt(1 / has_cue.sum() + 1 / (~has_cue).sum())
    is_real = np.array(holm((2 * ndtr(-np.abs(leaning) / np.maximum(errors, 1e-12))).tolist())) < _LEVEL
    return None if not is_real.any() else leaning if target.is_exclusive else leaning * is_real


def reversed_rows(
    shortcut: Shortcut, table: Table, target: Target, leaning: np.ndarray, rows: Sequence[int], seed: int
) -> list[Row] | None:
    """A row whose label the cue favours loses it, and any other gains it. None if no edit does that."""
    labels = target.encode(table)
    truth = as_marks(target, labels)[:, : len(leaning)]
    scores = truth @ leaning
    is_favoured = scores > (0 if target.is_exclusive else scores[list(rows)].mean())
    edits, unedited, has_cue = shortcut.edits(table, target.strata(labels)), rows_of(table), shortcut.holders(table)

    def reverse(row: int) -> Row:
        name = "remove" if is_favoured[row] else None if has_cue[row] else "add"
        changes = (edit.change(row, generator_for(seed, row)) for edit in edits if edit.name in (name, "swap"))
        return next((change.after for change in changes if change), unedited[row])

    edited = list(map(reverse, rows))
    return edited if edited != [unedited[row] for row in rows] else None
