"""Shortcuts that are numbers measured on each row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Shortcut
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence

_QUARTILES = (0.25, 0.5, 0.75)
_RANGES_PER_MEASURE = 4
_MIN_RANGE_SHARE = 0.02
_QUANTILES = ((0.5,), (0.05, 0.2, 0.4, 0.6, 0.8, 0.95))
FORM_TESTS = 12
"""Length, capitals and the habits share one search."""


@dataclass(kw_only=True)
class Measured(Shortcut):
    """A row has the cue if one of its measures, the `deciding` one, is above `threshold`."""

    deciding: int = 0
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
        values = self.measure(table)[:, self.deciding]
        median = np.median(values)
        # Where most rows share the highest value, they are the ones that have the cue.
        is_highest = values.min() < median == values.max()
        return replace(self, threshold=float(values[values < median].max() if is_highest else median))

    def holders(self, table: Table) -> np.ndarray:
        return self.measure(table)[:, self.deciding] > self.fitted(table).threshold

    def groups(self, table: Table) -> list[str]:
        values = self.measure(table)
        if not self.ranges:
            quartiles = np.searchsorted(np.quantile(values[:, 0], _QUARTILES), values[:, 0])
            return [f"quartile {number + 1}" for number in quartiles]
        outside = [np.abs(values - values.clip(*np.array(bounds))).sum(axis=1) for bounds in self.ranges.values()]
        return np.array(list(self.ranges))[np.argmin(outside, axis=0)].tolist()


def in_ranges(
    shortcut: Measured,
    evidence: Evidence,
    values: np.ndarray,
    units: Mapping[str, str],
    tests: int,
    candidate: type[Candidate] = Candidate,
    **fields: Any,
) -> Iterator[Candidate]:
    """Tests on quantiles, which owe nothing to the labels, and only then fits the ranges.

    `units` gives the unit and the format of each column of `values`.
    """
    gates = [evidence.test_groups(bins) for column in values.T for bins in _binnings(column)]
    p_value = evidence.adjusted(min(gates), tests * len(gates))
    if p_value >= FALSE_ALARM_RATE:
        return
    # Ranks keep large numbers, such as time stamps, apart in the tree's 32-bit floats.
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_RANGES_PER_MEASURE * len(units),
        min_samples_leaf=max(5, int(_MIN_RANGE_SHARE * evidence.counted.sum())),
        min_impurity_decrease=(len(evidence.label_names) + 8) / evidence.counted.sum(),
        random_state=evidence.seed,
    ).fit(ranks[evidence.counted], evidence.labels[evidence.counted])
    leaves = tree.apply(ranks)
    ordered = sorted(np.unique(leaves), key=lambda leaf: tuple(values[leaves == leaf].min(axis=0)))
    if len(ordered) < 2:
        return
    groups = np.argsort(ordered)[np.searchsorted(sorted(ordered), leaves)]
    names = []
    for leaf in ordered:
        asked = set(tree.tree_.feature[tree.decision_path(ranks[leaves == leaf][:1]).indices])
        shown = [(values[leaves == leaf, index], *unit) for index, unit in enumerate(units.items()) if index in asked]
        names.append(", ".join(_range(*each) for each in shown))
    bounds = [
        [edge(values[groups == group], axis=0).tolist() for edge in (np.min, np.max)] for group in range(len(names))
    ]
    splits = [(index, edge) for _, highs in bounds for index, edge in enumerate(highs)]
    deciding, threshold = max(splits, key=lambda split: evidence.information(values[:, split[0]] > split[1]))
    unit, spelling = list(units.items())[deciding]
    title = f"{shortcut.title}: over {threshold:{spelling}} {unit}"
    ranges = dict(zip(names, bounds, strict=True))
    yield candidate(
        replace(shortcut, title=title, deciding=deciding, threshold=threshold, ranges=ranges),
        evidence,
        groups,
        p_value,
        **fields,
    )


def _binnings(values: np.ndarray) -> Iterator[np.ndarray]:
    for quantiles in _QUANTILES:
        yield np.digitize(values, np.unique(np.quantile(values, quantiles)), right=True)
    yield (values > values.min()).astype(np.intp) + (values == values.max())


def _range(values: np.ndarray, unit: str, spelling: str) -> str:
    low, high = (format(bound, spelling) for bound in (values.min(), values.max()))
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}"
