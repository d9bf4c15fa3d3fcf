"""Takes labels out of the records and lists in which annotation tools export them."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

_STRUCTURE = re.compile(r"""\s*(\[\s*)?\{.*:.*\}(\s*\])?\s*|\s*\[\s*\[.*\]\s*\]\s*""", re.DOTALL)
_ONE_QUOTED = re.compile(r"""\s*\[\s*(?:"([^"]*)"|'([^']*)'|(-?[\d.]+))\s*\]\s*""")
_REVIEWS = {"accept", "reject", "ignore"}


def plain_labels(frame: pd.DataFrame, name: str, source: str, *, wants_lists: bool) -> pd.Series:
    """Each cell as a label or a list of labels. A record counts if it has one field, the same in every row."""
    column = _accepted(frame, name, source)
    if column.dtype.kind in "biuf":
        return column
    keys, cells = set[str](), list[Any]()
    for number, cell in column.items():
        value = _parsed(cell)
        if isinstance(value, Mapping) and len(value) == 1:
            keys |= value.keys()
            (value,) = value.values()
        if len(keys) > 1 or not all(map(_is_label, value if _is_list(value) else [value])):
            raise UsageError(
                f"{source}, {column.index.name} {number}: the column {name!r} holds a record, {str(cell)!r:.80}. Put "
                "the label, or a list of labels, in a column of its own, and name that with --label_column_name."
            )
        cells.append(value)
    lists = [cell for cell in cells if _is_list(cell)]
    if lists and not wants_lists and all(len(cell) == 1 for cell in lists):
        cells = [next(iter(cell)) if _is_list(cell) else cell for cell in cells]
    elif lists and keys:  # One choice comes as a bare word, and several as a record.
        cells = [[cell] if isinstance(cell, str) and cell.strip() else cell for cell in cells]
    elif (
        not wants_lists
        and (found := [_ONE_QUOTED.fullmatch(cell) for cell in cells if isinstance(cell, str) and cell])
        and all(found)
    ):
        cells = [_ONE_QUOTED.sub(r"\1\2\3", cell) if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(cells, index=column.index, dtype=object, name=name)


def _accepted(frame: pd.DataFrame, name: str, source: str) -> pd.Series:
    """Where a person only accepted or rejected a proposed label, a rejected one is no label."""
    answers = frame["answer"] if name != "answer" and list(frame.columns).count("answer") == 1 else None
    if answers is None or not answers.astype(str).isin(_REVIEWS).all() or (is_accepted := answers == "accept").all():
        return frame[name]
    logger.warning("%s: %d labels are left out, since their `answer` is not accept.", source, (~is_accepted).sum())
    return frame[name].astype(object).where(is_accepted, None)


def _parsed(cell: Any) -> Any:
    if isinstance(cell, str) and _STRUCTURE.fullmatch(cell):
        with suppress(ValueError):
            return json.loads(cell)
        return {}
    return cell


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | np.ndarray)


def _is_label(item: Any) -> bool:
    return not (_is_list(item) or isinstance(item, Mapping))
