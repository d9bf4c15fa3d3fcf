"""A model's score, and its gain over another model, on labelled rows that stand for many more."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from msft_trainer.evaluation.estimator import LEVEL, estimate
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.evaluation.metrics import Metric

_MOST_KINDS = 200


@dataclass
class LabelledRows:
    """Labels as marks, and how the rows were sampled."""

    labels: np.ndarray
    weights: np.ndarray
    """How many rows each stands for."""
    clusters: np.ndarray | None = None
    """Rows with one number are near-copies, and count as one."""
    chances: np.ndarray | None = None
    """With which each was drawn. None if the rows are all that there are."""


@dataclass
class OtherRows:
    """Rows that were not labelled, with each model's answers and the weight that they would have had if drawn."""

    answers: list[np.ndarray]
    weights: np.ndarray


def score(metric: Metric, rows: LabelledRows, answers: np.ndarray, others: OtherRows | None = None) -> Interval:
    """Returns a model's figure. Without `others`, the rows that were missed are taken to be like the labelled ones."""
    parts = rows.weights[:, None] * metric.parts(rows.labels, answers)
    labels, (their_answers,), weights = _possible_rows(rows, others or OtherRows([answers], rows.weights))
    missed = weights[:, None] * metric.parts(labels, their_answers)
    found = estimate(metric.of_sums, parts, clusters=rows.clusters, chances=rows.chances, missed=missed)
    if not metric.averages_labels:
        return found
    return _widened(found, _hidden_variance(rows, _is_right(rows, answers), rows.weights), LEVEL, least=0)


def gain(
    metric: Metric,
    rows: LabelledRows,
    old: np.ndarray,
    new: np.ndarray,
    others: OtherRows | None = None,
    *,
    change_weights: np.ndarray | None = None,
    level: float = LEVEL,
) -> Interval:
    """Returns by how much the `new` answers are better than the `old` ones, for an error too.

    `change_weights` serve where only some rows may judge the new model. They weigh what changes, and are 0 for a row
    that the new model has trained on. Such a row still tells how common each label is, and how the old model does.
    """

    def parts_of(labels: np.ndarray, answers: list[np.ndarray], weights: np.ndarray, change: np.ndarray) -> np.ndarray:
        before, after = (metric.parts(labels, each) for each in answers)
        return np.hstack([weights[:, None] * before, change[:, None] * (after - before)])

    def statistic(sums: np.ndarray) -> np.ndarray:
        before, change = np.split(sums, 2, axis=-1)
        return metric.sign * (metric.of_sums(before + change) - metric.of_sums(before))

    if change_weights is None:
        change_weights = rows.weights
    if others is None:
        others = _with_any_change(rows, old, new)
    labels, answers, weights = _possible_rows(rows, others)
    found = estimate(
        statistic,
        parts_of(rows.labels, [old, new], rows.weights, change_weights),
        clusters=rows.clusters,
        chances=rows.chances,
        missed=parts_of(labels, answers, weights, weights),
        level=level,
    )
    if metric.averages_labels:
        changes = _is_right(rows, new) - _is_right(rows, old)
        found = _widened(found, _hidden_variance(rows, changes, change_weights), level, least=-1)
    return replace(found, rows=int(np.count_nonzero(change_weights)))


def gain_on_fresh_rows(
    metric: Metric, rows: LabelledRows, old: np.ndarray, new: np.ndarray, fresh_weights: np.ndarray, level: float
) -> Interval:
    """Returns the gain as the rows with a fresh weight show it. The models must differ on at least one of those."""
    differs = (fresh_weights > 0) & (old != new).any(axis=1)
    others = OtherRows([old[differs], new[differs]], fresh_weights[differs])
    found = gain(metric, rows, old, new, others, change_weights=fresh_weights * differs, level=level)
    return replace(found, rows=int(np.count_nonzero(fresh_weights)))


def _is_right(rows: LabelledRows, answers: np.ndarray) -> np.ndarray:
    return 1 - np.abs(rows.labels - answers).max(axis=1)


def _hidden_variance(rows: LabelledRows, values: np.ndarray, weights: np.ndarray) -> float:
    """Returns the variance that labels with very few rows cannot show, were they as noisy as the others.

    A bootstrap of m rows finds (m - 1) / (m + 1) of their variance. The missed row makes up for the worst label.
    """
    if (rows.labels.sum(axis=1) != 1).any():
        return 0.0
    label_of = rows.labels.argmax(axis=1)
    shares = np.minimum(weights / np.bincount(label_of, rows.weights)[label_of], 1)
    by_label = np.bincount(label_of, 2 * shares**3 / (1 + shares)) / len(np.unique(label_of)) ** 2
    noise = np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)
    return float(noise * (by_label.sum() - by_label.max()))


def _widened(found: Interval, variance: float, level: float, *, least: float) -> Interval:
    margin = ndtri((1 + level) / 2) * np.sqrt(variance)
    low = found.mean - np.hypot(found.mean - found.low, margin)
    high = found.mean + np.hypot(found.high - found.mean, margin)
    return replace(found, low=float(max(low, least)), high=float(min(high, 1)))


def _with_any_change(rows: LabelledRows, old: np.ndarray, new: np.ndarray) -> OtherRows:
    """Returns the rows themselves, and each again with another answer: models that agree here may differ elsewhere."""
    is_value = rows.labels.shape[1] == 1
    wrong = np.roll(rows.labels, 1, axis=0 if is_value else 1)
    pairs = [(old, new), (old, wrong), (wrong, new), (old, rows.labels), (rows.labels, new)]
    return OtherRows([np.vstack(side) for side in zip(*pairs, strict=True)], np.tile(rows.weights, len(pairs)))


def _possible_rows(rows: LabelledRows, others: OtherRows) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Returns the labels, answers and weights of rows that might have been missed.

    There is one for each set of answers that occurs, at its mean weight, with each label that would matter most: one
    of the models' answers, or the label that is rarest.
    """
    kinds, kind_of = np.unique(np.hstack(others.answers), axis=0, return_inverse=True)
    weights = np.bincount(kind_of, others.weights) / np.bincount(kind_of)
    kept = np.argsort(-np.bincount(kind_of), kind="stable")[:_MOST_KINDS]
    answers = np.split(kinds[kept], len(others.answers), axis=1)

    distinct, label_of = np.unique(rows.labels, axis=0, return_inverse=True)
    rarest = distinct[np.argsort(np.bincount(label_of, rows.weights), kind="stable")[:2]]
    labels = [*answers, *(np.tile(each, (len(kept), 1)) for each in rarest)]
    repeated = [np.tile(each, (len(labels), 1)) for each in answers]
    return np.vstack(labels), repeated, np.tile(weights[kept], len(labels))
