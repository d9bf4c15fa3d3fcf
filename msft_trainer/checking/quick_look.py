"""The few figures on a model that an audit shows beside each finding, from the edits of a full check."""

from itertools import islice

import numpy as np

from msft_trainer.auditing.results import Reliance
from msft_trainer.data.table import Table
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts.base import Row, Shortcut, rows_of
from msft_trainer.tasks.base import generator_for

_SEARCHED_ROWS = 20_000
_SAMPLE_ROWS = 200
"""Per figure, which puts its standard error under four points."""


def quick_look(shortcut: Shortcut, table: Table, labels: np.ndarray, model: Predictor, seed: int) -> Reliance:
    """Returns how much a classifier leans on a cue. `labels` are the rows' classes as the model numbers them."""
    # Every cue draws its rows in one order, so that most predictions are made only once.
    order = np.random.default_rng(seed).permutation(len(labels))[:_SEARCHED_ROWS]
    rows = rows_of(table)
    edits = shortcut.edits(table, labels)
    has_cue = shortcut.holders(table)
    is_label_favoured = np.bincount(labels, has_cue) > np.bincount(labels) * has_cue.mean()
    follows_cue = has_cue == is_label_favoured[labels]
    # Within a label, or a model with one answer would seem to follow any cue that goes with that answer.
    is_comparable = np.isin(labels, np.intersect1d(labels[follows_cue], labels[~follows_cue]))

    def answers(texts: list[Row]) -> np.ndarray:
        return model.target.from_outputs(model.outputs(list(zip(*texts, strict=True))))

    def mean_recall(is_member: np.ndarray) -> tuple[float | None, int]:
        """Returns the mean recall of the labels in a group of rows, and how many rows that took."""
        sample = order[(is_member & is_comparable)[order]][:_SAMPLE_ROWS]
        if not len(sample):
            return None, 0
        truth = labels[sample]
        is_right = answers([rows[row] for row in sample]) == truth
        return float(np.mean([is_right[truth == label].mean() for label in set(truth)])), len(sample)

    def flips(name: str) -> tuple[float | None, int]:
        """Returns the share of answers that the edit of this name, or a swap, changes, and of how many rows."""
        edit = next((edit for edit in edits if edit.name in (name, "swap")), None)
        if edit is None:
            return None, 0
        attempts = (edit.change(row, generator_for(seed, row)) for row in order.tolist())
        changes = list(islice(filter(None, attempts), _SAMPLE_ROWS))
        if not changes:
            return None, 0
        before = answers([change.before for change in changes])
        after = answers([change.after for change in changes])
        return float(np.mean(before != after)), len(changes)

    return Reliance(*mean_recall(follows_cue), *mean_recall(~follows_cue), *flips("remove"), *flips("add"))
