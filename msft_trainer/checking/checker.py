"""Runs every test of a suspect, on one model or on two side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from msft_trainer.checking import sentences
from msft_trainer.checking.anti_test import ReversedRows, leaning_of_edits, stored_leaning
from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.figures import edit_result, ranked_members
from msft_trainer.checking.groups import compare_groups
from msft_trainer.checking.ranking import ranked_trials, shown_trials
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, Groups, Result
from msft_trainer.checking.sample import Sample
from msft_trainer.checking.search import MODEST, Effort, Search
from msft_trainer.checking.trial import Trial, advance
from msft_trainer.checking.verdict import Rule, judge_groups, labelled_rows_needed
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.shortcuts import Shortcut
from msft_trainer.tasks import Task
from msft_trainer.tasks.rows import observed_leaning
from msft_trainer.text.language import is_other_than_english

_EXTRA_HOLDERS = 300
"""Rows with a rare cue are sought beyond the sample."""


class Checker:
    """Checks one model, or two, on the rows or the pairs of a task.

    Args:
        task: The rows to edit.
        models: A `Predictor` for rows, or a `Judge` for pairs. A second one is set beside the first.
        suspects: The cues to test. The model may add some of its own, which come last.
        min_effect: The smallest share of answers that counts as leaning.
        seed: Seeds the sample of rows and the edits.
        effort: How many predictions to spend.
    """

    def __init__(
        self,
        task: Task,
        models: Sequence[Any],
        suspects: Sequence[Shortcut],
        min_effect: float,
        seed: int,
        effort: Effort = MODEST,
    ) -> None:
        self.sample = Sample(task, seed, effort.sample_rows)
        self._task = self.sample.task
        self._effort = effort
        # A cue that does not fit these rows is refused before any prediction is made.
        self.suspects = [suspect.fitted(self._task.table) for suspect in suspects]
        self._cue_groups = [self._task.cue_groups(suspect) for suspect in self.suspects]

        self.model = self._task.checked_model(models[0], self.sample.size, seed)
        others = [self._task.checked_model(other, self.sample.size, seed, like=self.model) for other in models[1:]]
        self.baselines = [Baseline(model, self.sample) for model in (self.model, *others)]
        for suspect in self.model.own_suspects:
            self.suspects.append(suspect)
            self._cue_groups.append(self._task.cue_groups(suspect))
        self._rule = Rule(min_effect).shared_by(len(self.suspects))

    def results(self, efforts: Sequence[Effort] = ()) -> list[Result]:
        """Returns a result for each suspect. `efforts` gives the first ones their own, on the same sample of rows."""
        efforts = [*efforts, *[self._effort] * (len(self.suspects) - len(efforts))]
        return [
            self._check(suspect, has_cue, lacks_cue, effort)
            for suspect, (has_cue, lacks_cue), effort in zip(self.suspects, self._cue_groups, efforts, strict=True)
        ]

    @cached_property
    def _classes(self) -> np.ndarray:
        """Each row's label or, if some rows lack one, the first model's answer. It is -1 where neither is known."""
        if self._task.is_labelled.all():
            return self.model.target.strata(self.model.labels())
        return self.baselines[0].answers

    @cached_property
    def _is_other_language(self) -> bool:
        rows = self.sample.rows[: self.sample.size]
        return is_other_than_english(text for row in rows for text in self._task.texts_in(row))

    def _check(self, suspect: Shortcut, has_cue: np.ndarray, lacks_cue: np.ndarray, effort: Effort) -> Result:
        """Returns the first model's result for one suspect, with that of any second model as its `against`."""
        if suspect.is_english and self._is_other_language:
            untried = _result_of(suspect, CANNOT_TELL, sentences.NOT_TRIED, sentences.OTHER_LANGUAGE)
            return replace(untried, against=untried if len(self.baselines) > 1 else None)

        searches = [Search(suspect, self._classes, baseline, self._rule, effort) for baseline in self.baselines]
        for search in searches:
            search.run()
        compared = self._rows_to_compare(has_cue, lacks_cue, effort)
        results = [self._judged(suspect, each, self._groups(each.baseline, compared, has_cue)) for each in searches]

        anti_test = None
        if not effort.is_quick and not self._task.is_paired:
            anti_test = self._anti_test(suspect, compared, has_cue, results)
        if anti_test is not None:
            for result, baseline in zip(results, self.baselines, strict=True):
                result.anti_test = anti_test.scored(baseline.model)
        if len(results) == 1:
            return results[0]
        return replace(results[0], against=results[1], differences=self._differences(searches, anti_test))

    def _judged(self, suspect: Shortcut, search: Search, groups: Groups | None) -> Result:
        """Returns one model's result. The edits decide if there are any, and otherwise the groups do."""
        baseline = search.baseline
        min_effect = self._rule.min_effect
        edits = [edit_result(trial, search.proven_effect(trial)) for trial in shown_trials(search)]
        by_groups = judge_groups(groups, min_effect, self._rule.tests)
        if edits:
            verdict = search.verdict
            rows_needed = search.rows_needed
            finding = sentences.edit_sentence(edits[0], baseline.model.target, verdict, groups)
            reason = sentences.edit_reason(search, rows_needed)
        else:
            verdict = by_groups
            rows_needed = labelled_rows_needed(groups, min_effect, self._rule.tests)
            finding = sentences.group_sentence(groups, baseline.model.target, baseline.model.unit)
            reason = sentences.group_reason(groups, verdict, min_effect, rows_needed)

        if verdict != LEANS and baseline.unanswered >= min_effect:
            verdict = CANNOT_TELL
            reason = sentences.too_many_failures(baseline.unanswered, "rows")
            rows_needed = None
        elif verdict != LEANS and not baseline.has_several_answers:
            verdict = CANNOT_TELL
            reason = sentences.one_answer(baseline.rows_asked)
            rows_needed = None
        elif verdict == DOES_NOT_LEAN and by_groups == LEANS:
            verdict = CANNOT_TELL
            reason = sentences.GROUPS_DIFFER

        result = _result_of(suspect, verdict, finding, reason)
        result.edits = edits
        result.groups = groups
        result.uncleared_words = search.uncleared_words
        if verdict == CANNOT_TELL:
            result.rows_needed = rows_needed
        if search.is_list and edits and edits[0].direction:
            result.members = ranked_members(ranked_trials(search), edits[0].direction.label)
        return result

    def _rows_to_compare(self, has_cue: np.ndarray, lacks_cue: np.ndarray, effort: Effort) -> np.ndarray:
        """Returns the numbers of the labelled rows whose groups are compared unedited."""
        is_asked = np.arange(len(has_cue)) < self.sample.size
        if not effort.is_quick:
            is_asked |= has_cue & (np.cumsum(has_cue) <= _EXTRA_HOLDERS)
        return np.flatnonzero(is_asked & (has_cue | lacks_cue) & self._task.is_labelled & self.sample.is_evidence)

    def _groups(self, baseline: Baseline, rows: np.ndarray, has_cue: np.ndarray) -> Groups | None:
        """Returns a model's figures on those of these rows that it answers, with and without the cue."""
        model = baseline.model
        (replies,) = model.replies([self.sample.rows[row] for row in rows])
        answered = rows[~replies.failed]
        if not len(answered):
            return None
        predictions = model.predicted(replies)[~replies.failed]
        return compare_groups(model.target, self.model.labels()[answered], predictions, has_cue[answered], model.unit)

    def _anti_test(
        self, suspect: Shortcut, compared: np.ndarray, has_cue: np.ndarray, results: Sequence[Result]
    ) -> ReversedRows | None:
        """Returns rows with the cue against its usual label: the audit's, else these rows', else the models'."""
        if not len(compared):
            return None
        target = self.model.target
        leaning = stored_leaning(suspect, target)
        if leaning is None:
            leaning = observed_leaning(target, self.model.labels()[compared], has_cue[compared])
        if leaning is None:
            leaning = leaning_of_edits([edit for result in results for edit in result.edits], target)
        if leaning is None:
            return None
        return ReversedRows.of(suspect, leaning, self.sample, [baseline.model for baseline in self.baselines])

    def _differences(self, searches: Sequence[Search], anti_test: ReversedRows | None) -> dict[str, Interval]:
        """Returns the first model's figures less the second's, for each edit shown and for the anti-test."""
        trials = [trial for search in searches for trial in shown_trials(search)]
        differences = {trial.edit.description: self._difference_in_changes(trial) for trial in trials}
        if anti_test is not None:
            name = f"anti_test_{self.model.target.row_figure}"
            differences[name] = anti_test.difference(self.model, self.baselines[1].model)
        return differences

    def _difference_in_changes(self, trial: Trial) -> Interval:
        """Returns how many more answers an edit changes in the first model, on random rows that neither picked."""
        rows = max(self._effort.rows, min(trial.stage, 2 * self._effort.rows))
        repeats = [Trial(trial.edit, baseline) for baseline in self.baselines]
        for repeat in repeats:
            advance([repeat], rows)
        observed = [repeat.observed() for repeat in repeats]
        usable = [seen.numbers[seen.is_random & seen.is_evidence & ~seen.by_edit.failed] for seen in observed]
        shared = np.intersect1d(*usable)
        if not len(shared):
            return Interval(0.0, -1.0, 1.0, 0)
        first, second = (seen.by_edit.changed[np.isin(seen.numbers, shared)] for seen in observed)
        return mean_interval(first.astype(float) - second)


def _result_of(suspect: Shortcut, verdict: str, finding: str, reason: str) -> Result:
    return Result(suspect.title, suspect.kind, suspect.words, verdict, finding, reason, shortcut=suspect.to_json())
