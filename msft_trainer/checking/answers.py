"""A model's own answers under the rows' names for the labels, and what an edit does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from msft_trainer.checking.sample import Sample
from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.predictor import Predictor, Remembering, Replies
from msft_trainer.shortcuts.base import Row
from msft_trainer.targets import SingleLabel, Target

_CHANGED_VALUE = 0.25
"""A regression's answer has changed once it moves by half a standard deviation."""
_UNIT_OF_A_CONSTANT = 1e-3
_ASKED_AGAIN = (100, 400)
"""The second number of rows is asked only if an answer changed among the first."""
_ROWS_BEFORE_GIVING_UP = 100


@dataclass
class Moves:
    """Of shape (rows, labels), from -1 to 1. A regression's are in the model's `unit`."""

    outputs: np.ndarray
    answers: np.ndarray
    failed: np.ndarray
    """Whether each row lost its answer. It then has no move."""

    @property
    def changed(self) -> np.ndarray:
        return np.count_nonzero(self.answers, axis=1) > 0


class Answers:
    """Its `target` is shared by the models that are set side by side."""

    target: Target

    def __init__(self, model: Predictor, table: Table, sample: Sample, like: "Answers | None" = None) -> None:
        self.cache = model if isinstance(model, Remembering) else Remembering(model)
        self.sample, rows = sample, sample.rows[: sample.size]
        self._is_open = isinstance(self.cache.model, Function)
        if self._is_open:
            self.cache.ask(rows)  # Only its answers tell what its labels are.
        self._own_names = list(_named_as_in(table, model.target).names)
        kind = SingleLabel if model.target.is_exclusive else type(model.target)
        self.target, self._columns = like.target if like else kind(self._own_names), list[int]()
        if like is not None:
            _check_alike(like.target, kind(self._own_names), is_open=self._is_open or like._is_open)

        if self.cache.recalled(first := rows[:_ROWS_BEFORE_GIVING_UP]).failed.all():
            raise UsageError(
                f"The model gave no answer for any of {len(first)} rows, so there is nothing to check. If it is "
                "prompted, raise --max_gen_toks or change the prompt."
            )
        (unedited,) = self.replies(rows)
        self.is_answered, self.classes = ~unedited.failed, self.classes_of(unedited)
        self.unit = _spread(unedited.outputs[self.is_answered, 0]) if self.target.is_continuous else 1.0
        classes = np.where(self.is_answered & sample.is_original[: sample.size], self.classes, -1)
        self._turns = np.where(classes < 0, np.inf, pd.Series(classes).groupby(classes).cumcount())
        self._class_count = len(np.unique(classes[classes >= 0]))

    def replies(self, *row_lists: Sequence[Row]) -> list[Replies]:
        self.cache.ask([row for rows in row_lists for row in rows])
        return [self._renamed(self.cache.recalled(rows)) for rows in row_lists]

    def moves(self, before: Replies, after: Replies) -> Moves:
        is_kept = ~(before.failed | after.failed)[:, None]
        change = np.clip((after.outputs - before.outputs) / self.unit, -1, 1) * is_kept
        if self.target.is_continuous:
            return Moves(change, np.sign(change) * (np.abs(change) > _CHANGED_VALUE), after.failed)
        return Moves(change, (after.marks - before.marks) * is_kept, after.failed)

    def classes_of(self, replies: Replies) -> np.ndarray:
        """Each row's answer as one number. Of several labels, that is the rarest."""
        if self.target.is_continuous or not self.target.names:
            return np.zeros(len(replies.marks), dtype=int)
        return self.target.strata(self.predictions(replies))

    def predictions(self, replies: Replies) -> np.ndarray:
        return self.target.from_outputs(replies.marks)

    def spelt(self, replies: Replies) -> list[str]:
        if self.target.is_continuous:
            return [f"{value:.3g}" for value in replies.marks[:, 0]]
        return [answer or "(none)" for answer in self.target.spelt(self.predictions(replies), ", ")]

    def rows_of_every_answer(self, count: int) -> list[int]:
        """Half as many rows, in equal parts from each answer. A random `count` rows can miss a rare one."""
        return np.flatnonzero(self._turns < count // (2 * self._class_count)).tolist()

    def asked_again(self, rows: Sequence[Row]) -> Replies:
        return self._renamed(self.cache.recalled(rows, again=True))

    @cached_property
    def noise(self) -> float:
        """The share of answers that change when an unedited text is asked a second time."""
        answered = [self.sample.rows[row] for row in np.flatnonzero(np.isfinite(self._turns))]
        for count in _ASKED_AGAIN:
            again = self.asked_again(answered[:count])
            changed = self.moves(self.replies(answered[:count])[0], again).changed
            if not changed.any():
                break
        return float(changed.mean())

    def _renamed(self, replies: Replies) -> Replies:
        if self.target.is_continuous:
            return replies
        names = [*self._own_names, *self.cache.target.names[len(self._own_names) :]]
        if new := names[len(self._columns) :]:
            for name, column in zip(new, map(LabelSet(self.target.names).find, new), strict=True):
                self._columns.append(len(self.target.names) if column is None else column)
                self.target.names += [name] if column is None else []
        outputs, marks = np.zeros((2, len(replies.failed), len(self.target.names)), dtype=replies.outputs.dtype)
        outputs[:, self._columns], marks[:, self._columns] = replies.outputs, replies.marks
        return Replies(outputs, marks, replies.failed)


def _spread(values: np.ndarray) -> float:
    """Two standard deviations, as a probability's span is. Taken from the deciles, which no outlier or offset moves."""
    ranges = (np.ptp(np.quantile(each, (0.1, 0.9))) for each in (values, np.unique(values)))
    return float(next(filter(None, ranges), 0)) / 1.2816 or _UNIT_OF_A_CONSTANT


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
    shared = [place is not None for place in map(LabelSet(first.names).find, second.names)]
    if type(first) is not type(second) or not (first.is_continuous or all(shared) or (is_open and any(shared))):
        raise UsageError(
            f"One model is {first.title} with {some(first.names)}, and the other {second.title} with "
            f"{some(second.names)}. Two models can be set side by side only if they have the same labels."
        )
