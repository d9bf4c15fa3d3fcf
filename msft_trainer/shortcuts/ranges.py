"""Shortcuts that are numbers measured on each row."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Shortcut

_QUARTILES = (0.25, 0.5, 0.75)


@dataclass(kw_only=True)
class Measured(Shortcut):
    """A row has the cue if its first measure is above `threshold`."""

    threshold: float | None = None
    """By default the median of the rows."""
    ranges: dict[str, list[list[float]]] = field(default_factory=dict)
    """Each group's lowest and highest value of each measure. By default the groups are the quartiles."""

    def measure(self, table: Table) -> np.ndarray:
        """Of shape (rows, measures)."""
        raise NotImplementedError

    def fitted(self, table: Table) -> Self:
        if self.threshold is not None:
            return self
        values = self.measure(table)[:, 0]
        median = np.median(values)
        # Where most rows share the highest value, they are the ones that have the cue.
        is_highest = values.min() < median == values.max()
        return replace(self, threshold=float(values[values < median].max() if is_highest else median))

    def holders(self, table: Table) -> np.ndarray:
        return self.measure(table)[:, 0] > self.fitted(table).threshold

    def groups(self, table: Table) -> list[str]:
        values = self.measure(table)
        if not self.ranges:
            quartiles = np.searchsorted(np.quantile(values[:, 0], _QUARTILES), values[:, 0])
            return [f"quartile {number + 1}" for number in quartiles]
        outside = [np.abs(values - values.clip(*np.array(bounds))).sum(axis=1) for bounds in self.ranges.values()]
        return np.array(list(self.ranges))[np.argmin(outside, axis=0)].tolist()
