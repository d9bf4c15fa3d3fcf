"""Finds the header in a grid of cells, below any title, and builds the frame under it."""

import logging
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd

from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 30
HAS_HEADER = "msft_has_header"
"""Marks a frame whose names came from one of its rows."""

NumberedCells = list[tuple[int, list[Any]]]
"""Each row's line number and cells."""


class Header(NamedTuple):
    position: int
    width: int
    expected_names: int


def name_key(name: object) -> str:
    """Column names match whatever their case and spacing."""
    return "_".join(str(name).casefold().split())


def find_header(rows: NumberedCells, expected: Collection[str]) -> Header:
    """The row with the most expected names or, where none has any, the first that is as full as the rows below."""
    keys = {name_key(name) for name in expected}
    filled = [[name_key(cell) for cell in cells if str(cell).strip()] for _, cells in rows[:HEADER_SEARCH_ROWS]]
    headers = [Header(position, len(names), len(keys.intersection(names))) for position, names in enumerate(filled)]
    widths = sorted(header.width for header in headers if header.width)
    if not widths:
        return Header(0, 0, 0)
    first_full = next(header for header in headers if header.width >= min(2, widths[len(widths) // 2]))
    best = max(headers, key=lambda header: header.expected_names)
    # One such name alone may be a value, such as the class "text". A header is near the top and does not recur.
    recurs = any(keys.intersection(names) for names in filled[best.position + 1 :])
    is_value = best.expected_names == 1 and best.position > first_full.position and (recurs or best.position > 5)
    return best if best.expected_names and not is_value and (best.width > 1 or best.position == 0) else first_full


def frame_under_header(
    rows: NumberedCells, expected: Collection[str], source: str, unit: str, given: list[str] | None = None
) -> pd.DataFrame:
    """`given` are the names for rows that have no header."""
    if given and (first := next((cells for _, cells in rows if _is_filled(cells)), None)):
        if len(first) < len(given):
            raise UsageError(
                f"{source} has {len(first)} columns, and --column_names has {len(given)} names. Give one each."
            )
        rows = [(0, given), *rows]
    header = Header(0, len(given), 0) if given and rows else find_header(rows, expected)
    if not header.width:
        return pd.DataFrame()
    header_number, names = rows[header.position]
    if any(_is_filled(cells) for _, cells in rows[: header.position]):
        logger.warning("%s: took %s %d as the header, and what is above it as a title.", source, unit, header_number)
    below = rows[header.position + 1 :]
    while below and not _is_filled(below[-1][1]):
        below.pop()
    body = {}
    for number, cells in below:
        if _is_filled(cells[len(names) :]):
            raise UsageError(
                f"{source}, {unit} {number}: {len(cells)} cells under a header of {len(names)}. "
                'Wrap any text that holds the separator in "quotes".'
            )
        if cells == names and len(names) > 1:
            logger.warning("%s: skipped a repeat of the header at %s %d.", source, unit, number)
        # In a file of one column, an empty row is a missing text.
        elif _is_filled(cells) or len(names) == 1:
            body[number] = cells[: len(names)] + [""] * (len(names) - len(cells))
    frame = pd.DataFrame(list(body.values()), index=pd.Index(list(body), name=unit), columns=names, dtype=object)
    frame.attrs[HAS_HEADER] = not given
    return frame


def _is_filled(cells: list[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)
