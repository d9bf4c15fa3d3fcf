"""Writes a frame in the format that its file name asks for."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.data.formats import JSON_LINES, SUFFIXES
from msft_trainer.data.output import written_whole
from msft_trainer.errors import UsageError

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_NOT_IN_XLSX = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XLSX_CELL_CHARACTERS = 32_767
_XLSX_ROWS = 1_048_575


def write_table(frame: pd.DataFrame, path: str | Path, *, for_spreadsheet: bool) -> None:
    """Write the whole file or nothing.

    With `for_spreadsheet`, a CSV or TSV text that would open as a formula gains a leading apostrophe. Otherwise, and
    in every other format, texts are exact.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"Cannot write {path}. Give a name that ends in {', '.join(SUFFIXES)}.")
    with written_whole(path) as scratch:
        if suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif suffix == ".xlsx":
            _write_workbook(frame, scratch, path)
        elif suffix in JSON_LINES:
            _write_json_lines(frame, scratch)
        else:
            _write_delimited(frame, scratch, "," if suffix == ".csv" else "\t", for_spreadsheet)


def refuse_to_overwrite(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    sources = [Path(path).expanduser() for path in inputs]
    for output in outputs:
        if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
            raise UsageError(f"Writing {output} would overwrite the input. Choose another --output_dir.")


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str, for_spreadsheet: bool) -> None:
    if for_spreadsheet:
        frame = frame.map(_defused).rename(columns=_defused)
    # Before Python 3.13 the writer leaves a lone carriage return unquoted, which would end the row.
    has_return = frame.map(lambda cell: isinstance(cell, str) and "\r" in cell).any(axis=None)
    quoting = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    frame.to_csv(path, sep=separator, index=False, lineterminator="\n", quoting=quoting)


def _defused(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    with path.open("w", encoding="utf-8", newline="\n") as file:
        for record in frame.astype(object).where(frame.notna(), None).to_dict("records"):
            file.write(json.dumps(record, ensure_ascii=False, default=plain) + "\n")


def _write_workbook(frame: pd.DataFrame, scratch: Path, path: Path) -> None:
    def unfit(cell: Any) -> bool:
        return isinstance(cell, str) and (len(cell) > _XLSX_CELL_CHARACTERS or bool(_NOT_IN_XLSX.search(cell)))

    if len(frame) > _XLSX_ROWS or frame.map(unfit).any(axis=None):
        raise UsageError(
            f"Cannot write {path}: xlsx holds at most {_XLSX_ROWS:,} rows and {_XLSX_CELL_CHARACTERS:,} characters a "
            "cell, and no control characters. Write CSV instead."
        )
    with pd.ExcelWriter(scratch, engine="openpyxl") as writer:
        frame.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in ("f", "e"):  # openpyxl takes "=1+1" for a formula and "#N/A" for an error.
                    cell.data_type = "s"
