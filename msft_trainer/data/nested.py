"""Gives the fields inside records columns of their own, with dotted names such as `request.text`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.header import name_key


def with_named_fields(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Returns the frame with a column for each dotted name that leads into a record or a list.

    The record is replaced by all of its fields. A number picks from a list, so `messages.-1.content` is the content of
    the last message. A record may also be written as JSON in a cell.
    """
    for name in names:
        for outer, rest in _splits(name):
            keys = list(map(name_key, frame.columns))
            if keys.count(name_key(outer)) == 1:
                frame = _opened(frame, keys.index(name_key(outer)), rest.partition(".")[0])
    return frame


def with_all_fields(frame: pd.DataFrame, kept: Iterable[str] = ()) -> pd.DataFrame:
    """Returns the frame with every column of records replaced by their fields, except for the `kept` columns."""
    kept_keys = set(map(name_key, kept))
    for position in reversed(range(frame.shape[1])):
        column = frame.iloc[:, position]
        if name_key(column.name) not in kept_keys and any(isinstance(cell, dict) for cell in column):
            frame = _spread(frame, position, column.tolist())
    return frame


def _splits(name: str) -> list[tuple[str, str]]:
    """Returns the two sides of each dot, from the first to the last."""
    return [(name[:place], name[place + 1 :]) for place, letter in enumerate(name) if letter == "."]


def _opened(frame: pd.DataFrame, position: int, step: str) -> pd.DataFrame:
    """Returns the frame with one column's records spread out, or with the item `step` of its lists in a new column."""
    cells = [_parsed(cell) for cell in frame.iloc[:, position].tolist()]
    if any(isinstance(cell, dict) for cell in cells):
        return _spread(frame, position, cells)
    name = f"{frame.columns[position]}.{step}"
    if step.removeprefix("-").isdecimal() and any(map(_is_list, cells)) and name not in frame:
        items = [_item(cell, int(step)) for cell in cells]
        return frame.assign(**{name: pd.Series(items, index=frame.index, dtype=object)})
    return frame


def _spread(frame: pd.DataFrame, position: int, cells: list[Any]) -> pd.DataFrame:
    """Returns the frame with the fields of `cells` in place of their column. A plain cell keeps the old name."""
    name = frame.columns[position]
    columns: dict[str, list[Any]] = {}
    for row, cell in enumerate(cells):
        for path, value in _leaves(name, cell):
            if path not in columns:
                columns[path] = [None] * len(cells)
            columns[path][row] = value
    fields = pd.DataFrame(columns, index=frame.index, dtype=object)

    # One file may be flat where another is nested.
    flat = [path for path in fields if path != name and list(frame.columns).count(path) == 1]
    frame = frame.assign(**{path: _filled_from(frame[path], fields.pop(path)) for path in flat})
    return pd.concat([frame.iloc[:, :position], fields, frame.iloc[:, position + 1 :]], axis=1)


def _filled_from(column: pd.Series, other: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), other)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif isinstance(value, str) or _is_list(value) or not pd.isna(value):
        yield path, value


def _parsed(cell: Any) -> Any:
    """Returns the record or the list that a cell spells in JSON, and any other cell as it is."""
    if not isinstance(cell, str):
        return cell
    if not cell.lstrip().startswith(("{", "[")):
        return cell or None
    try:
        return json.loads(cell)
    except ValueError:
        return cell


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _item(cell: Any, index: int) -> Any:
    if _is_list(cell) and -len(cell) <= index < len(cell):
        return cell[index]
    return None
