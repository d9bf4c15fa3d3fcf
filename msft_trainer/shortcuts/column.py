"""Another column, such as a source or a date. The model never sees it, so it has groups and no edits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, most_telling_group, p_values
from msft_trainer.shortcuts.base import Edit, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.ranges import Measured, in_ranges
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.style import Style

_RARE_VALUES = "(rare values)"
_MISSING = "(missing)"
_MAX_VALUES = 200  # Bounds the size of the table of values by labels.
_MIN_VALUE_ROWS = 5  # Rarer values are pooled, since each is too little evidence.
_MAX_NUMBERS_AS_VALUES = 20  # So few distinct numbers are likely to be codes, whose order means nothing.
_CHARACTERS_IN_TITLE = 80


@register_shortcut
@dataclass(kw_only=True)
class Column(Measured):
    """A row has the cue if its cell holds the `marked` value or, in a column of numbers, is above `threshold`."""

    kind = "column"
    reads_text = False
    name: str
    values: list[str] | None = None
    """The values that are groups of their own. None for a column of numbers or dates."""
    marked: str | None = None

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        table = evidence.table
        is_used = table.frame.columns.isin([*table.text_columns, *table.label_columns])
        others = table.frame.loc[:, ~is_used]
        tests = len(others.columns)
        for name, column in others.items():
            if not column.map(pd.api.types.is_scalar).all():
                continue
            shortcut = cls(name=str(name), title=f"The column {name}")
            cells = _cell_texts(column)
            numbers = None
            if cells[cells != ""].nunique() > _MAX_NUMBERS_AS_VALUES:
                numbers = _as_numbers(cells)
            if numbers is None:
                yield from shortcut._by_value(evidence, cells.replace("", _MISSING), tests)
            else:
                yield from in_ranges(shortcut, evidence, numbers.values, numbers.units, tests, _ColumnCandidate)

    def _by_value(self, evidence: Evidence, cells: pd.Series, tests: int) -> Iterator[Candidate]:
        """Yields the candidate whose groups are the column's common values, unless the column is the label again."""
        counts = cells.value_counts()
        values = counts.index[counts >= _MIN_VALUE_ROWS][:_MAX_VALUES].tolist()
        group_of_value = {value: number for number, value in enumerate(values)}
        rare_group = len(values)
        groups = cells.map(group_of_value).fillna(rare_group).to_numpy(np.intp)

        # One text from two sources is evidence about both.
        texts_and_groups = pd.DataFrame({"text": evidence.text_ids, "group": groups})
        counted = evidence.counted | ~texts_and_groups.duplicated().to_numpy()
        table = crosstab(groups[counted], evidence.labels[counted])
        gives_the_label = (np.count_nonzero(table, axis=1) <= 1).all()
        if gives_the_label and "label" in self.name.casefold():
            return

        marked = most_telling_group(table)
        value = [*values, _RARE_VALUES][marked]
        title = f"{self.title}: {value[:_CHARACTERS_IN_TITLE]}"
        shortcut = replace(self, title=title, values=values, marked=value)
        p_value = evidence.adjusted(float(p_values(table)), tests)
        yield _ColumnCandidate(shortcut, evidence, groups, p_value, marked=marked)

    @property
    def words(self) -> list[str]:
        if self.marked:
            return [self.name, self.marked]
        return [self.name]

    def measure(self, table: Table) -> np.ndarray:
        numbers = _as_numbers(_cell_texts(table.column(self.name)))
        if numbers is None:
            raise UsageError(f"The column {self.name!r} of {table.source} must hold numbers or ISO dates, as it did.")
        return numbers.values

    def fitted(self, table: Table) -> Self:
        if self.values is None:
            return super().fitted(table)
        return self

    def holders(self, table: Table) -> np.ndarray:
        if self.values is None:
            return super().holders(table)
        return np.array(self.groups(table)) == self.marked

    def groups(self, table: Table) -> list[str]:
        if self.values is None:
            return super().groups(table)
        cells = _cell_texts(table.column(self.name)).replace("", _MISSING)
        return cells.where(cells.isin(self.values), _RARE_VALUES).tolist()

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        return []

    def editable(self, table: Table, strata: np.ndarray) -> Shortcut:
        return Style.fit(table.texts[0], self.holders(table), strata, title=self.title, side=0)


class _ColumnCandidate(Candidate):
    """The values or the ranges of one column."""

    def judge(self) -> Judgement:
        reason = "The model never sees this column, but it can learn any trace of it in the text."
        return self.shortcut_if_strong([reason])


class _Numbers(NamedTuple):
    """A column read as numbers, in the form that `in_ranges` takes."""

    values: np.ndarray
    units: dict[str, str]


def _cell_texts(column: pd.Series) -> pd.Series:
    """Returns each cell as text without outer spaces. A missing cell is empty."""
    filled = column.astype(object).where(column.notna(), "")
    return filled.map(lambda cell: str(cell).strip())


def _as_numbers(cells: pd.Series) -> _Numbers | None:
    """Returns the numbers, or the dates in years, with the median in the gaps. None if the cells are neither."""
    filled = cells[cells != ""]
    numbers = pd.to_numeric(filled, errors="coerce")
    units = {"in value": ".10g"}
    if not np.isfinite(numbers.astype(float)).all():
        dates = pd.to_datetime(filled, errors="coerce", format="ISO8601", utc=True)
        if dates.isna().any():
            return None
        numbers = dates.dt.year + (dates.dt.day_of_year - 1) / 366
        units = {"in years": ".2f"}
    values = numbers.reindex(cells.index).fillna(numbers.median()).to_numpy(float)
    return _Numbers(values[:, None], units)
