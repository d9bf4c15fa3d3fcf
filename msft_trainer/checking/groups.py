"""Unedited rows with and without a cue, compared within each label. A model with one answer then shows nothing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from msft_trainer.checking.effects import LEAST_WEIGHT
from msft_trainer.checking.results import GroupRow, Groups
from msft_trainer.evaluation.intervals import Interval, mean_interval, share_interval, wilson_margin
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.models.predictor import as_marks
from msft_trainer.targets import Target

_FEWEST_ROWS, _CLEAR = 5, 0.01


class _Gap(NamedTuple):
    figure: str
    label: str | None
    interval: Interval
    p_value: float


def compare_groups(
    target: Target, labels: np.ndarray, predictions: np.ndarray, has_cue: np.ndarray, unit: float = 1.0
) -> Groups:
    """The gap of a regression is in `unit`s."""
    strata, names = target.strata(labels), target.names
    if target.is_continuous:
        errors, figures = predictions - labels, []
        for stratum, name in enumerate(target.stratum_names(labels)):
            sides = [errors[(strata == stratum) & side] for side in (has_cue, ~has_cue)]
            figures.append(
                GroupRow(name, "mean_error", *(mean_interval(each, unit) if len(each) else None for each in sides))
            )
        # Within one range, the rows with the cue may still have the higher values.
        slope = np.linalg.lstsq(np.column_stack([labels, has_cue, ~has_cue]), predictions)[0][0]
        gaps = _gaps("answer", names, (predictions - slope * labels).round(9)[:, None] / unit, strata, has_cue)
        return _with_widest(gaps, [], figures, has_cue)

    truth, answers = (np.ascontiguousarray(as_marks(target, each).T) for each in (labels, predictions))
    truth, answers = truth > 0, np.pad(answers, [(0, len(truth) - len(answers)), (0, 0)])
    figures = [
        GroupRow(name, figure, *(share_interval(given[rows & side]) for side in (has_cue, ~has_cue)))
        for name, is_true, given in zip(names, truth, answers, strict=True)
        for figure, rows in (("recall", is_true), ("false_positive_rate", ~is_true))
    ]
    if target.is_exclusive:
        gaps = _gaps("answer", names, answers.T, strata, has_cue)
        # A cue that muddles every label alike moves no one answer.
        narrow = _gaps("accuracy", [None], target.row_scores(labels, predictions)[:, None], strata, has_cue)
    else:
        each_label = zip(names, truth, answers, strict=True)
        gaps = [
            gap
            for name, is_true, given in each_label
            for gap in _gaps("answer", [name], given[:, None], is_true, has_cue)
        ]
        narrow = []
    return _with_widest(gaps, [*narrow, *_recall_gaps(names, truth, answers, has_cue)], figures, has_cue)


def _recall_gaps(names: list[str], truth: np.ndarray, answers: np.ndarray, has_cue: np.ndarray) -> Iterator[_Gap]:
    """One label of many can be lost outright, and barely move a gap that is pooled over them all."""
    for name, is_true, given in zip(names, truth, answers, strict=True):
        if min((is_true & has_cue).sum(), (is_true & ~has_cue).sum()) >= _FEWEST_ROWS:
            yield from _gaps("recall", [name], given[is_true, None], is_true[is_true], has_cue[is_true])


def _with_widest(gaps: list[_Gap], narrow: list[_Gap], figures: list[GroupRow], has_cue: np.ndarray) -> Groups:
    """Chance makes one of the `narrow` gaps wide, so they stand only where they are clear."""

    def width(gap: _Gap) -> float:
        # Of two labels, one gains what the other loses, and the gain is what gets named.
        mean = gap.interval.mean + 1e-6 * (gap.figure == "answer")
        return abs(mean) * (LEAST_WEIGHT if gap.figure == "recall" else 1)

    clear = [gap for gap in narrow if gap.p_value * len(narrow) < _CLEAR]
    counts = int(has_cue.sum()), int((~has_cue).sum())
    if (widest := max([*gaps, *clear], key=width, default=None)) is None:
        return Groups(*counts, figures, None, None, 1.0)
    p_value = holm([widest.p_value], len(gaps) + len(narrow))[0]
    return Groups(*counts, figures, widest.label, widest.interval, p_value, widest.figure)


def _gaps(
    figure: str, labels: list[str] | list[None], values: np.ndarray, strata: np.ndarray, has_cue: np.ndarray
) -> list[_Gap]:
    """Mantel and Haenszel's pooled difference of each column. Empty if no stratum has rows of both kinds."""
    strata, values = np.unique(strata, return_inverse=True)[1], values.astype(float)
    sizes, cued = np.bincount(strata), np.bincount(strata, has_cue)
    weights = cued * (sizes - cued) / sizes
    if not (weight := weights.sum()):
        return []
    means = (has_cue - (cued / sizes)[strata]) @ values / weight
    centres = sparse.csr_array((1 / sizes[strata], (strata, np.arange(len(strata))))) @ values
    errors = np.sqrt((weights / np.maximum(sizes - 1, 1))[strata] @ (values - centres[strata]) ** 2) / weight
    margins, rows = np.maximum(1.96 * errors, wilson_margin(weight)), int(sizes[weights > 0].sum())
    means = means.round(12) + 0.0
    p_values = 2 * ndtr(-np.abs(means) / np.maximum(errors, 1e-12))
    return [
        _Gap(figure, label, Interval(mean, mean - margin, mean + margin, rows), p_value)
        for label, mean, margin, p_value in zip(
            labels, means.tolist(), margins.tolist(), p_values.tolist(), strict=True
        )
    ]
