"""Another column, such as a source or a date. The model never sees it, so it has groups and no edits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import Edit
from msft_trainer.shortcuts.ranges import Measured

RARE_VALUES = "(rare values)"


@dataclass(kw_only=True)
class Column(Measured):
    kind = "column"
    name: str
    values: list[str] | None = None
    """The values that are groups of their own. None for a column of numbers or dates."""
    marked: str | None = None

    @property
    def words(self) -> list[str]:
        return [self.name, *filter(None, [self.marked])]

    def measure(self, table: Table) -> np.ndarray:
        numbers = as_numbers(cell_texts(table.column(self.name)))
        if numbers is None:
            raise UsageError(f"The column {self.name!r} of {table.source} must hold numbers or ISO dates, as it did.")
        return numbers[0][:, None]

    def fitted(self, table: Table) -> Self:
        return super().fitted(table) if self.values is None else self

    def holders(self, table: Table) -> np.ndarray:
        return super().holders(table) if self.values is None else np.array(self.groups(table)) == self.marked

    def groups(self, table: Table) -> list[str]:
        if self.values is None:
            return super().groups(table)
        cells = cell_texts(table.column(self.name)).replace("", "(missing)")
        return cells.where(cells.isin(self.values), RARE_VALUES).tolist()

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        return []


def cell_texts(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").map(lambda cell: str(cell).strip())


def as_numbers(cells: pd.Series) -> tuple[np.ndarray, bool] | None:
    """The numbers, or the dates in years, with the median in the gaps; and whether they are dates."""
    filled = cells[cells != ""]
    numbers = pd.to_numeric(filled, errors="coerce")
    if are_dates := not np.isfinite(numbers.astype(float)).all():
        dates = pd.to_datetime(filled, errors="coerce", format="ISO8601", utc=True)
        if dates.isna().any():
            return None
        numbers = dates.dt.year + (dates.dt.day_of_year - 1) / 366
    return numbers.reindex(cells.index).fillna(numbers.median()).to_numpy(float), are_dates
