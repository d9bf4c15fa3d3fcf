"""Unedited rows with and without a cue, compared within each label. A model with one answer then shows nothing."""

import numpy as np
from scipy.special import ndtr

from msft_trainer.checking.answers import as_marks
from msft_trainer.checking.results import GroupRow, Groups
from msft_trainer.stats.intervals import Interval, mean_interval, share_interval, wilson_margin
from msft_trainer.stats.multiple_tests import holm
from msft_trainer.targets import Target


def compare_groups(
    target: Target, labels: np.ndarray, predictions: np.ndarray, has_cue: np.ndarray, unit: float = 1.0
) -> Groups:
    """The gap of a regression is in `unit`s."""
    truth, answers, strata = as_marks(target, labels), as_marks(target, predictions), target.strata(labels)
    answers = np.pad(answers, [(0, 0), (0, truth.shape[1] - answers.shape[1])])
    figures, gaps = [], {}
    if target.is_continuous:
        errors = predictions - labels
        for stratum, name in enumerate(target.stratum_names(labels)):
            sides = [errors[(strata == stratum) & side] for side in (has_cue, ~has_cue)]
            figures.append(
                GroupRow(name, "mean_error", *(mean_interval(side, unit) if len(side) else None for side in sides))
            )
        # Within one range, the rows with the cue may still have the higher values.
        slope = np.linalg.lstsq(np.column_stack([labels, has_cue, ~has_cue]), predictions)[0][0]
        gaps[target.names[0]] = _gap((predictions - slope * labels).round(9) / unit, strata, has_cue)
    for column, name in enumerate([] if target.is_continuous else target.names):
        is_true, is_given = truth[:, column] > 0, answers[:, column] > 0
        for figure, rows in (("recall", is_true), ("false_positive_rate", ~is_true)):
            figures.append(
                GroupRow(name, figure, *(share_interval(is_given[rows & side]) for side in (has_cue, ~has_cue)))
            )
        gaps[name] = _gap(answers[:, column], strata if target.is_exclusive else is_true, has_cue)

    found = {name: gap for name, gap in gaps.items() if gap is not None}
    size = (lambda mean: mean) if target.is_exclusive else abs
    label = max(found, key=lambda name: size(found[name][0].mean), default=None)
    gap, p_value = (None, 1.0) if label is None else found[label]
    return Groups(int(has_cue.sum()), int((~has_cue).sum()), figures, label, gap, holm([p_value], len(gaps))[0])


def _gap(values: np.ndarray, strata: np.ndarray, has_cue: np.ndarray) -> tuple[Interval, float] | None:
    """Mantel and Haenszel's pooled difference, and its p-value. None if no stratum has rows of both kinds."""
    weight = total = variance = rows = 0.0
    for stratum in np.intersect1d(strata[has_cue], strata[~has_cue]):
        inside, cued = values[strata == stratum], has_cue[strata == stratum]
        own = cued.sum() * (~cued).sum() / len(cued)
        weight, rows, variance = weight + own, rows + len(cued), variance + own * inside.var(ddof=1)
        total += own * (inside[cued].mean() - inside[~cued].mean())
    if not weight:
        return None
    mean, error = float(total / weight), float(np.sqrt(variance) / weight)
    margin = max(1.96 * error, wilson_margin(weight))
    return Interval(mean, mean - margin, mean + margin, int(rows)), float(2 * ndtr(-abs(mean) / max(error, 1e-12)))
