"""Keeps a spreadsheet from running a cell as a formula, and undoes that when the cell is read back."""

import re
from typing import Any

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")


def with_apostrophe(cell: Any) -> Any:
    """Returns `'+ve` for `+ve`. A cell that no spreadsheet takes for a formula stays as it is."""
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def without_apostrophe(cell: Any) -> Any:
    """Returns `+ve` for `'+ve`. A word between two apostrophes, such as `'+'`, keeps both."""
    if isinstance(cell, str) and cell.startswith("'") and not cell.endswith("'") and _FORMULA_START.match(cell, 1):
        return cell[1:]
    return cell
