"""Writes a frame in the format that its file name asks for."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from pyarrow import parquet

from msft_trainer.data.files import JSON_LINES, SUFFIXES
from msft_trainer.data.formulas import with_apostrophe
from msft_trainer.data.output import written_whole
from msft_trainer.errors import UsageError

_NOT_IN_XLSX = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XLSX_CELL_CHARACTERS = 32_767
_XLSX_ROWS = 1_048_575
_XLSX_DIGITS = 15
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_CHUNK_ROWS = 10_000


def write_table(frame: pd.DataFrame, path: str | Path, *, for_spreadsheet: bool) -> None:
    """Write the whole file or nothing.

    With `for_spreadsheet`, a CSV or TSV text that would open as a formula gains a leading apostrophe. Otherwise, and
    in every other format, texts are exact. A value for which the format has no exact type is written as text.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    check_fits(frame, path)
    with written_whole(path) as scratch:
        if suffix == ".parquet":
            columns = {str(name): _arrow_column(column) for name, column in frame.items()}
            parquet.write_table(pa.table(columns), scratch)
        elif suffix == ".xlsx":
            _write_workbook(frame, scratch)
        elif suffix in JSON_LINES:
            _write_json_lines(frame, scratch)
        else:
            _write_delimited(frame, scratch, "," if suffix == ".csv" else "\t", for_spreadsheet)


def check_fits(frame: pd.DataFrame, path: Path) -> None:
    """Refuses what the format cannot hold."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"Cannot write {path}. Give a name that ends in {', '.join(SUFFIXES)}.")
    if suffix in (".parquet", *JSON_LINES) and len(twice := frame.columns[frame.columns.duplicated()]):
        raise UsageError(f"Cannot write {path}: two columns are called {twice[0]!r}. Rename one, or write CSV.")
    is_workbook = suffix == ".xlsx"
    for number, cells in zip([None, *frame.index], chain([frame.columns], _rows(frame)), strict=True):
        for text in (cell for cell in map(_flat, cells) if isinstance(cell, str)):
            if _HALF_A_CHARACTER.search(text):
                where = "The header" if number is None else f"{(frame.index.name or 'row').title()} {number}"
                raise UsageError(
                    f"Cannot write {path}. {where} holds half of a character, as in {text!a:.60}. Mend it."
                )
            if is_workbook and (
                len(frame) > _XLSX_ROWS or len(text) > _XLSX_CELL_CHARACTERS or _NOT_IN_XLSX.search(text)
            ):
                raise UsageError(
                    f"Cannot write {path}: xlsx holds at most {_XLSX_ROWS:,} rows and {_XLSX_CELL_CHARACTERS:,} "
                    "characters a cell, and no control characters. Write CSV instead."
                )


def _rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Python's own values, with None in the gaps. pandas would turn whole numbers beside a gap into floats."""
    for start in range(0, len(frame), _CHUNK_ROWS):
        columns = [_values(column) for _, column in frame.iloc[start : start + _CHUNK_ROWS].items()]
        yield from map(list, zip(*columns, strict=True))


def _values(column: pd.Series) -> list[Any]:
    return [None if missing else cell for cell, missing in zip(column.tolist(), column.isna(), strict=True)]


def _as_json(value: Any) -> str:
    return json.dumps(
        value, ensure_ascii=False, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)
    )


def _flat(cell: Any) -> Any:
    return cell if cell is None or isinstance(cell, str) or pd.api.types.is_scalar(cell) else _as_json(cell)


def _arrow_column(column: pd.Series) -> pa.Array:
    if column.dtype != object:
        return pa.array(column)
    values = _values(column)
    if any(not isinstance(cell, str | None) for cell in values):
        values = [None if isinstance(cell, str) and not cell else cell for cell in values]  # A spreadsheet's gaps.
    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(values)
        # Arrow makes one type of several, which can round numbers or add keys.
        if not pa.types.is_nested(array.type) or array.to_pylist() == json.loads(_as_json(values)):
            return array
    return pa.array([None if cell is None else str(_flat(cell)) for cell in values])


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str, for_spreadsheet: bool) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        # Before Python 3.13 the writer leaves a lone carriage return unquoted, which would end the row.
        plain, quoting = (
            csv.writer(file, delimiter=separator, lineterminator="\n", quoting=how)
            for how in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        )
        for row in chain([frame.columns], _rows(frame)):
            cells = [with_apostrophe(_flat(cell)) if for_spreadsheet else _flat(cell) for cell in row]
            (quoting if any(isinstance(cell, str) and "\r" in cell for cell in cells) else plain).writerow(cells)


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_as_json(dict(zip(map(str, frame.columns), row, strict=True))) + "\n" for row in _rows(frame))


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: Any) -> Cell:
        is_too_long = isinstance(value, int | Decimal) and len(str(abs(value))) > _XLSX_DIGITS
        has_type = isinstance(value, int | float | Decimal | date | time | timedelta | None) and value not in (
            inf,
            -inf,
        )
        is_text = is_too_long or not has_type or getattr(value, "tzinfo", None) is not None
        cell = WriteOnlyCell(sheet, str(value) if is_text else value)
        cell.data_type = "s" if is_text else cell.data_type  # openpyxl takes "=1+1" for a formula.
        return cell

    for row in chain([frame.columns], _rows(frame)):
        sheet.append([as_cell(_flat(value)) for value in row])
    book.save(path)
