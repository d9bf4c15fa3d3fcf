"""Turns numbers measured on each row into a cue: a few ranges that tell the labels apart."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.ranges import Measured
from msft_trainer.stats.contingency import crosstab, most_telling_group

_RANGES_PER_MEASURE = 4
_MIN_RANGE_SHARE = 0.02
_QUANTILES = ((0.5,), (0.05, 0.2, 0.4, 0.6, 0.8, 0.95))


@dataclass
class Measure:
    values: np.ndarray
    format: str = "g"


def measured_cue(
    evidence: Evidence, kind: str, title: str, measures: Mapping[str, Measure], tests: int, shortcut: Measured
) -> Iterator[Cue]:
    """Tests on quantiles, which owe nothing to the labels, and only then fits the ranges."""
    gates = [evidence.test_groups(bins) for measure in measures.values() for bins in _binnings(measure.values)]
    p_value = evidence.adjusted(min(gates), tests * len(gates))
    if p_value >= FALSE_ALARM_RATE:
        return
    values = np.column_stack([measure.values for measure in measures.values()])
    # Ranks keep large numbers, such as time stamps, apart in the tree's 32-bit floats.
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_RANGES_PER_MEASURE * len(measures),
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
        shown = [item for index, item in enumerate(measures.items()) if index in asked]
        names.append(", ".join(_range(name, measure, leaves == leaf) for name, measure in shown))
    marked = most_telling_group(crosstab(groups, evidence.labels))
    bounds = [
        [edge(values[groups == group], axis=0).tolist() for edge in (np.min, np.max)] for group in range(len(names))
    ]
    splits = [high[0] for _, high in bounds]
    threshold = max(splits, key=lambda split: evidence.information(values[:, 0] > split))
    fitted = replace(shortcut, threshold=threshold, ranges=dict(zip(names, bounds, strict=True)))
    yield Cue(kind, f"{title}: {names[marked]}", [title.lower()], groups, p_value, lambda: fitted, names, marked)


def _binnings(values: np.ndarray) -> Iterator[np.ndarray]:
    for quantiles in _QUANTILES:
        yield np.digitize(values, np.unique(np.quantile(values, quantiles)), right=True)
    yield (values > values.min()).astype(np.intp) + (values == values.max())


def _range(name: str, measure: Measure, rows: np.ndarray) -> str:
    low, high = (format(bound, measure.format) for bound in (measure.values[rows].min(), measure.values[rows].max()))
    return f"{low} {name}" if low == high else f"{low} to {high} {name}"
