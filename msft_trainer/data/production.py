"""Reads rows from where the model is used, which may have labels in all rows, in some or in none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.columns import find_column, has_columns
from msft_trainer.data.formats import EncodingError
from msft_trainer.data.label_lists import LabelLists
from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.options import MULTI_LABEL, PROBLEM_TYPES, ProductionOptions, TargetOptions
from msft_trainer.data.table import Table, as_table, read_rows
from msft_trainer.errors import UsageError

Label = str | list[str]
"""A class or a number as text, or the several labels of a row."""
CANNOT_TELL = "?"
"""In a label cell, this says that the person who labels could not tell."""
SOURCE = "The production data"


@dataclass
class LabelForm:
    """The labels that a file may hold, and the columns in which the training file has them."""

    columns: list[str]
    problem_type: str
    names: list[str]
    delimiter: str | None = None

    def read(self, cells: pd.DataFrame, source: str) -> list[Label | None]:
        """Returns each row's label under the training rows' spelling. `cells` has the label columns alone."""
        is_unsure = cells.map(lambda cell: isinstance(cell, str) and cell.strip() == CANNOT_TELL).any(axis=1)
        is_empty = cells.map(_is_blank).all(axis=1)
        filled = np.flatnonzero(~(is_unsure | is_empty))
        labels: list[Label | None] = [CANNOT_TELL if unsure else None for unsure in is_unsure]
        if not len(filled):
            return labels

        known = LabelSet(self.names)
        for row, label in zip(filled, self._parsed(cells.iloc[filled], source), strict=True):
            place = f"{source}, {cells.index.name or 'row'} {cells.index[row]}"
            if isinstance(label, list):
                labels[row] = [self._spelt(name, known, place) for name in label if name != "[]"]
            elif label is not None:
                labels[row] = self._spelt(label, known, place)
        return labels

    def is_held_by(self, column: pd.Series) -> bool:
        """Returns whether a column plainly holds these labels: nothing but them, and at least two."""
        if self.problem_type == "regression" or not column.map(pd.api.types.is_scalar).all():
            return False
        known = LabelSet(self.names)
        values = {str(cell).strip() for cell in column.dropna().unique()} - {"", CANNOT_TELL}
        return len(values) > 1 and all(known.find(value) is not None for value in values)

    def _parsed(self, cells: pd.DataFrame, source: str) -> list[Label | None]:
        """Reads the labels as those of a training file are read."""
        options = TargetOptions(["msft_text"], label_delimiter=self.delimiter, problem_type=self.problem_type)
        if len(self.columns) > 1:
            options.label_column_names = self.columns
        else:
            options.label_column_name = self.columns[0]
        frame = cells.set_axis(self.columns, axis=1).assign(msft_text="text")
        return labels_of(as_table(frame, options, source=source, for_prediction=True, quiet=True))

    def _spelt(self, label: str, known: LabelSet, place: str) -> str:
        if self.problem_type == "regression":
            if isinstance(label_key(label), str):
                raise UsageError(f"{place}: the label {label!r:.80} is not a number. Correct it, or leave it empty.")
            return label
        if (number := known.find(label)) is not None:
            return self.names[number]
        cure = "Correct it, or leave the cell empty. If it is a new label, name it in --new_labels of `msft fix`."
        if "\ufffd" in label:
            cure = "The file is not UTF-8. Save it as CSV UTF-8 or as xlsx."
        raise UsageError(f"{place}: the label {label!r:.80} is not one of {some(self.names)}. {cure}")


def read_log(rows: Any, text_columns: Sequence[str], options: TargetOptions) -> Table:
    """Returns the rows that have a text, with every column as it was read, and no labels.

    The texts are in the columns that `options` names for production, or else in `text_columns`, or else in the only
    ones that look like texts. The frame keeps the line numbers.
    """
    if isinstance(rows, list | pd.Series):
        rows = pd.DataFrame({next(iter(text_columns), "text"): list(rows)})
    table = _decoded(rows, text_columns, options)
    if text_columns and len(table.text_columns) != len(text_columns):
        raise UsageError(
            f"{table.source} needs {len(text_columns)} text columns, like {list(text_columns)}. "
            "Name them with --production_text_column_names."
        )
    assert table.cells is not None
    frame = table.frame.set_axis(table.cells.index)
    if table.label_column is not None and table.label_column in table.cells:
        frame[table.label_column] = table.cells[table.label_column]
    has_text = np.all([[bool(text.strip()) for text in column] for column in table.texts], axis=0)
    if not has_text.any():
        raise UsageError(f"No row of {table.source} has a text in {' and '.join(table.text_columns)}.")
    if not has_text.all():
        frame = frame[has_text]
    return Table(frame, table.text_columns, None, table.source)


def label_columns_of(log: Table, form: LabelForm, options: TargetOptions) -> list[str]:
    """Returns the columns of a log that hold labels. Others, such as a model's guess, must not pass for them."""
    if named := getattr(options, "production_label_column_name", None):
        if len(form.columns) > 1:
            raise UsageError(f"The labels are in the columns {form.columns}. Leave out --production_label_column_name.")
        return [find_column(log.frame, named, log.source)]
    if not has_columns(log.frame, form.columns):
        return []
    return [find_column(log.frame, name, log.source) for name in form.columns]


