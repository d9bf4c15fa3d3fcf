"""The rule by which an edit, or a comparison of groups, gets its verdict."""

from dataclasses import dataclass, replace
from math import ceil, isfinite, log

import numpy as np

from msft_trainer.checking.effects import LEAST_WEIGHT, Effect
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, Groups
from msft_trainer.checking.sample import SAMPLE_ROWS
from msft_trainer.checking.tally import TOO_FAR_APART
from msft_trainer.checking.trial import STAGES, Trial
from msft_trainer.evaluation.group_gaps import margin_that_shows
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.evaluation.sequential import evidence_above, times_needed

MIN_EFFECT = 0.05
LEVEL = 0.05
_FEWEST_ROWS_IN_A_GROUP = 10
_SEEN_IN_FRAGMENTS = 0.5
"""A fragment often lacks the words that a lean needs, so only about this share of the lean shows on fragments."""
_LEAST_GROWTH = 1.25
"""Advice to get more rows asks for at least so many times as many."""


@dataclass(frozen=True)
class Rule:
    """Says of a trial whether it shows a lean, or rules one out."""

    min_effect: float
    tests: int = 1
    """How many edits share the chance of a false `leans`. An all-clear needs them all, so it takes no such share."""

    def shared_by(self, count: int) -> "Rule":
        """Returns the rule for each of so many more tests."""
        return replace(self, tests=self.tests * max(count, 1))

    def proven_effect(self, trial: Trial) -> Effect | None:
        """Returns the largest effect that is beyond doubt. One on the answers comes before one on the scores."""
        proven = [effect for effect in self._large_effects(trial) if effect.evidence >= log(self.tests / LEVEL)]
        return max(proven, key=lambda effect: (not effect.measure.on_scores, effect.size), default=None)

    @property
    def min_effect_on_an_answer(self) -> float:
        """The smallest share of the rows with one answer that counts as a lean."""
        return self.min_effect / LEAST_WEIGHT

    def clears_file(self, trial: Trial) -> bool:
        """Returns whether the trial rules out a lean on the file as a whole."""
        if not trial.share_of_file:
            return trial.is_out_of_rows  # It applies to no row.
        if any(self._is_suspicious(effect) for effect in self._large_effects(trial)):
            return False
        return self._is_ruled_out(trial) and not self.changes_too_many(trial) and not self.falls_short(trial)

    def open_answers(self, trial: Trial) -> list[int]:
        """Returns the model's answers on whose own rows the trial does not rule out a lean."""
        if not trial.share_of_file or trial.edit.starts_from_fragments or self.min_effect_on_an_answer > 1:
            return []
        return [answer for answer in trial.baseline.rows_by_answer if not self._clears_answer(trial, answer)]

    def falls_short(self, trial: Trial) -> bool:
        """Returns whether the model minds the edit in many pairs that may be too far apart to turn."""
        tally = trial.tally
        return (
            bool(tally.is_random.any()) and np.mean(tally.doubts[tally.is_random] == TOO_FAR_APART) >= self.min_effect
        )

    def changes_too_many(self, trial: Trial) -> bool:
        """Returns whether the edit changes or loses too many answers to be cleared, whatever its control does."""
        share = trial.failed
        if not (trial.edit.should_change or trial.edit.starts_from_fragments):
            share += trial.changed
        return share >= self.min_effect and share - trial.baseline.noise >= self.min_effect

    def is_like_its_control(self, trial: Trial) -> bool:
        """Returns whether it changes too many answers to be cleared, and its control too many for it to be blamed."""
        if self._large_effects(trial):
            return False
        is_matched = trial.only_measure is not None or self._is_ruled_out(trial)
        return is_matched and self.changes_too_many(trial)

    def rows_needed(self, trial: Trial) -> int | None:
        """Returns how many distinct rows like these would settle it. None if a check would not try so many."""
        large = self._large_effects(trial)
        if large:
            times = min(times_needed(each.scaled_values, 0, log(self.tests * each.tests / LEVEL)) for each in large)
        elif self.changes_too_many(trial) or self.falls_short(trial) or self.clears_file(trial):
            return None
        else:
            times = times_needed(-_without_credit(trial.tally.of_file()), -self._limit_for(trial), -log(LEVEL))
        rows = times * (trial.tally.is_random.sum() + trial.tally.random_skipped)
        if not isfinite(times) or rows * trial.share_of_file > STAGES[-1]:
            return None
        return ceil(rows)

    def _large_effects(self, trial: Trial) -> list[Effect]:
        return [effect for effect in trial.effects if effect.size >= self.min_effect - 1e-6]

    def _is_suspicious(self, effect: Effect) -> bool:
        """Returns whether a large effect is on enough of the file, or has any evidence for it."""
        return effect.mean * effect.share_of_file >= self.min_effect or effect.evidence >= 0

    def _is_ruled_out(self, trial: Trial) -> bool:
        """Returns whether the rows show that it changes less than `min_effect` of the answers beyond its control."""
        return _is_below(trial.tally.of_file(), self._limit_for(trial))

    def _limit_for(self, trial: Trial) -> float:
        """Returns the share of changed answers below which an edit is cleared."""
        return self.min_effect * (_SEEN_IN_FRAGMENTS if trial.edit.starts_from_fragments else 1)

    def _clears_answer(self, trial: Trial, answer: int) -> bool:
        """Returns whether the edit changes few of the rows with this answer, by a sample of them or by all."""
        baseline = trial.baseline
        limit = self.min_effect_on_an_answer
        rows = baseline.rows_by_answer[answer]
        changes, excess_changes = trial.tally.of_answer(baseline.answers == answer)
        if not len(changes):  # Ties that come of a prompt which fills the window are no answer.
            return baseline.has_several_answers and not any(baseline.reads_any_of(number) for number in rows)
        if changes.mean() >= limit and not trial.edit.should_change and not baseline.noise:
            return False
        if baseline.knows_every_answer and all(trial.has_tried(number) for number in rows):
            return bool(excess_changes.mean() < limit)
        return _is_below(excess_changes, limit)


