"""A classifier's rows as a task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.evaluation.group_gaps import clear_differences
from msft_trainer.evaluation.splits import text_ids
from msft_trainer.models.predictor import as_marks
from msft_trainer.shortcuts.base import Edit, Row, Shortcut, replaced, rows_of
from msft_trainer.shortcuts.named import usual_suspects
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.targets import Target
from msft_trainer.tasks.base import CheckedModel, Task, generator_for
from msft_trainer.tasks.checked_classifier import CheckedClassifier


class Rows(Task):
    """Rows of one or two texts each. A check needs no `target`, since it takes that of the model."""

    def __init__(self, table: Table, target: Target | None = None) -> None:
        self.table = table
        self._target = target

    @property
    def target(self) -> Target:
        assert self._target is not None
        return self._target

    @property
    def is_labelled(self) -> np.ndarray:
        return self.table.is_labelled

    @property
    def families(self) -> np.ndarray:
        return text_ids(self.table.texts)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.table.take(rows), self._target)

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.table)

    def texts_in(self, row: Row, side: int | None = None) -> Sequence[str]:
        return row if side is None else [row[side]]

    def cue_groups(self, shortcut: Shortcut) -> tuple[np.ndarray, np.ndarray]:
        has_cue = shortcut.holders(self.table)
        return has_cue, ~has_cue

    def rewritten(self, row: Row, side: int, rewrite: Callable[[str], str]) -> Row:
        return replaced(row, {side: rewrite(row[side])})

    def row_edit(self, edit: Edit) -> Edit:
        return edit

    def edits(self, shortcut: Shortcut, classes: np.ndarray) -> list[Edit]:
        return shortcut.edits(self.table, classes)

    def leaning(self, shortcut: Shortcut) -> np.ndarray | None:
        leaning = observed_leaning(self.target, self.target.encode(self.table), shortcut.holders(self.table))
        if leaning is None and shortcut.is_content:  # Its swap is against any label.
            return np.zeros(len(self.target.names))
        return leaning

    def with_cue_reversed(self, shortcut: Shortcut, leaning: np.ndarray, seed: int) -> Self | None:
        rows = reversed_rows(shortcut, self.table, self.target, leaning, range(len(self)), seed)
        if rows is None:
            return None
        columns = {name: [row[side] for row in rows] for side, name in enumerate(self.table.text_columns)}
        return type(self)(replace(self.table, frame=self.table.frame.assign(**columns)), self.target)

    def checked_model(self, model: Any, first_rows: int, seed: int, like: CheckedModel | None = None) -> CheckedModel:
        assert like is None or isinstance(like, CheckedClassifier)
        return CheckedClassifier(model, self.table, self.rows[:first_rows], like)

    def usual_suspects(self) -> list[Shortcut]:
        return usual_suspects()

    def evidence(self, seed: int) -> Evidence:
        return Evidence(self.table, self.target, seed)


def observed_leaning(target: Target, labels: np.ndarray, has_cue: np.ndarray) -> np.ndarray | None:
    """Returns how much more of each label the rows with the cue have. None if chance could explain all of that."""
    if has_cue.all() or not has_cue.any():
        return None
    leaning, is_clear = clear_differences(as_marks(target, labels), has_cue)
    if not is_clear.any():
        return None
    if target.is_exclusive:
        return leaning
    return leaning * is_clear


def reversed_rows(
    shortcut: Shortcut, table: Table, target: Target, leaning: np.ndarray, rows: Sequence[int], seed: int
) -> list[Row] | None:
    """Returns these rows with the cue set against their labels, or None if no edit does that.

    A row whose label the cue favours loses the cue, and any other row gains it.
    """
    labels = target.encode(table)
    favour = as_marks(target, labels)[:, : len(leaning)] @ leaning
    usual_favour = 0 if target.is_exclusive else favour[list(rows)].mean()
    edits = shortcut.edits(table, target.strata(labels))
    has_cue = shortcut.holders(table)
    unedited = rows_of(table)

    def reverse(row: int) -> Row:
        wanted = ["swap"]
        if favour[row] > usual_favour:
            wanted.append("remove")
        elif not has_cue[row]:
            wanted.append("add")
        for edit in edits:
            change = edit.change(row, generator_for(seed, row)) if edit.name in wanted else None
            if change:
                return change.after
        return unedited[row]

    edited = [reverse(row) for row in rows]
    if edited == [unedited[row] for row in rows]:
        return None
    return edited
