"""Another column, such as a source or a date. The model never sees it, so it has groups and no edits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import (
    crosstab,
    most_telling_group,
    p_values,
)
from msft_trainer.shortcuts.base import Edit, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.ranges import Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.style import Style

RARE_VALUES = "(rare values)"
_MAX_VALUES, _MIN_VALUE_ROWS = 200, 5
_MAX_NUMBERS_AS_VALUES = 20


@register_shortcut
@dataclass(kw_only=True)
class Column(Measured):
    kind = "column"
    reads_text = False
    name: str
    values: list[str] | None = None
    """The values that are groups of their own. None for a column of numbers or dates."""
    marked: str | None = None

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        frame = evidence.table.frame
        others = frame.loc[:, ~frame.columns.isin([*evidence.table.text_columns, *evidence.table.label_columns])]
        for name, column in others.items():
            if not column.map(pd.api.types.is_scalar).all():
                continue
            cells, shortcut = cell_texts(column), cls(name=str(name), title=f"The column {name}")
            if cells[cells != ""].nunique() > _MAX_NUMBERS_AS_VALUES and (read := as_numbers(cells)):
                units = {"in years": ".2f"} if read[1] else {"in value": ".10g"}
                yield from in_ranges(shortcut, evidence, read[0][:, None], units, others.shape[1], _Trace)
            else:
                yield from shortcut._by_value(evidence, cells.replace("", "(missing)"), others.shape[1])

    def _by_value(self, evidence: Evidence, cells: pd.Series, tests: int) -> Iterator[Candidate]:
        counts = cells.value_counts()
        values = counts.index[counts >= _MIN_VALUE_ROWS][:_MAX_VALUES].tolist()
        groups = cells.map({value: number for number, value in enumerate(values)}).fillna(len(values)).to_numpy(np.intp)
        # One text from two sources is evidence about both.
        counted = evidence.counted | ~pd.DataFrame({"text": evidence.text_ids, "group": groups}).duplicated().to_numpy()
        table = crosstab(groups[counted], evidence.labels[counted])
        if "label" in self.name.casefold() and (np.count_nonzero(table, axis=1) <= 1).all():
            return
        value = [*values, RARE_VALUES][marked := most_telling_group(table)]
        shortcut = replace(self, title=f"{self.title}: {value[:80]}", values=values, marked=value)
        yield _Trace(shortcut, evidence, groups, evidence.adjusted(float(p_values(table)), tests), marked=marked)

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

    def editable(self, table: Table, strata: np.ndarray) -> Shortcut:
        return Style.fit(table.texts[0], self.holders(table), strata, title=self.title, side=0)


class _Trace(Candidate):
    def judge(self) -> Judgement:
        return self.shortcut_if_strong(
            ["The model never sees this column, but it can learn any trace of it in the text."]
        )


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
