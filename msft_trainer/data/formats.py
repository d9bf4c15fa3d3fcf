"""Turns a CSV, TSV, JSON Lines, Parquet or xlsx file into a frame of its cells, indexed by line or row number."""

import csv
import io
import json
import logging
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
from pyarrow import parquet

from msft_trainer.data.header import HEADER_SEARCH_ROWS, NumberedCells, find_header, frame_under_header
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

DELIMITED = (".csv", ".tsv", ".txt")
JSON_LINES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (*DELIMITED, *JSON_LINES, ".parquet", ".xlsx")
CLASS_NAMES = "msft_class_names"


def read_cells(
    path: Path, expected: Collection[str], encoding: str, encoding_errors: str, names: list[str] | None = None
) -> pd.DataFrame:
    """`expected` holds column names that tell the header from a title above it. `names` stand for a missing one."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    if path.is_dir() or suffix not in SUFFIXES:
        raise UsageError(f"{path} is not a file of a known format. Give one that ends in {', '.join(SUFFIXES)}.")
    if names and suffix not in (*DELIMITED, ".xlsx"):
        raise UsageError(f"{path} names its own columns. Leave out --column_names.")
    names = names and [part for name in names for part in name.split(",")]
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix == ".xlsx":
        return _read_workbook(path, expected, names)
    content = _decode(path, encoding, encoding_errors)
    if re.match(r"__label__\S+ ", content):
        raise UsageError(f"{path} has fastText's __label__ lines. Save it as a CSV with the columns text and label.")
    return _read_json(path, content) if suffix in JSON_LINES else _read_delimited(path, content, expected, names)


def _decode(path: Path, encoding: str, errors: str) -> str:
    try:
        content = path.read_bytes().decode(encoding, errors).removeprefix("\ufeff")
    except LookupError as error:
        raise UsageError(f"Cannot read {path}: {error}. Check --encoding and --encoding_errors.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path} is not valid {encoding} at line {line}. Name its encoding with --encoding (such as cp1252 or "
            "utf-16), or pass --encoding_errors replace to read past the broken bytes."
        ) from error
    if "\0" in content[:4]:
        raise UsageError(f"{path} is not {encoding} text. Name its encoding with --encoding (such as utf-16-le).")
    # Where the file's own lines end in CR or CRLF, so do the line breaks inside its texts.
    return re.sub(r"\r\n?", "\n", content) if re.match(r"[^\r\n]*\r", content) else content


def _read_delimited(path: Path, content: str, expected: Collection[str], names: list[str] | None) -> pd.DataFrame:
    # The csv module, unlike pandas' parser, gives line numbers and refuses a stray quote that would swallow rows.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content), 2**31 - 1)))
    separator = _separator(content, expected, usual="," if path.suffix.lower() == ".csv" else "\t")
    try:
        rows = _split_tabs(content, expected) if separator == "\t" else list(_split(content, separator, strict=True))
    except csv.Error as error:
        raise UsageError(
            f'{path} has a stray or unclosed quote in the row that starts at {error}. Wrap that text in "quotes", '
            'and write each quote inside it as "".'
        ) from error
    return frame_under_header(rows, expected, str(path), unit="line", given=names)


def _split(content: str, separator: str, **dialect: Any) -> Iterator[tuple[int, list[Any]]]:
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=separator, **dialect)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}") from error


def _separator(content: str, expected: Collection[str], usual: str) -> str:
    """The separator that gives the most convincing header."""

    def fit(separator: str) -> tuple[int, bool]:
        header = find_header(list(islice(_split(content[:1_000_000], separator), HEADER_SEARCH_ROWS)), expected)
        return header.expected_names, header.position == 0 and header.width > 1

    return max([usual, ",", ";", "\t", "|"], key=fit)


def _split_tabs(content: str, expected: Collection[str]) -> NumberedCells:
    """Spreadsheets quote their tab-separated texts; most published data sets, such as HANS and PAWS, do not."""
    literal = list(_split(content, "\t", quoting=csv.QUOTE_NONE))
    widths = {len(cells) for _, cells in literal[find_header(literal, expected).position :] if cells}
    each_line_is_a_row = len(widths) == 1 and widths != {1}
    try:
        quoted = list(_split(content, "\t", strict=True))
    except csv.Error:
        if len(widths) == 1:
            return literal
        raise
    same_shape = [len(cells) for _, cells in quoted] == [len(cells) for _, cells in literal]
    return literal if each_line_is_a_row and not same_shape else quoted


def _read_json(path: Path, content: str) -> pd.DataFrame:
    is_array = content.lstrip().startswith("[")
    records = {}
    for line, piece in enumerate([content] if is_array else content.split("\n"), start=1):
        try:
            if piece.strip():
                records[line] = json.loads(piece)
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{path} is not valid JSON at line {line + error.lineno - 1}: {error.msg}. "
                "Give one object per line, or one array of objects."
            ) from error
    if is_array:
        records = dict(enumerate(records[1], start=1))
    unit = "row" if is_array else "line"
    for number, record in records.items():
        if not isinstance(record, dict):
            raise UsageError(f'{path}, {unit} {number}: expected an object such as {{"text": "...", "label": 1}}.')
    return pd.DataFrame(list(records.values()), index=pd.Index(list(records), name=unit), dtype=object)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        stored = json.loads((parquet.read_schema(path).metadata or {}).get(b"huggingface", "{}"))
        # Arrow's own types keep whole numbers exact beside a gap.
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
        if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
            frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
        return numbered(with_class_names(frame, stored.get("info", {}).get("features", {})))
    except (ValueError, OSError) as error:
        raise UsageError(f"{path} cannot be read as Parquet: {error}") from error


def _read_workbook(path: Path, expected: Collection[str], names: list[str] | None) -> pd.DataFrame:
    try:
        book = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (BadZipFile, KeyError, ParseError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as an xlsx workbook ({error}). Save it again as .xlsx.") from error
    sheets = {name: list(enumerate(sheet.to_numpy().tolist(), start=1)) for name, sheet in book.items() if len(sheet)}
    if not sheets:
        return pd.DataFrame()
    headers = {name: find_header(rows, expected) for name, rows in sheets.items()}
    chosen = max(sheets, key=lambda name: (headers[name].expected_names, headers[name].width > 1))
    if others := [repr(name) for name in sheets if name != chosen]:
        logger.warning("%s: read the sheet %r only, not %s.", path, chosen, ", ".join(others))
    return frame_under_header(sheets[chosen], expected, str(path), unit="row", given=names)


def with_class_names(frame: pd.DataFrame, features: dict[str, Any]) -> pd.DataFrame:
    """Spells out each `ClassLabel`, or list of them, that `datasets` describes. -1 there means no label."""
    found = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if column in frame and isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            found[column] = inner["names"]
            name_of = dict(enumerate(inner["names"])).get
            spelt = name_of if inner is feature else lambda ids, name_of=name_of: list(filter(None, map(name_of, ids)))
            frame[column] = frame[column].astype(object).map(spelt, na_action="ignore")
    frame.attrs[CLASS_NAMES] = found
    return frame


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