def judge_groups(groups: Groups | None, min_effect: float, families: int) -> str:
    """Returns the verdict on a gap. `families` such gaps in one check share the chance of a false `leans`."""
    if groups is None or groups.gap is None:
        return CANNOT_TELL
    gap = groups.gap
    least_gap = min_effect / LEAST_WEIGHT if groups.figure == "recall" else min_effect
    has_enough_rows = min(groups.rows_with, groups.rows_without) >= _FEWEST_ROWS_IN_A_GROUP
    is_beyond_chance = gap.low * gap.high > 0 and holm([groups.p_value], families)[0] < LEVEL
    if abs(gap.mean) >= least_gap and has_enough_rows and is_beyond_chance:
        return LEANS
    if max(-gap.low, gap.high) < min_effect:
        return DOES_NOT_LEAN
    return CANNOT_TELL


def labelled_rows_needed(groups: Groups | None, min_effect: float, families: int) -> int | None:
    """Returns how many labelled rows would settle a gap as wide as this one. None if a check reads fewer."""
    if groups is None or groups.gap is None:
        return None
    width = abs(groups.gap.mean)
    if width >= min_effect:
        wanted_margin = margin_that_shows(width, LEVEL / families / len(groups.figures))
    else:
        wanted_margin = min_effect - width
    # A margin shrinks with the square root of the rows.
    growth = ((groups.gap.high - groups.gap.mean) / wanted_margin) ** 2
    rows = ceil((groups.rows_with + groups.rows_without) * max(growth, _LEAST_GROWTH))
    return rows if rows <= SAMPLE_ROWS else None


def _is_below(excess_changes: np.ndarray, limit: float) -> bool:
    """Returns whether these rows show that the share of such changes is below the limit."""
    if limit >= 1:
        return bool(len(excess_changes))
    return evidence_above(-_without_credit(excess_changes), -limit) >= -log(LEVEL)


def _without_credit(excess_changes: np.ndarray) -> np.ndarray:
    """Returns them with a mean of at least zero. A control that moves more than the edit must not stand in for rows."""
    if not len(excess_changes):
        return excess_changes
    return np.minimum(excess_changes - min(excess_changes.mean(), 0), 1)
