"""Runs every test of a suspect, on one model or on two side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from msft_trainer.checking import sentences
from msft_trainer.checking.answers import Answers
from msft_trainer.checking.anti_test import observed_leaning, reversed_rows, stored_leaning
from msft_trainer.checking.figures import edit_result, ranked_members
from msft_trainer.checking.groups import compare_groups
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, AntiTest, EditResult, Groups, Result
from msft_trainer.checking.sample import Sample
from msft_trainer.checking.search import MODEST, Effort, Search
from msft_trainer.checking.trial import Trial, advance
from msft_trainer.checking.verdict import Rule, judge_groups, labelled_rows_needed
from msft_trainer.checking.word_edits import Addition
from msft_trainer.data.table import Table
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.base import Row
from msft_trainer.text.language import is_other_than_english

EXTRA_HOLDERS = 300
"""Rows with a rare cue are sought beyond the sample."""
ANTI_TEST_ROWS = 500
_ANTI_TEST_FIGURES = ("accuracy", "macro_f1", "majority_accuracy", "mae", "constant_mae")
_MEMBERS_SHOWN = 3


class Checker:
    def __init__(
        self,
        table: Table,
        models: Sequence[Predictor],
        suspects: Sequence[Shortcut],
        min_effect: float,
        seed: int,
        effort: Effort = MODEST,
    ) -> None:
        self._rule, self._effort = Rule(min_effect).shared_by(len(suspects)), effort
        self.sample = Sample(table, seed, effort.sample_rows)
        self._table = self.sample.table
        self.suspects = [suspect.fitted(self._table) for suspect in suspects]
        self._holders = [suspect.holders(self._table) for suspect in self.suspects]
        first = Answers(models[0], table, self.sample)
        self.models = [first, *(Answers(model, table, self.sample, like=first) for model in models[1:])]
        self.target, self.unit = first.target, first.unit
        self._is_usable = self._table.is_labelled & self.sample.is_original
        if self._table.is_labelled.all():
            self._classes = self.target.strata(self._labels)
        else:
            self._classes = np.pad(first.classes, (0, len(self.sample.rows) - self.sample.size), constant_values=-1)

    @property
    def _labels(self) -> np.ndarray:
        """Not kept, since a function can give a new label at any time, and a row of marks then has to grow."""
        return self.target.encode(self._table)

    def results(self, efforts: Sequence[Effort] = ()) -> list[Result]:
        """`efforts` gives each suspect one of its own. The sample of rows stays the same."""
        efforts = efforts or [self._effort] * len(self.suspects)
        return [self._results(*each) for each in zip(self.suspects, self._holders, efforts, strict=True)]

    def _results(self, suspect: Shortcut, holders: np.ndarray, effort: Effort) -> Result:
        if suspect.is_english and self._is_other_language:
            untried = _result_of(suspect, CANNOT_TELL, sentences.NOT_TRIED, sentences.OTHER_LANGUAGE)
            return replace(untried, against=untried if len(self.models) > 1 else None)
        searches = [Search(suspect, self._classes, model, self._rule, effort) for model in self.models]
        is_extra = holders & (np.cumsum(holders) <= EXTRA_HOLDERS) & (not effort.is_quick)
        compared = np.flatnonzero(self._is_usable & (is_extra | (np.arange(len(holders)) < self.sample.size)))
        results = [self._result(suspect, each, self._groups(each.model, compared, holders)) for each in searches]
        edits = [edit for result in results for edit in result.edits]
        anti_test = None if effort.is_quick else self._anti_test(suspect, compared, holders, edits)
        for result, model in zip(results, self.models, strict=True):
            result.anti_test = anti_test and self._scored(model, *anti_test)
        if len(results) == 1:
            return results[0]
        paired = {trial.edit.description: self._difference(trial) for each in searches for trial in _shown(each)}
        if anti_test is not None:
            rows, edited, _ = anti_test
            now, then = (
                self.target.row_scores(self._labels[rows], self._predictions(each, edited)) for each in self.models
            )
            paired[f"anti_test_{self.target.row_figure}"] = mean_interval(now.astype(float) - then, self.unit)
        return replace(results[0], against=results[1], differences=paired)

    def _result(self, suspect: Shortcut, search: Search, groups: Groups | None) -> Result:
        rule, trials = self._rule, _shown(search)
        edits = [edit_result(trial, search.shown_by(trial)) for trial in trials]
        by_groups = judge_groups(groups, rule.min_effect, rule.tests)
        if edits:
            verdict, needed = search.verdict, search.rows_needed
            finding, reason = (
                sentences.edit_sentence(edits[0], self.target, verdict),
                sentences.edit_reason(search, needed),
            )
        else:
            verdict, needed = by_groups, labelled_rows_needed(groups, rule.min_effect, rule.tests)
            finding = sentences.group_sentence(groups, self.target, search.model.unit)
            reason = sentences.group_reason(groups, verdict, rule.min_effect, needed)
        if verdict != LEANS and (failed := 1 - search.model.is_answered.mean()) >= rule.min_effect:
            verdict, reason, needed = CANNOT_TELL, sentences.too_many_failures(failed, "rows"), None
        elif verdict == DOES_NOT_LEAN and by_groups == LEANS:
            verdict, reason = CANNOT_TELL, sentences.GROUPS_DIFFER
        way = edits[0].direction if edits and search.is_list else None
        return replace(
            _result_of(suspect, verdict, finding, reason),
            edits=edits,
            members=ranked_members(_ranked(search), way.label) if way else [],
            groups=groups,
            uncleared_words=search.uncleared_words,
            rows_needed=needed if verdict == CANNOT_TELL else None,
        )

    @cached_property
    def _is_other_language(self) -> bool:
        return is_other_than_english(text for row in self.sample.rows[: self.sample.size] for text in row)

    def _difference(self, trial: Trial) -> Interval:
        """Both models get the same edits of the same random rows, which neither of them picked."""
        pair = [Trial(trial.edit, model) for model in self.models]
        for each in pair:
            advance([each], max(self._effort.rows, min(trial.stage, 2 * self._effort.rows)))
        seen = [each.observed() for each in pair]
        usable = [each.numbers[each.is_drawn & each.is_original & ~each.own.failed] for each in seen]
        now, then = (each.own.changed[np.isin(each.numbers, np.intersect1d(*usable))] for each in seen)
        return mean_interval(now.astype(float) - then) if len(now) else Interval(0.0, -1.0, 1.0, 0)

    def _groups(self, model: Answers, rows: np.ndarray, holders: np.ndarray) -> Groups | None:
        (replies,) = model.replies([self.sample.rows[row] for row in rows])
        if not len(rows := rows[~replies.failed]):
            return None
        predictions = model.predictions(replies)[~replies.failed]
        return compare_groups(self.target, self._labels[rows], predictions, holders[rows], model.unit)

    def _anti_test(
        self, suspect: Shortcut, compared: np.ndarray, holders: np.ndarray, edits: Sequence[EditResult]
    ) -> tuple[np.ndarray, list[Row], np.ndarray] | None:
        """The rows, their edited texts, and the cue's leaning: the audit's, else these rows', else the model's."""
        if not len(rows := np.flatnonzero(self._is_usable[: self.sample.size])[:ANTI_TEST_ROWS]):
            return None
        leaning = stored_leaning(suspect, self.target)
        if leaning is None:
            leaning = observed_leaning(self.target, self._labels[compared], holders[compared])
        for edit in sorted(edits, key=lambda edit: -edit.effect.mean):
            if leaning is None and edit.direction and edit.name in ("add", "swap"):
                leaning = (np.array(self.target.names) == edit.direction.label) * edit.direction.sign
        edited = leaning is not None and reversed_rows(
            suspect, self._table, self.target, leaning, rows.tolist(), self.sample.seed
        )
        if not edited or leaning is None:
            return None
        unedited = [self.sample.rows[row] for row in rows]
        failed = np.any([each.failed for model in self.models for each in model.replies(unedited, edited)], axis=0)
        return None if failed.all() else (rows[~failed], [edited[row] for row in np.flatnonzero(~failed)], leaning)

    def _scored(self, model: Answers, rows: np.ndarray, edited: list[Row], leaning: np.ndarray) -> AntiTest:
        unedited = [self.sample.rows[row] for row in rows]
        scores = [self.target.score(self._labels[rows], self._predictions(model, each)) for each in (unedited, edited)]
        before, after = ({key: each[key] for key in _ANTI_TEST_FIGURES if key in each} for each in scores)
        usual = [name for name, share in zip(self.target.names, leaning, strict=False) if share > 0]
        return AntiTest(len(rows), sum(map(tuple.__ne__, unedited, edited)), usual, before, after)

    def _predictions(self, model: Answers, rows: list[Row]) -> np.ndarray:
        return model.predictions(*model.replies(rows))


def _result_of(suspect: Shortcut, verdict: str, finding: str, reason: str) -> Result:
    return Result(suspect.title, suspect.kind, suspect.words, verdict, finding, reason, shortcut=suspect.to_json())


def _ranked(search: Search) -> list[Trial]:
    """The most telling first: one that leans, and else one that is open, on enough rows to quote."""
    tried, is_open = [trial for trial in search.trials if trial.share_of_file], {*search.open_trials}
    enough = min(search.effort.rows // 2, max((trial.stage for trial in tried), default=0))
    leans = search.verdict == LEANS

    def rank(trial: Trial) -> tuple[bool, bool, bool, float]:
        # One word at no particular place is the plainest finding, so the others lead only where they do much more.
        is_placed = isinstance(trial.edit, Addition) and not trial.edit.slot.is_plain
        is_team = search.is_list and trial.edit.name == "add" and not isinstance(trial.edit, Addition)
        size = (trial.size if leans or trial.edit.starts_from_fragments else trial.changed) * (
            0.5 if is_team else 0.75 if is_placed else 1
        )
        return not search.shown_by(trial), trial.stage < enough, trial not in is_open, -round(size, 6)

    return sorted(tried, key=rank)


def _shown(search: Search) -> list[Trial]:
    """Every edit, but of a list only the first few members."""
    ranked = _ranked(search)
    members = [trial for trial in ranked if search.is_list and isinstance(trial.edit, Addition)]
    return [trial for trial in ranked if trial not in members[_MEMBERS_SHOWN:]]
