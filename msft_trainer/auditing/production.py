"""Whether a cue goes with the same labels in production as in training."""

import numpy as np
import pandas as pd

from msft_trainer.auditing.results import BREAKS, HOLDS, TOO_FEW_ROWS, WEAKENS, Finding, InProduction
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, leading_axis
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.evaluation.slopes import ratio_of_slopes
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.candidate import SHORTCUT, SIGNAL, TELLING_STRENGTH
from msft_trainer.targets import Target

MIN_LABELS = 10
_ROWS_READ = 5_000
_HALF = 0.5


class Comparison:
    """A cue in the training rows and in the labelled production rows.

    Each group of the cue and each label gets the score with which the two correlate most in training. The cue's link
    to the label is then the slope of the one score on the other.
    """

    def __init__(self, shortcut: Shortcut, train: Table, labelled: Table, target: Target) -> None:
        train = train.sample(_ROWS_READ)
        strata = target.strata(np.concatenate([target.encode(train), target.encode(labelled)]))
        groups = pd.factorize(np.array([*shortcut.groups(train), *shortcut.groups(labelled)], dtype=object))[0]
        in_production = np.arange(len(groups)) >= len(train.frame)
        training_counts = crosstab(in_production, groups, strata)[0]
        group_scores, label_scores, _ = leading_axis(training_counts)
        # A group or a label that training lacks leans neither way.
        cue_of_row = (group_scores * training_counts.any(axis=1))[groups]
        label_of_row = (label_scores * training_counts.any(axis=0))[strata]
        self._in_training = label_of_row[~in_production], cue_of_row[~in_production]
        self._in_production = label_of_row[in_production], cue_of_row[in_production]

    def kept(self, rows: np.ndarray | slice = slice(None), weights: np.ndarray | None = None) -> Interval | None:
        """Returns the part of the link that these production rows keep, given a weight for each. None if too few."""
        labels, cues = self._in_production
        if len(labels[rows]) < MIN_LABELS:
            return None
        return ratio_of_slopes((labels[rows], cues[rows]), self._in_training, weights)


def verdict_of(kept: Interval | None) -> str:
    """Returns whether a cue that keeps this part of its link holds in production, weakens or breaks."""
    if kept is None:
        return TOO_FEW_ROWS
    if kept.high < _HALF:
        return BREAKS
    if kept.low > _HALF:
        return HOLDS
    return WEAKENS if kept.high < 1 else TOO_FEW_ROWS


def judge_in_production(finding: Finding, train: Table, production: Table, target: Target) -> None:
    """Sets a finding's `production`, and its verdict if that settles it. Production outranks the encoder's guess."""
    try:
        share = float(finding.shortcut.holders(production.sample(_ROWS_READ)).mean())
    except UsageError:  # It is in a column that these rows lack.
        return
    labelled = production.take(np.flatnonzero(production.is_labelled))
    kept = None
    if len(labelled.frame):
        kept = Comparison(finding.shortcut, train, labelled, target).kept()
    verdict = verdict_of(kept)
    finding.production = InProduction(verdict, share, kept, verdict_before=finding.verdict)
    if verdict == HOLDS:
        finding.verdict = SIGNAL
    elif verdict == BREAKS and can_break(finding):
        finding.verdict = SHORTCUT


def can_break(finding: Finding) -> bool:
    """Returns whether a cue could mislead in production. A meaningful word that is seldom used there cannot."""
    seen = finding.production
    if seen is None or finding.strength < TELLING_STRENGTH:
        return False
    return seen.verdict_before != SIGNAL or seen.share >= _HALF * finding.share
