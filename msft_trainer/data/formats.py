"""Turns CSV, TSV, JSON Lines, Parquet or xlsx files into a frame of their cells, indexed by line or row number."""

import codecs
import csv
import hashlib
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

from msft_trainer.data.files import DELIMITED, JSON_LINES, DataFile, data_files, top_folder
from msft_trainer.data.header import HEADER_SEARCH_ROWS, NumberedCells, find_header, frame_under_header
from msft_trainer.data.joining import joined
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

CLASS_NAMES = "msft_class_names"
_ESCAPED_IN_XLSX = re.compile(r"_x(00[01][0-9A-Fa-f])_")
"""How a workbook stores a control character, such as the carriage return of a Windows line break."""


class EncodingError(UsageError):
    """A file whose bytes are not in the encoding that it is read with. `problem` names the file and the line."""

    def __init__(self, problem: str, cure: str = "") -> None:
        super().__init__(f"{problem} {cure}".strip())
        self.problem = problem


def read_cells(
    path: Path, expected: Collection[str], encoding: str, encoding_errors: str, names: list[str] | None = None
) -> pd.DataFrame:
    """Returns the cells of a file, or of all the files of a folder, a glob or a zip archive.

    `expected` holds column names that tell the header from a title above it. `names` stand for a missing header.
    """
    files = data_files(path)
    if files == [DataFile(path)]:
        return _parse(files[0], files[0].read(), expected, encoding, encoding_errors, names)

    top = top_folder(path)
    frames, seen = {}, set()
    for file in files:
        content = file.read()
        # A file that was unpacked beside its original must not count twice.
        identity = (file.unpacked_name, hashlib.sha256(content).digest())
        if content and identity not in seen:
            frame = _parse(file, content, expected, encoding, encoding_errors, names)
            if not frame.empty:
                frames[Path(str(file)).relative_to(top).as_posix()] = frame
        seen.add(identity)
    return joined(frames) if frames else pd.DataFrame()


def may_hold_words(path: Path, words: Collection[str], size: int) -> bool:
    """Whether the first `size` bytes of the data have all these lowercase words. A binary format always may."""
    for file in data_files(path, quiet=True):
        if file.format not in (*DELIMITED, *JSON_LINES):
            return True
        if head := file.read(size).replace(b"\0", b"").lower():  # Without its zeros, UTF-16 reads as ASCII.
            return all(word.encode() in head for word in words)
    return False


def _parse(
    file: DataFile, content: bytes, expected: Collection[str], encoding: str, errors: str, names: list[str] | None
) -> pd.DataFrame:
    if names and file.format not in (*DELIMITED, ".xlsx"):
        raise UsageError(f"{file} names its own columns. Leave out --column_names.")
    if names:
        names = [part for name in names for part in name.split(",")]
    if file.format == ".parquet":
        return _read_parquet(file, content)
    if file.format == ".xlsx":
        return _read_workbook(file, content, expected, names)
    text = _decode(file, content, encoding, errors)
    if re.match(r"__label__\S+ ", text):
        raise UsageError(f"{file} has fastText's __label__ lines. Save it as a CSV with the columns text and label.")
    if file.format in JSON_LINES:
        return _read_json(file, text)
    return _read_delimited(file, text, expected, names)


def _decode(file: DataFile, raw: bytes, encoding: str, errors: str) -> str:
    if raw.startswith(codecs.BOM_UTF8):  # The file states its own encoding, as Excel's "CSV UTF-8" does.
        encoding = "utf-8"
    try:
        _check_not_garbled(file, raw, encoding)
        content = raw.decode(encoding, errors).removeprefix("\ufeff")
    except LookupError as error:
        raise UsageError(f"Cannot read {file}: {error}. Check --encoding and --encoding_errors.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EncodingError(
            f"{file} is not valid {encoding} at line {line}.",
            "Save it as UTF-8 or xlsx, name its encoding with --encoding (such as cp1252 or utf-16), or pass "
            "--encoding_errors replace to read past the broken bytes.",
        ) from error
    if "\0" in content[:4]:
        raise EncodingError(f"{file} is not {encoding} text.", "Name its encoding with --encoding (such as utf-16-le).")
    # Where the file's own lines end in CR or CRLF, so do the line breaks inside its texts.
    if re.match(r"[^\r\n]*\r", content):
        return re.sub(r"\r\n?", "\n", content)
    return content


