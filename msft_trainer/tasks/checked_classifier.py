"""A classifier under a check: its own answers, under the rows' names for the labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.predictor import Predictor, Remembering, Replies
from msft_trainer.shortcuts.base import Row, replaced
from msft_trainer.targets import Binary, Regression, SingleLabel, Target
from msft_trainer.tasks.base import CheckedModel, Moves

_CHANGED_VALUE = 0.25
"""A regression's answer has changed once it moves by half a standard deviation."""
_UNIT_OF_A_CONSTANT = 1e-3
_NINTH_DECILE = 1.2816
"""Of a normal distribution, in standard deviations."""
_FAR_OUT = 1.5
"""A value so many units beyond the deciles is an answer of its own, as a rare flag is."""
_CLEAR_MOVE = 0.01
_ROWS_BEFORE_GIVING_UP = 100
_CONTRASTS_TRIED = 12


class CheckedClassifier(CheckedModel):
    """Any `Predictor`. A function may give a new label at any time, and `target` then gains its name."""

    def __init__(
        self, model: Predictor, table: Table, first_rows: Sequence[Row], like: "CheckedClassifier | None"
    ) -> None:
        self._cache = model if isinstance(model, Remembering) else Remembering(model)
        self._table = table
        self._may_add_labels = isinstance(self._cache.model, Function)
        if self._may_add_labels:
            self._cache.ask(first_rows)  # Only its answers tell what its labels are.

        self._own_names = list(_named_as_in(table, model.target).names)
        self._target_columns: list[int] = []
        """For each of the model's own outputs, its column among the names of `target`."""
        kind = SingleLabel if model.target.is_exclusive else type(model.target)
        self.target = kind(self._own_names)
        if like is not None:
            _check_alike(like.target, self.target, may_add_labels=self._may_add_labels or like._may_add_labels)
            self.target = like.target

        self._refuse_no_answers(first_rows[:_ROWS_BEFORE_GIVING_UP])
        (unedited,) = self.replies(first_rows)
        if self.target.is_continuous:
            values = unedited.outputs[~unedited.failed, 0]
            self.unit = _spread(values)
            self._usual_range = np.quantile(values, (0.1, 0.9)) + np.array([-1, 1]) * _FAR_OUT * self.unit
        self._refuse_a_guessed_threshold(unedited)

    @property
    def predictions(self) -> int:
        return self._cache.predictions

    def ask(self, rows: Sequence[Row], *, again: bool = False) -> None:
        self._cache.ask(rows, again=again)

    def replies(self, *row_lists: Sequence[Row], again: bool = False) -> list[Replies]:
        self.ask([row for rows in row_lists for row in rows], again=again)
        return [self._in_target_columns(self._cache.recalled(rows, again=again)) for rows in row_lists]

    def compare(self, before: Replies, after: Replies, *, may_worsen: bool = False) -> Moves:
        has_both = ~(before.failed | after.failed)[:, None]
        outputs = np.clip((after.outputs - before.outputs) / self.unit, -1, 1) * has_both
        if self.target.is_continuous:
            answers = np.sign(outputs) * (np.abs(outputs) > _CHANGED_VALUE)
        else:
            answers = (after.marks - before.marks) * has_both
        changed = np.count_nonzero(answers, axis=1) > 0
        return Moves(outputs, answers, changed, after.failed, falls_short=np.zeros_like(changed))

    def tells_apart(self, first: Replies, second: Replies) -> np.ndarray:
        moves = self.compare(first, second)
        return moves.changed | (np.abs(moves.outputs).max(axis=1, initial=0) > _CLEAR_MOVE)

    def varies(self, replies: Replies) -> bool:
        marks = replies.marks[~replies.failed]
        return bool((marks != marks[0]).any())

    def contrasts(self, rows: Sequence[Row], side: int) -> Iterator[tuple[Row, Row]]:
        (replies,) = self.replies(rows)
        for place, row in enumerate(rows[:_CONTRASTS_TRIED]):
            unlike = np.flatnonzero(self.compare(self.replies([row])[0], replies).changed)
            if not len(unlike):
                continue
            donor = rows[unlike[place % len(unlike)]]
            for kept, given in ((row, donor), (donor, row)):
                other = replaced(kept, {side: given[side]})
                if self.compare(*self.replies([kept], [other])).changed[0]:
                    yield kept, other
                    break

    def classes_of(self, replies: Replies) -> np.ndarray:
        """Returns each row's answer as one number: of several labels the rarest, and of a value its range."""
        if self.target.is_continuous:
            return np.digitize(replies.marks[:, 0], self._usual_range)
        if not self.target.names:
            return np.zeros(len(replies.marks), dtype=int)
        return self.target.strata(self.predicted(replies))

    def labels(self) -> np.ndarray:
        # Not kept, since a row of marks has to grow when a function gives a new label.
        return self.target.encode(self._table)

    def predicted(self, replies: Replies) -> np.ndarray:
        return self.target.from_outputs(replies.marks)

    def example(self, before: Row, after: Row) -> tuple[list[str], list[str], str, str]:
        old, new = self.replies([before], [after])
        return list(before), list(after), self.spelt(old)[0], self.spelt(new)[0]

    def spelt(self, replies: Replies) -> list[str]:
        if self.target.is_continuous:
            return [f"{value:.3g}" for value in replies.marks[:, 0]]
        return [answer or "(none)" for answer in self.target.spelt(self.predicted(replies), ", ")]

    def notes(self, unedited: Replies) -> list[str]:
        if not self._is_threshold_guessed:
            return []
        return [
            "The model's one output was read as log-odds, since the rows have two labels. If it is a score or a "
            f"reward, add --problem_type {Regression.kind}."
        ]

    @property
    def _is_threshold_guessed(self) -> bool:
        return getattr(self._cache.model, "is_threshold_guessed", False)

    def _refuse_no_answers(self, rows: Sequence[Row]) -> None:
        if self._cache.recalled(rows).failed.all():
            raise UsageError(
                f"The model gave no answer for any of {len(rows)} rows, so there is nothing to check. If it is "
                "prompted, raise --max_gen_toks or change the prompt."
            )

    def _refuse_a_guessed_threshold(self, unedited: Replies) -> None:
        """A reward has no zero. Read as log-odds, it can put every row far on one side, where no answer moves."""
        if self._is_threshold_guessed and not self.varies(unedited):
            raise UsageError(
                "The model has one output and does not say what it means. Read as log-odds, it gives every row the "
                f"same answer. Add --problem_type {Regression.kind} for a score or a reward, or {Binary.kind} for "
                "log-odds."
            )

    def _in_target_columns(self, replies: Replies) -> Replies:
        """Returns the replies with one column for each name of `target`."""
        if self.target.is_continuous:
            return replies
        self._place_new_labels()
        shape = len(replies.failed), len(self.target.names)
        outputs = np.zeros(shape, dtype=replies.outputs.dtype)
        marks = np.zeros(shape, dtype=replies.outputs.dtype)
        outputs[:, self._target_columns] = replies.outputs
        marks[:, self._target_columns] = replies.marks
        return Replies(outputs, marks, replies.failed)

    def _place_new_labels(self) -> None:
        """Finds a column for each label that the model has given since the last call, or adds one."""
        names = [*self._own_names, *self._cache.target.names[len(self._own_names) :]]
        new_names = names[len(self._target_columns) :]
        if not new_names:
            return
        known = LabelSet(list(self.target.names))
        for name in new_names:
            column = known.find(name)
            if column is None:
                column = len(self.target.names)
                self.target.names.append(name)
            self._target_columns.append(column)


def _spread(values: np.ndarray) -> float:
    """Returns two standard deviations, as a probability's span is. They come from deciles, which no outlier moves."""
    for sample in (values, np.unique(values)):
        width = float(np.ptp(np.quantile(sample, (0.1, 0.9))))
        if width:
            return width / _NINTH_DECILE
    return _UNIT_OF_A_CONSTANT


def _named_as_in(table: Table, target: Target) -> Target:
    """Returns the model's target, with its labels spelt as the rows spell them."""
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


def _check_alike(first: Target, second: Target, *, may_add_labels: bool) -> None:
    """Raises unless two models have the same labels. A function need only share one."""
    known = LabelSet(first.names)
    is_shared = [known.find(name) is not None for name in second.names]
    have_same_labels = first.is_continuous or all(is_shared) or (may_add_labels and any(is_shared))
    if type(first) is not type(second) or not have_same_labels:
        raise UsageError(
            f"One model is {first.title} with {some(first.names)}, and the other {second.title} with "
            f"{some(second.names)}. Two models can be set side by side only if they have the same labels."
        )
