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
_RANGES_PER_MEASURE = 4  # Enough for a label that is commonest at both ends, and few enough to read.
_MIN_RANGE_SHARE = 0.02  # These two keep a range from being a few odd rows.
_MIN_RANGE_ROWS = 5
_SPLIT_COST = 8  # In bits over all rows, with one more for each label: the best of many splits gains some by luck.
_TESTED_QUANTILES = ((0.5,), (0.05, 0.2, 0.4, 0.6, 0.8, 0.95))  # Halves show a trend, and the others a tail.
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
        """Returns the measures of each row, of shape (rows, measures)."""
        raise NotImplementedError

    def fitted(self, table: Table) -> Self:
        if self.threshold is not None:
            return self
        values = self.measure(table)[:, self.deciding]
        median = np.median(values)
        threshold = median
        # Where most rows share the highest value, they are the ones that have the cue.
        if median == values.max() and values.min() < median:
            threshold = values[values < median].max()
        return replace(self, threshold=float(threshold))

    def holders(self, table: Table) -> np.ndarray:
        values = self.measure(table)[:, self.deciding]
        return values > self.fitted(table).threshold

    def groups(self, table: Table) -> list[str]:
        """Returns the name of the range that each row is in, or is nearest to."""
        values = self.measure(table)
        if not self.ranges:
            edges = np.quantile(values[:, 0], _QUARTILES)
            quartiles = np.searchsorted(edges, values[:, 0])
            return [f"quartile {number + 1}" for number in quartiles]
        distances = []
        for lows, highs in self.ranges.values():
            nearest_inside = values.clip(np.array(lows), np.array(highs))
            distances.append(np.abs(values - nearest_inside).sum(axis=1))
        names = list(self.ranges)
        return [names[nearest] for nearest in np.argmin(distances, axis=0)]


def in_ranges(
    shortcut: Measured,
    evidence: Evidence,
    values: np.ndarray,
    units: Mapping[str, str],
    tests: int,
    candidate: type[Candidate] = Candidate,
    **fields: Any,
) -> Iterator[Candidate]:
    """Yields a candidate whose groups are ranges of the measures, if those go with the label.

    The test is on quantiles, which owe nothing to the labels. Only then are the ranges fitted.

    Args:
        shortcut: The shortcut, still without its ranges.
        evidence: The rows under audit.
        values: The measures of each row, of shape (rows, measures).
        units: The unit of each measure, with the format of its numbers.
        tests: How many tests the caller's search makes per text column.
        candidate: The class of the candidate.
        **fields: Further fields of the candidate.
    """
    p_values = []
    for measure in values.T:
        p_values += [evidence.test_groups(bins) for bins in _binnings(measure)]
    p_value = evidence.adjusted(min(p_values), tests * len(p_values))
    if p_value >= FALSE_ALARM_RATE:
        return
    groups, defining_measures = _fit_ranges(evidence, values)
    if len(defining_measures) < 2:
        return

    ranges = {}
    thresholds: list[tuple[int, float]] = []
    for group, measures in enumerate(defining_measures):
        lows = values[groups == group].min(axis=0).tolist()
        highs = values[groups == group].max(axis=0).tolist()
        ranges[_range_name(lows, highs, units, measures)] = [lows, highs]
        thresholds += enumerate(highs)

    def information_of(split: tuple[int, float]) -> float:
        measure, threshold = split
        return evidence.information(values[:, measure] > threshold)

    deciding, threshold = max(thresholds, key=information_of)
    unit, number_format = list(units.items())[deciding]
    title = f"{shortcut.title}: over {threshold:{number_format}} {unit}"
    shortcut = replace(shortcut, title=title, deciding=deciding, threshold=threshold, ranges=ranges)
    yield candidate(shortcut, evidence, groups, p_value, **fields)


def _binnings(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yields each row's bin, for each of the ways to bin a measure that are tested."""
    for quantiles in _TESTED_QUANTILES:
        edges = np.unique(np.quantile(values, quantiles))
        yield np.digitize(values, edges, right=True)
    # The lowest and the highest value, such as no overlap and a full one, can each be a cue by itself.
    bins = np.ones(len(values), dtype=np.intp)
    bins[values == values.max()] = 2
    bins[values == values.min()] = 0
    yield bins


def _fit_ranges(evidence: Evidence, values: np.ndarray) -> tuple[np.ndarray, list[set[int]]]:
    """Divides the rows by a small decision tree on their measures.

    Returns each row's group, numbered from the lowest values up, and the measures that define each group.
    """
    # Ranks keep large numbers, such as time stamps, apart in the tree's 32-bit floats.
    ranks = np.column_stack([np.unique(measure, return_inverse=True)[1] for measure in values.T])
    counted = evidence.counted
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_RANGES_PER_MEASURE * values.shape[1],
        min_samples_leaf=max(_MIN_RANGE_ROWS, int(_MIN_RANGE_SHARE * counted.sum())),
        min_impurity_decrease=(len(evidence.label_names) + _SPLIT_COST) / counted.sum(),
        random_state=evidence.seed,
    )
    tree.fit(ranks[counted], evidence.labels[counted])
    leaves = tree.apply(ranks)

    def lowest_values(leaf: int) -> tuple[float, ...]:
        return tuple(values[leaves == leaf].min(axis=0))

    groups = np.zeros(len(values), dtype=np.intp)
    defining_measures = []
    for group, leaf in enumerate(sorted(np.unique(leaves), key=lowest_values)):
        in_leaf = leaves == leaf
        groups[in_leaf] = group
        nodes_on_path = tree.decision_path(ranks[in_leaf][:1]).indices
        defining_measures.append(set(tree.tree_.feature[nodes_on_path]))
    return groups, defining_measures


def _range_name(lows: list[float], highs: list[float], units: Mapping[str, str], measures: set[int]) -> str:
    """Returns a name such as "3 to 12 words", with one such part for each of these measures."""
    parts = []
    for measure, (unit, number_format) in enumerate(units.items()):
        if measure not in measures:
            continue
        low = format(lows[measure], number_format)
        high = format(highs[measure], number_format)
        if low == high:
            parts.append(f"{low} {unit}")
        else:
            parts.append(f"{low} to {high} {unit}")
    return ", ".join(parts)
