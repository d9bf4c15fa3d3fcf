"""Tells a log's own answers from labels that people gave. Taken for the truth, they would show a perfect model."""

import re

import numpy as np
import pandas as pd

from msft_trainer.data.production import Label, LabelForm
from msft_trainer.data.table import Table
from msft_trainer.labelling.task import Task, Texts, is_same
from msft_trainer.models.predictor import Predictor

_ANSWER_NAME = re.compile(
    r"predict|(?<![a-z])(pred|proba?|logits?|guess)(?![a-z])|probabilit|confidence", re.IGNORECASE
)
_SCORE_NAME = re.compile(r"(.*[._ ])?(score|confidence|probability|proba?)", re.IGNORECASE)
_ROWS_READ = 1_000
_SAME_ANSWERS = 0.99
"""Rounding on another machine changes a few answers."""
_SAME_VALUES = 0.01
"""As a share of the labels' standard deviation."""


def names_an_answer(column: str) -> bool:
    """Returns whether a column's name says that a model filled it, as `prediction` does."""
    return bool(_ANSWER_NAME.search(column))


def shown_columns(log: Table, form: LabelForm) -> list[str]:
    """Returns the other columns that a sheet may show: those that say nothing of what a model answered."""
    taken = {name.casefold() for name in (*log.text_columns, *form.columns)}
    shown = []
    for name, column in log.sample(_ROWS_READ).frame.items():
        is_answer = names_an_answer(name) or form.is_held_by(column) or _holds_fractions(column)
        if name.casefold() not in taken and not is_answer and not _holds_a_label_inside(column):
            shown.append(name)
    return list(dict.fromkeys(shown))


def unread_label_columns(log: Table, form: LabelForm) -> list[str]:
    """Returns the columns that plainly hold labels, and whose names do not say that a model gave them."""
    names = [name for name in log.frame if name not in log.text_columns and not names_an_answer(name)]
    filled = {name: log.frame[name].dropna() for name in names}
    return [name for name, cells in filled.items() if form.is_held_by(_sample(cells))]


def sign_of_a_model(cells: pd.DataFrame, labels: list[Label | None], task: Task, *, is_named: bool) -> str | None:
    """Returns what shows that some model gave a file's labels, as the end of a sentence. None if nothing does.

    A score beside the labels is no such sign where the user has named their column.
    """
    labelled = np.flatnonzero([label is not None for label in labels])[:_ROWS_READ]
    if not len(labelled):
        return None
    for name, column in cells.iloc[labelled].items():
        if name in (*task.text_columns, *task.form.columns):
            continue
        if names_an_answer(name) and all(map(is_same, column.astype(str), (labels[row] for row in labelled))):
            return f"every label equals the column {name!r}"
        if _SCORE_NAME.fullmatch(name) and _holds_fractions(column) and not (is_named or task.target.is_continuous):
            return f"each stands beside a {name!r}, as a pipeline returns it"
    return None


def are_own_answers(labelled: dict[Texts, Label], model: Predictor, task: Task) -> bool:
    """Returns whether the labels are the very answers of this model."""
    rows = list(labelled)[:_ROWS_READ]
    outputs = model.outputs(list(zip(*rows, strict=True)))
    labels = [labelled[row] for row in rows]
    if task.target.is_continuous:
        values = task.target.encode(task.table(rows, labels))
        return bool(np.abs(values - outputs[:, 0]).mean() <= _SAME_VALUES * values.std())
    return bool(np.mean(list(map(is_same, labels, task.answers_of(outputs)))) >= _SAME_ANSWERS)


def _sample(cells: pd.Series) -> pd.Series:
    return cells.sample(min(len(cells), _ROWS_READ), random_state=0)


def _holds_fractions(column: pd.Series) -> bool:
    """Returns whether it holds numbers from 0 to 1 that are not all whole, as probabilities are."""
    numbers = pd.to_numeric(column.dropna().astype(str), errors="coerce")
    return bool(len(numbers) and numbers.between(0, 1).all() and (numbers % 1).any())


def _holds_a_label_inside(column: pd.Series) -> bool:
    """Returns whether its cells are records with a field such as `label` or `score`, as a logged response is."""
    return bool(column.astype(str).str.contains(r"""["'](?:label|score|predict\w*)["']\s*:""").any())
