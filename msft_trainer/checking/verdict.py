"""The rule by which an edit, or a comparison of groups, gets its verdict."""

from dataclasses import dataclass, replace
from math import ceil, inf, isfinite, log

import numpy as np
from scipy.special import ndtri

from msft_trainer.checking.effects import LEAST_WEIGHT, Effect
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, Groups
from msft_trainer.checking.sample import SAMPLE_ROWS
from msft_trainer.checking.trial import STAGES, Trial
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.evaluation.sequential import evidence_above, times_needed

MIN_EFFECT = 0.05
LEVEL = 0.05
_FEWEST_ROWS_IN_A_GROUP = 10


@dataclass(frozen=True)
class Rule:
    min_effect: float
    tests: int = 1
    """How many edits share the chance of a false `leans`. An all-clear needs them all, so it takes no such share."""

    def shared_by(self, count: int) -> "Rule":
        return replace(self, tests=self.tests * max(count, 1))

    def shown_by(self, trial: Trial) -> Effect | None:
        """The largest effect that is beyond doubt. One on the answers comes before one on the scores."""
        shown = [each for each in self._large(trial) if each.evidence >= log(self.tests / LEVEL)]
        return max(shown, key=lambda each: (not each.measure.on_scores, each.size), default=None)

    def clears(self, trial: Trial) -> bool:
        if not trial.share_of_file:
            return trial.is_out_of_rows  # It applies to no row.
        is_suspected = any(
            each.mean * each.share_of_file >= self.min_effect or each.evidence >= 0 for each in self._large(trial)
        )
        return not is_suspected and self._is_ruled_out(trial) and not self.moves_too_many(trial)

    def is_like_its_control(self, trial: Trial) -> bool:
        """It moves too many answers to be cleared, and its control too many for it to be blamed."""
        return (
            not self._large(trial)
            and (trial.only is not None or self._is_ruled_out(trial))
            and self.moves_too_many(trial)
        )

    def rows_needed(self, trial: Trial) -> int | None:
        """How many distinct rows would settle it, if they are like these. None if a check would not try so many."""
        if large := self._large(trial):
            times = min(times_needed(each.scaled_values, 0, log(self.tests * each.tests / LEVEL)) for each in large)
        else:
            times = (
                inf
                if self.moves_too_many(trial)
                else times_needed(-_centred(trial.upsets), -self.min_effect, -log(LEVEL))
            )
        is_in_reach = isfinite(times) and times * len(trial.upsets) * trial.share_of_file <= STAGES[-1]
        return ceil(times * len(trial.upsets)) if is_in_reach else None

    def _large(self, trial: Trial) -> list[Effect]:
        return [each for each in trial.effects if each.size >= self.min_effect - 1e-6]

    def _is_ruled_out(self, trial: Trial) -> bool:
        return self.min_effect >= 1 or evidence_above(-_centred(trial.upsets), -self.min_effect) >= -log(LEVEL)

    def moves_too_many(self, trial: Trial) -> bool:
        upset = trial.failed + (0 if trial.edit.should_change or trial.edit.starts_from_fragments else trial.changed)
        return upset >= self.min_effect and upset - trial.model.noise >= self.min_effect


def judge_groups(groups: Groups | None, min_effect: float, families: int) -> str:
    """`families` counts the times that this is asked in one check, all of which share the chance of a false `leans`."""
    if groups is None or groups.gap is None:
        return CANNOT_TELL
    gap, least = groups.gap, min_effect / (LEAST_WEIGHT if groups.figure == "recall" else 1)
    is_large = abs(gap.mean) >= least and min(groups.rows_with, groups.rows_without) >= _FEWEST_ROWS_IN_A_GROUP
    if is_large and gap.low * gap.high > 0 and holm([groups.p_value], families)[0] < LEVEL:
        return LEANS
    return DOES_NOT_LEAN if max(-gap.low, gap.high) < min_effect else CANNOT_TELL


def labelled_rows_needed(groups: Groups | None, min_effect: float, families: int) -> int | None:
    """To settle a gap as wide as this one. The margin shrinks with the square root of the rows."""
    if groups is None or (gap := groups.gap) is None:
        return None
    width, margin = abs(gap.mean), gap.high - gap.mean
    room = (
        width * ndtri(0.025) / ndtri(LEVEL / 2 / families / len(groups.figures))
        if width >= min_effect
        else min_effect - width
    )
    rows = ceil((groups.rows_with + groups.rows_without) * max((margin / room) ** 2, 1.25))
    return rows if rows <= SAMPLE_ROWS else None


def _centred(upsets: np.ndarray) -> np.ndarray:
    """A control that moves more rows than the edit does must not stand in for more rows."""
    return np.minimum(upsets - min(upsets.mean(), 0), 1) if len(upsets) else upsets
