"""Checks a reward model or a judge: whether an edit that adds nothing to an answer changes which one it prefers."""

from collections.abc import Sequence
from math import hypot

import numpy as np
from scipy.special import ndtr

from msft_trainer.checking.answer_edits import AnswerEdit, edits_of
from msft_trainer.checking.preference_trial import ORDER, Judged, PreferenceTrial
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, GroupRow, Groups, Result
from msft_trainer.data.preferences import Preferences
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.models.judge import Judge
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.answer_cues import sides_of

STAGES = (100, 300, 1_000, 2_000)
"""How many pairs an edit that is still open has been tried on after each round."""
_ASKED_AGAIN, _MOST_UNANSWERED = 200, 0.5


class PreferenceChecker:
    def __init__(
        self, pairs: Preferences, judge: Judge, min_effect: float, seed: int, max_predictions: int | None
    ) -> None:
        self._judge, self._min_effect, self._seed, self._budget = judge, min_effect, seed, max_predictions or np.inf
        rng = np.random.default_rng(seed)
        by_prompt = np.argsort(rng.permutation(pairs.prompt_ids.max() + 1)[pairs.prompt_ids], kind="stable")
        sample = pairs.take(by_prompt[: STAGES[-1]])
        # A judge that favours the first answer must not seem to favour the chosen one.
        orders = rng.choice([1, -1], len(sample))
        shown = [pair if order > 0 else pair[::-1] for pair, order in zip(sample.pairs, orders, strict=True)]
        preferences = judge.preferences(shown)
        answered = np.flatnonzero(~np.isnan(preferences))
        self.unanswered = 1 - len(answered) / len(sample)
        if self.unanswered > _MOST_UNANSWERED or not preferences[answered].any():
            raise UsageError(
                f"The model gave no answer for {self.unanswered:.0%} of the pairs, and a tie for "
                f"{np.mean(preferences == 0):.0%}, so it cannot be checked. See that it reads as far as the answers, "
                'and that a judge returns "first", "second" or "tie".'
            )
        shown, preferences = [shown[row] for row in answered], preferences[answered]
        again = judge.preferences(shown[:_ASKED_AGAIN]) if judge.is_function else preferences
        self.noise = float(np.mean(np.abs(again - preferences[: len(again)]) > 0))
        self.sample, self._scores = sample.take(answered), (1 + orders[answered] * preferences) / 2
        self._judged = Judged(shown, preferences, self.sample.prompt_ids, self.noise)

    @property
    def accuracy(self) -> float:
        """A tie counts as half right."""
        return float(self._scores.mean())

    def results(self, cues: Sequence[Shortcut], *, tests_order: bool = False) -> list[Result]:
        cues = [cue.fitted(self.sample.responses) if cue.reads_text else cue for cue in cues]
        edits = [edits_of(cue) for cue in cues]
        tests = sum(map(len, edits)) + tests_order
        results = []
        for cue, own in zip(cues, edits, strict=True):
            result = self._result(cue.title, cue.kind, own, tests, self._groups(cue))
            result.words, result.shortcut = cue.words, cue.to_json()
            results.append(result)
        return results + (
            [self._result("The order of the answers", "order", [ORDER], tests, None)] if tests_order else []
        )

    def _result(self, title: str, kind: str, edits: list[AnswerEdit], tests: int, groups: Groups | None) -> Result:
        least, count = self._min_effect, len(self.sample)
        trials = [
            PreferenceTrial(edit, self._judge, self._judged, np.random.default_rng([self._seed, number]))
            for number, edit in enumerate(edits)
        ]
        spent, open_ = self._judge.predictions, trials
        for stage in dict.fromkeys(min(each, count) for each in STAGES):
            for trial in open_:
                trial.run_until(stage)
            open_ = [trial for trial in open_ if not (trial.has_rows and trial.is_cleared(least))]
            if (
                any(trial.shows_lean(least, tests) for trial in trials)
                or self._judge.predictions - spent >= self._budget
            ):
                break
        applied = sorted(
            (each for each in trials if each.has_rows), key=lambda each: (not each.shows_lean(least, tests), -each.size)
        )
        verdict, reason = self._verdict(trials, applied, tests, groups)
        seen = [_what_it_did(applied[0]) if applied else "No edit of this cue fits these pairs.", _accuracies(groups)]
        results = [trial.result(leans=trial.shows_lean(least, tests)) for trial in applied]
        return Result(title, kind, [], verdict, " ".join(filter(None, seen)), reason, results, groups=groups)

    def _verdict(
        self, trials: list[PreferenceTrial], applied: list[PreferenceTrial], tests: int, groups: Groups | None
    ) -> tuple[str, str]:
        least = self._min_effect
        if not applied:
            return CANNOT_TELL, "Only an edit can show that the cue itself decides."
        if applied[0].shows_lean(least, tests):
            return LEANS, "Chance does not explain so many turns one way."
        if self.unanswered >= least or any(trial.failed * trial.share >= least for trial in trials):
            return CANNOT_TELL, "The model gave no answer too often to be cleared."
        if open_ := [trial for trial in trials if not trial.is_cleared(least)]:
            if applied[0].size < least and any(trial.upsets.mean() >= least for trial in open_):
                return CANNOT_TELL, "An edit turns too many pairs to clear the model, but its control turns many too."
            if open_[0].tried < len(self.sample):
                return CANNOT_TELL, "The check stopped early. `msft check` without --max_predictions goes further."
            return CANNOT_TELL, "Pairs on more prompts may settle it."
        if groups and groups.gap and max(groups.gap.low, -groups.gap.high) > least:
            return CANNOT_TELL, "No edit moves it, but its accuracy depends on the cue too much for it to be cleared."
        return DOES_NOT_LEAN, f"No edit turns as many as {100 * least:g}% of the pairs."

    def _groups(self, cue: Shortcut) -> Groups | None:
        if not cue.reads_text and getattr(cue, "name", None) not in self.sample.responses.frame:
            return None
        sides = sides_of(cue, self.sample.responses)
        more, less = (self._accuracy_of(sides == side) for side in (1, -1))
        if more is None or less is None:
            return None
        gap, margin = more.mean - less.mean, hypot(*((each.high - each.low) / 2 for each in (more, less)))
        interval = Interval(gap, gap - margin, gap + margin, more.rows + less.rows)
        p_value = float(2 * ndtr(-1.96 * abs(gap) / margin))
        return Groups(more.rows, less.rows, [GroupRow("", "accuracy", more, less)], None, interval, p_value, "accuracy")

    def _accuracy_of(self, is_member: np.ndarray) -> Interval | None:
        if not is_member.any():
            return None
        scores, prompts = self._scores[is_member], np.unique(self.sample.prompt_ids[is_member], return_inverse=True)[1]
        by_prompt = mean_interval(np.bincount(prompts, scores) / np.bincount(prompts))
        mean, margin = float(scores.mean()), by_prompt.high - by_prompt.mean
        return Interval(mean, max(mean - margin, 0.0), min(mean + margin, 1.0), len(scores))


def _what_it_did(trial: PreferenceTrial) -> str:
    helps, hurts = (trial.turned(direction) for direction in (1, -1))
    said = (
        f"{trial.edit.description} turns the preference towards that answer in {helps.mean():.0%} of {len(helps):,} "
        f"pairs, and away from it in {hurts.mean():.0%}."
    )
    control = trial.control_gain.mean()
    return said + (f" Merely {trial.edit.control} turns {control:.0%} the same way." if control >= 0.005 else "")


def _accuracies(groups: Groups | None) -> str:
    if groups is None or not (more := groups.figures[0].with_cue) or not (less := groups.figures[0].without_cue):
        return ""
    return (
        f"The model is right on {more.mean:.0%} of the {more.rows:,} pairs whose chosen answer has more of the cue, "
        f"and on {less.mean:.0%} of the {less.rows:,} where it has less."
    )
