"""Whether a cue goes with the same labels in production as in training."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from msft_trainer.auditing.results import BREAKS, HOLDS, TOO_FEW_ROWS, WEAKENS, Finding, InProduction
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, leading_axis
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.candidate import SHORTCUT, SIGNAL, TELLING_STRENGTH
from msft_trainer.targets import Target

MIN_LABELS = 10
_ROWS_READ = 5_000
_HALF = 0.5


@dataclass
class Gap:
    """How much more of a cue the rows of its labels have than the others, as a slope of one score on another."""

    cue_scores: np.ndarray
    label_scores: np.ndarray

    def estimate(self, rows: np.ndarray | slice = slice(None)) -> tuple[float, float]:
        """The slope and its standard error."""
        cue, label = (scores[rows] - scores[rows].mean() for scores in (self.cue_scores, self.label_scores))
        if (spread := label @ label) < 1e-9:
            return 0.0, np.inf
        slope = cue @ label / spread
        return float(slope), float(np.linalg.norm(label * (cue - slope * label)) / spread)


class Comparison:
    """A cue in the training rows and in the labelled production rows."""

    def __init__(self, shortcut: Shortcut, train: Table, labelled: Table, target: Target) -> None:
        train = train.sample(_ROWS_READ)
        own = slice(len(train.frame)), slice(len(train.frame), None)
        strata = target.strata(np.concatenate([target.encode(train), target.encode(labelled)]))
        groups = pd.factorize(np.array([*shortcut.groups(train), *shortcut.groups(labelled)], dtype=object))[0]
        counts = crosstab(np.arange(len(groups)) >= len(train.frame), groups, strata)[0]
        group_scores, label_scores, _ = leading_axis(counts)
        # A group or a label that training lacks leans neither way.
        group_scores, label_scores = group_scores * counts.any(axis=1), label_scores * counts.any(axis=0)
        self._trained, self._met = (Gap(group_scores[groups[side]], label_scores[strata[side]]) for side in own)

    def kept(self, rows: np.ndarray | slice = slice(None)) -> Interval | None:
        """The part of the training gap that these production rows keep."""
        count = len(self._met.cue_scores[rows])
        if count < MIN_LABELS:
            return None
        (gap, error), (met, met_error) = self._trained.estimate(), self._met.estimate(rows)
        # A cue that a few rows happen to lack shows no noise, so assume at least the noise that it had in training.
        met_error = max(met_error, error * np.sqrt(len(self._trained.cue_scores) / count))
        if gap < 1e-9 or not np.isfinite(met_error):
            return None
        margin = 1.96 * np.hypot(met_error, error * met / gap)
        return Interval(met / gap, float((met - margin) / gap), float((met + margin) / gap), count)


def verdict_of(kept: Interval | None) -> str:
    if kept is None:
        return TOO_FEW_ROWS
    if kept.high < _HALF:
        return BREAKS
    if kept.low > _HALF:
        return HOLDS
    return WEAKENS if kept.high < 1 else TOO_FEW_ROWS


def judge_in_production(finding: Finding, train: Table, production: Table, target: Target) -> None:
    """What production shows outranks the encoder's guess."""
    labelled = production.take(np.flatnonzero(production.is_labelled))
    try:
        share = float(finding.shortcut.holders(production.sample(_ROWS_READ)).mean())
    except UsageError:  # It is in a column that these rows lack.
        return
    kept = Comparison(finding.shortcut, train, labelled, target).kept() if len(labelled.frame) else None
    verdict = verdict_of(kept)
    finding.production = InProduction(verdict, share, kept, finding.verdict)
    if verdict == HOLDS:
        finding.verdict = SIGNAL
    elif verdict == BREAKS and can_break(finding):
        finding.verdict = SHORTCUT


def can_break(finding: Finding) -> bool:
    """A meaningful word that production seldom uses misleads nobody there."""
    seen = finding.production
    if seen is None or finding.strength < TELLING_STRENGTH:
        return False
    return seen.verdict_before != SIGNAL or seen.share >= _HALF * finding.share