def _check_not_garbled(file: DataFile, raw: bytes, encoding: str) -> None:
    """One --encoding serves all files of a command, and cp1252 would read the UTF-8 ones among them without a fault."""
    if codecs.lookup(encoding).name.startswith("utf") or raw.isascii():
        return
    try:
        raw.decode("utf-8")
    except UnicodeDecodeError:
        return
    raise EncodingError(
        f"{file} is UTF-8, which {encoding} would garble.",
        "Save any other files as UTF-8 too, and leave out --encoding.",
    )


def _read_delimited(file: DataFile, content: str, expected: Collection[str], names: list[str] | None) -> pd.DataFrame:
    # The csv module, unlike pandas' parser, gives line numbers and refuses a stray quote that would swallow rows.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content), 2**31 - 1)))
    separator = _separator(content, expected, usual="," if file.format == ".csv" else "\t")
    try:
        if separator == "\t":
            rows = _split_tabs(content, expected)
        else:
            is_spaced = not names and _has_spaced_header(content, separator, expected)
            rows = list(_split(content, separator, strict=True, skipinitialspace=is_spaced))
    except csv.Error as error:
        raise UsageError(
            f'{file} has a stray or unclosed quote in the row that starts at {error}. Wrap that text in "quotes", '
            'and write each quote inside it as "".'
        ) from error
    return frame_under_header(rows, expected, str(file), unit="line", given=names)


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
        header = find_header(_first_rows(content, separator), expected)
        return header.expected_names, header.position == 0 and header.width > 1

    return max([usual, ",", ";", "\t", "|"], key=fit)


def _first_rows(content: str, separator: str) -> NumberedCells:
    return list(islice(_split(content[:1_000_000], separator), HEADER_SEARCH_ROWS))


def _has_spaced_header(content: str, separator: str, expected: Collection[str]) -> bool:
    """Whether a space follows each separator of the header, as in `label, text`. It is then no part of any cell."""
    rows = _first_rows(content, separator)
    if not rows:
        return False
    _, names = rows[find_header(rows, expected).position]
    return len(names) > 1 and all(name.startswith(" ") for name in names[1:])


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


def _read_json(file: DataFile, content: str) -> pd.DataFrame:
    is_array = content.lstrip().startswith("[")
    records = {}
    for line, piece in enumerate([content] if is_array else content.split("\n"), start=1):
        try:
            if piece.strip():
                records[line] = json.loads(piece)
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{file} is not valid JSON at line {line + error.lineno - 1}: {error.msg}. "
                "Give one object per line, or one array of objects."
            ) from error
    if is_array:
        records = dict(enumerate(records[1], start=1))
    unit = "row" if is_array else "line"
    for number, record in records.items():
        if not isinstance(record, dict):
            raise UsageError(f'{file}, {unit} {number}: expected an object such as {{"text": "...", "label": 1}}.')
    return pd.DataFrame(list(records.values()), index=pd.Index(list(records), name=unit), dtype=object)


def _read_parquet(file: DataFile, content: bytes) -> pd.DataFrame:
    try:
        stored = json.loads((parquet.read_schema(io.BytesIO(content)).metadata or {}).get(b"huggingface", "{}"))
        # Arrow's own types keep whole numbers exact beside a gap.
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="pyarrow")
        if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
            frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
        return numbered(with_class_names(frame, stored.get("info", {}).get("features", {})))
    except (ValueError, OSError) as error:
        raise UsageError(f"{file} cannot be read as Parquet: {error}") from error


def _read_workbook(file: DataFile, content: bytes, expected: Collection[str], names: list[str] | None) -> pd.DataFrame:
    try:
        book = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError, ParseError, ValueError) as error:
        raise UsageError(f"{file} cannot be read as an xlsx workbook ({error}). Save it again as .xlsx.") from error
    sheets = {name: _numbered_cells(sheet) for name, sheet in book.items() if len(sheet)}
    if not sheets:
        return pd.DataFrame()
    headers = {name: find_header(rows, expected) for name, rows in sheets.items()}
    chosen = max(sheets, key=lambda name: (headers[name].expected_names, headers[name].width > 1))
    if others := [repr(name) for name in sheets if name != chosen]:
        logger.warning("%s: read the sheet %r only, not %s.", file, chosen, ", ".join(others))
    return frame_under_header(sheets[chosen], expected, str(file), unit="row", given=names)


def _numbered_cells(sheet: pd.DataFrame) -> NumberedCells:
    rows = [[_unescaped(cell) for cell in row] for row in sheet.to_numpy().tolist()]
    return list(enumerate(rows, start=1))


def _unescaped(cell: Any) -> Any:
    if isinstance(cell, str):
        return _ESCAPED_IN_XLSX.sub(lambda escape: chr(int(escape[1], 16)), cell)
    return cell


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
