"""The few figures on a model that an audit shows beside each finding, from the edits of a full check."""

import numpy as np

from msft_trainer.auditing.results import Reliance
from msft_trainer.checking.trial import changes_of
from msft_trainer.data.table import Table
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts.base import Row, Shortcut, rows_of

_SEARCHED_ROWS = 20_000
_SAMPLE_ROWS = 200
"""Per figure, which puts its standard error under four points."""


def quick_look(shortcut: Shortcut, table: Table, labels: np.ndarray, model: Predictor, seed: int) -> Reliance:
    """`labels` are the rows' classes as the model numbers them."""
    # Every cue draws its rows in one order, so that most predictions are made only once.
    order, rows = np.random.default_rng(seed).permutation(len(labels))[:_SEARCHED_ROWS], rows_of(table)
    has_cue, edits = shortcut.holders(table), shortcut.edits(table, labels)
    follows = has_cue == (np.bincount(labels, has_cue) > np.bincount(labels) * has_cue.mean())[labels]
    # Within a label, or a model with one answer would seem to follow any cue that goes with that answer.
    has_both = np.isin(labels, np.intersect1d(labels[follows], labels[~follows]))

    def answers(texts: list[Row]) -> np.ndarray:
        return model.target.from_outputs(model.outputs(list(zip(*texts, strict=True))))

    def recall(chosen: np.ndarray) -> tuple[float | None, int]:
        if not len(sample := order[(chosen & has_both)[order]][:_SAMPLE_ROWS]):
            return None, 0
        is_right = answers([rows[row] for row in sample]) == labels[sample]
        return float(np.mean([is_right[labels[sample] == each].mean() for each in {*labels[sample]}])), len(sample)

    def flips(name: str) -> tuple[float | None, int]:
        edit = next((edit for edit in edits if edit.name in (name, "swap")), None)
        if not (changes := changes_of(edit, order.tolist(), _SAMPLE_ROWS, seed) if edit else []):
            return None, 0
        before, after = answers([each.before for each in changes]), answers([each.after for each in changes])
        return float(np.mean(before != after)), len(changes)

    return Reliance(*recall(follows), *recall(~follows), *flips("remove"), *flips("add"))
