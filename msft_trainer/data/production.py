"""Reads rows from where the model is used. They have the training rows' columns, and labels in all, some or none."""

from codecs import BOM_UTF8
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.columns import has_columns
from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table, TargetOptions, read_rows
from msft_trainer.errors import UsageError


def read_production(rows: Any, train: Table, options: TargetOptions, problem_type: str, labels: list[str]) -> Table:
    """Its `cells` are the user's own, by line or row number."""
    own = TargetOptions(train.text_columns, label_column_names=train.label_columns)
    alike = TargetOptions(label_delimiter=train.label_delimiter, problem_type=problem_type)
    if isinstance(rows, list | pd.Series):
        rows = pd.DataFrame({train.text_columns[0]: list(rows)})
    elif isinstance(rows, str | PathLike) and not _is_marked_as_utf_8(Path(rows).expanduser()):
        alike.encoding, alike.encoding_errors = options.encoding, options.encoding_errors
    table = read_rows(rows, alike, source="The production data", for_prediction=True, saved=own, quiet=True)
    if len(table.text_columns) != len(train.text_columns):
        raise UsageError(f"{table.source} needs the training rows' text columns, {train.text_columns}. Rename its own.")
    # A log's other columns, such as the model's own guess, must not pass for labels.
    if not has_columns(table.frame, train.label_columns):
        table = replace(table, label_column=None, label_lists=None)
    if table.label_lists is not None:
        # In a training file an empty cell can mean that no label applies. Here it is a row that nobody has labelled.
        is_empty = table.frame[table.label_columns].isna().all(axis=1)
        listed = zip(table.label_lists.rows, is_empty, strict=True)
        table.label_lists.rows = [None if empty else [] if row == ["[]"] else row for row, empty in listed]
    assert table.cells is not None
    has_text = np.flatnonzero([all(map(str.strip, row)) for row in zip(*table.texts, strict=True)])
    if not len(has_text):
        raise UsageError(f"No row of {table.source} has a text in {' and '.join(table.text_columns)}.")
    table = replace(table.take(has_text), cells=table.cells.iloc[has_text])
    _check_spelling(table, labels, is_value=problem_type == "regression")
    return table


def _is_marked_as_utf_8(path: Path) -> bool:
    """As a sheet to label is, whatever the encoding of the user's own files."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(BOM_UTF8)) == BOM_UTF8


def _check_spelling(table: Table, labels: list[str], *, is_value: bool) -> None:
    assert table.cells is not None
    known = LabelSet(labels)
    for row in np.flatnonzero(table.is_labelled):
        cell = table.label_lists.rows[row] if table.label_lists else [table.frame.at[row, table.label_column]]
        for label in map(str, cell or []):
            if isinstance(label_key(label), str) if is_value else known.find(label) is None:
                raise UsageError(
                    f"{table.source}, {table.cells.index.name} {table.cells.index[row]}: the label {label!r:.80} is "
                    f"not {'a number' if is_value else f'one of {some(labels)}'}. Correct it, or leave the cell empty."
                )
