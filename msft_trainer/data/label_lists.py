"""Several labels per row, held as a list, as a delimited cell, or as one 0/1 column per label."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.label_names import label_key
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

_DELIMITERS = ",;|#"
_WRITTEN_LIST = re.compile(r"\[.*\]", re.DOTALL)
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_HALVES_AND_QUARTERS = re.compile(r"[^,]*(,(0+|50?|25|75))?")
_MARKS: dict[object, bool] = dict.fromkeys([1, "true", "yes", "x"], True) | dict.fromkeys([0, "false", "no"], False)


@dataclass
class LabelLists:
    rows: list[list[str] | None]
    """None for a row that nobody labelled, and an empty list for one to which no label applies."""
    names: list[str] | None = None
    """Every label in order, where the file has a place for each."""
    delimiter: str | None = None


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | np.ndarray) or _WRITTEN_LIST.fullmatch(str(cell)) is not None


def from_cells(column: pd.Series, delimiter: str | None, source: str, *, required: bool) -> LabelLists | None:
    """None if each cell holds one label, unless lists are `required`."""
    cells = column.tolist()
    filled = [cell for cell in cells if cell is not None]
    # "[deleted]" may well be a class, so a written list must show that it is one.
    is_plainly_list = (not isinstance(cell, str) or re.search(r"""[,'"]|\d \d|\[\]""", cell) for cell in filled)
    if filled and all(map(is_list, filled)) and (required or any(is_plainly_list)):
        rows = [None if cell is None else _items(cell) for cell in cells]
        return _from_vectors(rows) or LabelLists(rows)
    if listed := next((str(cell) for cell in filled if not isinstance(cell, str)), None):
        raise UsageError(
            f"The column {column.name!r} of {source} holds {listed:.60} among its labels. "
            "Give every row a list of labels, or every row one label."
        )
    delimiter = delimiter or _find_delimiter(filled, f"The column {column.name!r} of {source}", required)
    if delimiter is None and not required:
        return None
    if filled and len(filled) < len(cells):
        logger.info("%s: no label applies to the %d rows whose label cell is empty.", source, len(cells) - len(filled))
    return LabelLists([_parts(cell or "", delimiter) if filled else None for cell in cells], delimiter=delimiter)


def from_columns(frame: pd.DataFrame, source: str) -> LabelLists:
    """A blank cell is a 0 in a column that marks only the ones. Elsewhere it leaves its row unlabelled."""
    marks = []
    for name, column in frame.items():
        meanings = {cell: _MARKS.get(label_key(str(cell))) for cell in set(map(str, column.dropna()))}
        if unknown := [cell for cell, meaning in meanings.items() if meaning is None]:
            raise UsageError(
                f"The label column {name!r} of {source} holds {min(unknown)!r:.60}. With one column per label, each "
                "cell must be 0 or 1."
            )
        blank = None if False in meanings.values() or frame.isna().all(axis=None) else False
        marks.append([blank if cell is None else meanings[str(cell)] for cell in column])
    names = list(map(str, frame.columns))
    return LabelLists([None if None in row else _marked(names, row) for row in zip(*marks, strict=True)], names)


def _marked(names: list[str], marks: Sequence[object]) -> list[str]:
    return [name for name, mark in zip(names, marks, strict=True) if mark]


def _items(cell: Any) -> list[str]:
    if not isinstance(cell, str):
        return [str(item).strip() for item in cell]
    if quoted := _QUOTED.findall(cell):
        return [(double or single).strip() for double, single in quoted]
    # numpy prints numbers without commas.
    return _parts(cell[1:-1], " " if re.fullmatch(r"[\d.\s]*", cell[1:-1]) else ",")


def _parts(cell: str, delimiter: str | None) -> list[str]:
    return [part.strip() for part in (cell.split(delimiter) if delimiter else [cell]) if part.strip()]


def _from_vectors(rows: list[list[str] | None]) -> LabelLists | None:
    """Lists such as [0, 1, 1], which hold a mark for every label and not the labels' names."""
    vectors = {tuple(row): [_MARKS.get(label_key(item)) for item in row] for row in rows if row is not None}
    width, *other_widths = {len(row) for row in vectors}
    if other_widths or width < 2 or (width == 2 and len(vectors) == 1) or any(None in v for v in vectors.values()):
        return None
    names = [str(number) for number in range(width)]
    return LabelLists([None if row is None else _marked(names, vectors[tuple(row)]) for row in rows], names)


def _find_delimiter(cells: list[str], column: str, required: bool) -> str | None:
    """A delimiter counts if most of what it separates also stands alone. "Food, drink" is one class."""
    counts = Counter(cells)
    alone = {label_key(cell) for cell in counts}
    for delimiter in _DELIMITERS:
        parts = [
            (label_key(part), n) for cell, n in counts.items() if delimiter in cell for part in _parts(cell, delimiter)
        ]
        # A # that joins nothing is part of a name, such as C#.
        if not parts or (delimiter == "#" and len(parts) == sum(delimiter in cell for cell in counts)):
            continue
        if required:
            return delimiter
        if 2 * sum(n for part, n in parts if part in alone) <= sum(n for _, n in parts):
            continue
        if all(isinstance(key, Decimal) for key in alone):
            if all(map(_HALVES_AND_QUARTERS.fullmatch, counts)):
                return None
            raise UsageError(
                f"{column} holds {next(cell for cell in counts if ',' in cell)!r}, which may be a number or two "
                "labels. Pass --label_delimiter , for labels, or a --problem_type for numbers."
            )
        logger.info(
            "%s holds several labels a row, separated by %r. If each whole cell is one class, pass "
            "--problem_type single_label_classification.",
            column,
            delimiter,
        )
        return delimiter
    return None
