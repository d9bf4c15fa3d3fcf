"""Unedited rows with and without a cue, compared within each label. A model with one answer then shows nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from msft_trainer.checking.effects import LEAST_WEIGHT
from msft_trainer.checking.results import GroupRow, Groups
from msft_trainer.evaluation.estimator import mean_of
from msft_trainer.evaluation.group_gaps import pooled_gaps
from msft_trainer.evaluation.intervals import Interval, mean_interval, share_interval
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.models.predictor import as_marks
from msft_trainer.targets import Preference, Target

_FEWEST_ROWS = 5
_CLEAR_LEVEL = 0.01


class _Gap(NamedTuple):
    """How much higher a figure is among the rows with the cue."""

    figure: str
    label: str | None
    interval: Interval
    p_value: float


def compare_groups(
    target: Target, labels: np.ndarray, predictions: np.ndarray, has_cue: np.ndarray, unit: float = 1.0
) -> Groups:
    """Returns a model's figures with and without the cue, and the widest gap. That of a regression is in `unit`s."""
    if isinstance(target, Preference):
        return _compare_pairs(predictions, has_cue)
    if target.is_continuous:
        return _compare_values(target, labels, predictions, has_cue, unit)
    return _compare_labels(target, labels, predictions, has_cue)


def _compare_pairs(scores: np.ndarray, has_cue: np.ndarray) -> Groups:
    """Compares the accuracy on pairs whose chosen answer has more of the cue with that on pairs where it has less."""
    with_cue, without = (mean_of(scores[rows]) if rows.any() else None for rows in (has_cue, ~has_cue))
    gaps = _gaps("accuracy", [None], scores[:, None], np.zeros(len(scores)), has_cue)
    return _with_widest(gaps, [], [GroupRow("", "accuracy", with_cue, without)], has_cue)


def _compare_values(
    target: Target, labels: np.ndarray, predictions: np.ndarray, has_cue: np.ndarray, unit: float
) -> Groups:
    """Compares a regression's errors within each range of the true values."""
    strata = target.strata(labels)
    errors = predictions - labels
    figures = []
    for stratum, name in enumerate(target.stratum_names(labels)):
        sides = [errors[(strata == stratum) & rows] for rows in (has_cue, ~has_cue)]
        with_cue, without = (mean_interval(side, unit) if len(side) else None for side in sides)
        figures.append(GroupRow(name, "mean_error", with_cue, without))

    # Within one range, the rows with the cue may still have the higher values.
    slope = np.linalg.lstsq(np.column_stack([labels, has_cue, ~has_cue]), predictions)[0][0]
    unexplained = (predictions - slope * labels).round(9) / unit
    gaps = _gaps("answer", target.names, unexplained[:, None], strata, has_cue)
    return _with_widest(gaps, [], figures, has_cue)


def _compare_labels(target: Target, labels: np.ndarray, predictions: np.ndarray, has_cue: np.ndarray) -> Groups:
    """Compares how often each label is given, among rows of one true label."""
    truth = np.ascontiguousarray(as_marks(target, labels).T) > 0
    answers = np.ascontiguousarray(as_marks(target, predictions).T)
    answers = np.pad(answers, [(0, len(truth) - len(answers)), (0, 0)])

    figures = []
    answer_gaps = []
    recall_gaps = []
    for name, is_true, is_given in zip(target.names, truth, answers, strict=True):
        for figure, rows in (("recall", is_true), ("false_positive_rate", ~is_true)):
            with_cue, without = (share_interval(is_given[rows & side]) for side in (has_cue, ~has_cue))
            figures.append(GroupRow(name, figure, with_cue, without))
        if not target.is_exclusive:
            answer_gaps += _gaps("answer", [name], is_given[:, None], is_true, has_cue)
        # One label of many can be lost outright, and barely move a gap that is pooled over them all.
        if min((is_true & has_cue).sum(), (is_true & ~has_cue).sum()) >= _FEWEST_ROWS:
            recall_gaps += _gaps("recall", [name], is_given[is_true, None], is_true[is_true], has_cue[is_true])
    if not target.is_exclusive:
        return _with_widest(answer_gaps, recall_gaps, figures, has_cue)

    strata = target.strata(labels)
    answer_gaps = _gaps("answer", target.names, answers.T, strata, has_cue)
    # A cue that muddles every label alike moves no one answer.
    accuracy_gaps = _gaps("accuracy", [None], target.row_scores(labels, predictions)[:, None], strata, has_cue)
    return _with_widest(answer_gaps, [*accuracy_gaps, *recall_gaps], figures, has_cue)


def _gaps(
    figure: str, labels: Sequence[str | None], values: np.ndarray, strata: np.ndarray, has_cue: np.ndarray
) -> list[_Gap]:
    """Returns the gap of each column of `values`, or none if no stratum has rows both with and without the cue."""
    pooled = pooled_gaps(values, strata, has_cue)
    return [_Gap(figure, label, *gap) for label, gap in zip(labels, pooled, strict=False)]


def _with_widest(main: list[_Gap], further: list[_Gap], figures: list[GroupRow], has_cue: np.ndarray) -> Groups:
    """Returns the figures with the widest gap. Chance makes some `further` gap wide, so only a clear one stands."""
    rows_with = int(has_cue.sum())
    rows_without = int((~has_cue).sum())
    clear = [gap for gap in further if gap.p_value * len(further) < _CLEAR_LEVEL]
    widest = max([*main, *clear], key=_width, default=None)
    if widest is None:
        return Groups(rows_with, rows_without, figures, label=None, gap=None, p_value=1.0)
    p_value = holm([widest.p_value], len(main) + len(further))[0]
    return Groups(rows_with, rows_without, figures, widest.label, widest.interval, p_value, widest.figure)


def _width(gap: _Gap) -> float:
    if gap.figure == "recall":
        return abs(gap.interval.mean) * LEAST_WEIGHT
    if gap.figure == "answer":  # Of two labels, one gains what the other loses, and the gain is what gets named.
        return abs(gap.interval.mean + 1e-6)
    return abs(gap.interval.mean)
