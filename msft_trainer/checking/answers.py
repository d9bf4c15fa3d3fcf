"""A model's outputs, each asked for once, and what an edit does to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts.base import Row
from msft_trainer.targets import SingleLabel, Target

_CHANGED_VALUE = 0.25
"""A regression's answer has changed once it moves by half a standard deviation."""


@dataclass
class Moves:
    """Of shape (rows, labels). A regression's are in units of two standard deviations, as a probability's span is."""

    outputs: np.ndarray
    answers: np.ndarray


class Answers:
    """Its `target` has the rows' names for the labels, and is shared by the models that are set side by side."""

    target: Target
    unit = 1.0

    def __init__(self, model: Predictor, table: Table, rows: Sequence[Row], like: "Answers | None" = None) -> None:
        self._model, self._known = model, dict[Row, np.ndarray]()
        if isinstance(model, Function):
            self._predict(rows)  # Only its answers tell what its labels are.
        self._own_names = _named_as_in(table, model.target).names
        self._is_open = isinstance(model, Function)
        kind = SingleLabel if model.target.is_exclusive else type(model.target)
        self.target = like.target if like else kind(self._own_names)
        if like is not None:
            _check_alike(like.target, kind(self._own_names), is_open=self._is_open or like._is_open)
        if self.target.is_continuous:
            is_labelled = table.is_labelled
            values = self.target.encode(table)[is_labelled] if is_labelled.sum() > 1 else self.outputs(rows)[0]
            self.unit = like.unit if like else 2 * float(np.std(values)) or 1.0

    def outputs(self, *row_lists: Sequence[Row]) -> list[np.ndarray]:
        self._predict([row for rows in row_lists for row in rows])
        columns = self._columns()
        arrays = [np.zeros((len(rows), len(self.target.names))) for rows in row_lists]
        for array, rows in zip(arrays, row_lists, strict=True):
            for number, row in enumerate(rows):
                array[number, columns[: len(self._known[row])]] = self._known[row]
        return arrays

    def marks(self, outputs: np.ndarray) -> np.ndarray:
        return as_marks(self.target, self.target.from_outputs(outputs))

    def moves(self, before: np.ndarray, after: np.ndarray) -> Moves:
        change = (after - before) / self.unit
        if self.target.is_continuous:
            return Moves(change, np.sign(change) * (np.abs(change) > _CHANGED_VALUE))
        return Moves(change, self.marks(after) - self.marks(before))

    def spelt(self, outputs: np.ndarray) -> list[str]:
        if self.target.is_continuous:
            return [f"{value:.3g}" for value in outputs[:, 0]]
        return [answer or "(none)" for answer in self.target.spelt(self.target.from_outputs(outputs), ", ")]

    def _predict(self, rows: Sequence[Row]) -> None:
        if new := [row for row in dict.fromkeys(rows) if row not in self._known]:
            self._known.update(zip(new, self._model.outputs(list(zip(*new, strict=True))), strict=True))

    def _columns(self) -> np.ndarray:
        if self.target.is_continuous:
            return np.zeros(1, dtype=int)
        names = [*self._own_names, *self._model.target.names[len(self._own_names) :]]
        self.target.names += [name for name in names if LabelSet(self.target.names).find(name) is None]
        return np.array(list(map(LabelSet(self.target.names).find, names)), dtype=int)


def as_marks(target: Target, labels: np.ndarray) -> np.ndarray:
    """Labels or answers as one column for each label, or the one column of a regression."""
    if target.is_continuous or labels.ndim == 2:
        return labels.reshape(len(labels), -1).astype(float)
    return (labels[:, None] == np.arange(len(target.names))).astype(float)


def _named_as_in(table: Table, target: Target) -> Target:
    if not table.is_labelled.any():
        return target
    try:
        named = target.as_named_in(table)
        named.encode(table)
    except UsageError as error:
        raise UsageError(
            f"The labels of {table.source} are unlike those of the model, which is {target.title} with "
            f"{some(target.names)}. {error} Or leave the label column out."
        ) from error
    return named


def _check_alike(first: Target, second: Target, *, is_open: bool) -> None:
    shared = [LabelSet(first.names).find(name) is not None for name in second.names]
    if type(first) is not type(second) or not (first.is_continuous or all(shared) or (is_open and any(shared))):
        raise UsageError(
            f"One model is {first.title} with {some(first.names)}, and the other {second.title} with "
            f"{some(second.names)}. Two models can be set side by side only if they have the same labels."
        )