def read_production(rows: Any, train: Table, options: TargetOptions, problem_type: str, labels: list[str]) -> Table:
    """Returns a log with whatever labels it has, in the form of the training rows."""
    log = read_log(rows, train.text_columns, options)
    form = LabelForm(train.label_columns, problem_type, labels, train.label_delimiter)
    columns = label_columns_of(log, form, options)
    found = form.read(log.frame[columns], log.source) if columns else []
    log = replace(log, frame=log.frame.reset_index(drop=True))
    if not found:
        return log
    return with_labels(log, [None if label == CANNOT_TELL else label for label in found], form)


def with_labels(table: Table, labels: Sequence[Label | None], form: LabelForm) -> Table:
    """Returns the rows with these labels."""
    table = replace(table, frame=table.frame.copy(deep=False))
    if len(form.columns) == 1:
        table.label_column = form.columns[0]
        table.frame[table.label_column] = pd.Series(labels, index=table.frame.index, dtype=object)
    if form.problem_type == MULTI_LABEL:
        lists = [None if label is None else list(label) for label in labels]
        table.label_lists = LabelLists(lists, form.names, form.delimiter)
    return table


def labels_of(table: Table) -> list[Label | None]:
    """Returns each row's label, or None where it has none."""
    if table.label_lists is not None:
        return list(table.label_lists.rows)
    if table.label_column is None:
        return [None] * len(table.frame)
    return table.frame[table.label_column].tolist()


def _decoded(rows: Any, text_columns: Sequence[str], options: TargetOptions) -> Table:
    """Reads a file as UTF-8 if it is that, and otherwise in the encoding of the user's other files."""
    own = options if isinstance(options, ProductionOptions) else ProductionOptions()
    saved = TargetOptions(list(text_columns), own.production_label_column_name)

    def read(encoding: str, errors: str) -> Table:
        reading = TargetOptions(own.production_text_column_names, None, encoding, errors, problem_type=PROBLEM_TYPES[0])
        return read_rows(rows, reading, source=SOURCE, for_prediction=True, saved=saved, quiet=True)

    try:
        try:
            return read(own.production_encoding or "utf-8", "strict")
        except EncodingError:
            return read(own.production_encoding or options.encoding, options.encoding_errors)
    except EncodingError as error:
        cure = "Save it as UTF-8, or name its encoding with --production_encoding, such as cp1252 or utf-16."
        raise UsageError(f"{error.problem} {cure}") from error
    except UsageError as error:
        if not isinstance(rows, str | PathLike | pd.DataFrame) or "--text_column_names" not in str(error):
            raise
        raise UsageError(str(error).replace("--text_column_names", "--production_text_column_names")) from error


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return pd.api.types.is_scalar(cell) and bool(pd.isna(cell))
