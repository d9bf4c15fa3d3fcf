"""Runs every test of a suspect, on one model or on two side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from msft_trainer.checking import verdict as rule
from msft_trainer.checking.answers import Answers
from msft_trainer.checking.anti_test import observed_leaning, reversed_rows, stored_leaning
from msft_trainer.checking.groups import compare_groups
from msft_trainer.checking.members import member_edits, moves_by_word, moving_words, ranked_members
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, AntiTest, Groups, Member, Result
from msft_trainer.checking.trial import Trial, changes_of
from msft_trainer.data.splitter import text_ids
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts import Shortcut, Wording
from msft_trainer.shortcuts.base import Edit, Row, rows_of
from msft_trainer.stats.intervals import mean_interval

SAMPLE_ROWS = 2_000
SEARCHED_ROWS, EXTRA_HOLDERS = 20_000, 300
"""Rows with a rare cue are sought beyond the sample."""
EDITED_ROWS = (200, 800)
"""The second number is tried only if the first leaves the verdict open."""
ANTI_TEST_ROWS = 500
_SCREEN_ROWS, _SCREEN_TEXTS = 16, 1_000
_CLOSE_CALLS, _FEWEST_CLOSE_CALLS = 80, 30
_ANTI_TEST_FIGURES = ("accuracy", "macro_f1", "majority_accuracy", "mae", "constant_mae")


class Checker:
    def __init__(
        self, table: Table, models: Sequence[Predictor], suspects: Sequence[Shortcut], min_effect: float, seed: int
    ) -> None:
        self._min_effect, self._seed = min_effect, seed
        self._families = len(suspects) * len(EDITED_ROWS)
        pool = _pool(table, seed)
        self.suspects = [suspect.fitted(pool) for suspect in suspects]
        self.sampled = min(len(pool.frame), SAMPLE_ROWS)
        holders = [suspect.holders(pool) for suspect in self.suspects]
        extras = [np.flatnonzero(each)[:EXTRA_HOLDERS] for each in holders]
        kept = np.union1d(np.arange(self.sampled), np.concatenate(extras))
        self._table, self._holders = pool.take(kept), [each[kept] for each in holders]
        self._rows = rows_of(self._table)
        # One suspect's extra rows would skew another's groups.
        self._compared = [((kept < self.sampled) | np.isin(kept, extra)) & self._table.is_labelled for extra in extras]

        first = Answers(models[0], table, self._rows)
        self._models = [first, *(Answers(model, table, self._rows, like=first) for model in models[1:])]
        self.target, self.unit = first.target, first.unit
        self._labels = self.target.encode(self._table) if self._table.is_labelled.any() else None
        (outputs,) = first.outputs(self._rows)
        answers = self.target.strata(self.target.from_outputs(outputs))
        self._classes = answers if self._labels is None else self.target.strata(np.nan_to_num(self._labels))
        # A rare answer must not drown among the others, so the rows of each answer take turns.
        self._order = _taking_turns(answers, np.arange(len(answers)))
        sureness = np.zeros(len(answers)) if self.target.is_continuous else np.abs(outputs - 0.5).min(axis=1)
        by_doubt = _taking_turns(answers, np.argsort(sureness, kind="stable"))
        self._screened = by_doubt[: min(_SCREEN_ROWS, len(answers) // 5)]
        close_calls = by_doubt[len(self._screened) :][: min(_CLOSE_CALLS, len(answers) // 10)]
        self._close_calls = {*close_calls} if np.ptp(sureness) and len(close_calls) >= _FEWEST_CLOSE_CALLS else set()

    def results(self) -> list[Result]:
        return [self._result(number) for number in range(len(self.suspects))]

    def moving_words(self) -> list[Member]:
        return moving_words(self._rows, [self._rows[row] for row in self._screened], self._models[0], self._seed)

    def _result(self, number: int) -> Result:
        suspect = self.suspects[number]
        edits, order, members = self._edits(suspect)
        for count in EDITED_ROWS:
            made = [(edit, changes) for edit in edits if (changes := changes_of(edit, order, count, self._seed))]
            trials = [[Trial(*each, model) for each in made] for model in self._models]
            verdicts = [rule.judge_edits(each, self._min_effect, self._families) for each in trials]
            if CANNOT_TELL not in verdicts:
                break
        ranked = sorted(range(len(made)), key=lambda place: -max(each[place].strength for each in trials))
        anti_test = self._anti_test(number, [trials[0][place] for place in ranked])

        results = []
        for model, own, verdict, listed in zip(self._models, trials, verdicts, members, strict=True):
            groups = self._groups(number, model)
            by_groups = rule.judge_groups(groups, self._min_effect, self._families)
            groups_differ = verdict == DOES_NOT_LEAN and by_groups == LEANS
            verdict = by_groups if not edits else CANNOT_TELL if groups_differ else verdict
            shown = [trial.result() for trial in rule.most_telling_first(own, self._min_effect, self._families)]
            results.append(
                Result(
                    title=suspect.title,
                    kind=suspect.kind,
                    words=suspect.words,
                    verdict=verdict,
                    finding=rule.edit_sentence(shown[0], self.target, verdict)
                    if shown
                    else rule.group_sentence(groups, self.target, self.unit),
                    reason=rule.reason(verdict, shown, self._min_effect, groups_differ=groups_differ),
                    edits=shown,
                    members=listed,
                    groups=groups,
                    anti_test=anti_test and self._scored(model, *anti_test),
                    shortcut=suspect.to_json(),
                )
            )
        if len(results) == 1:
            return results[0]
        paired = {}
        for new, old in ((trials[0][place], trials[1][place]) for place in ranked):
            paired[new.edit.description] = mean_interval(new.changed.astype(float) - old.changed)
        if anti_test is not None:
            now, then = (self._row_scores(model, *anti_test[:2]) for model in self._models)
            paired[f"anti_test_{self.target.row_figure}"] = mean_interval(now - then, self.unit)
        return replace(results[0], against=results[1], differences=paired)

    def _edits(self, suspect: Shortcut) -> tuple[list[Edit], list[int], list[list[Member]]]:
        """The edits, the rows to make them to, and each model's ranking of a list's members."""
        edits = suspect.edits(self._table, self._classes)
        if not isinstance(suspect, Wording) or len(suspect.phrases) < 2 or not self._screened:
            return edits, self._order, [[] for _ in self._models]
        screened = self._screened[: max(_SCREEN_TEXTS // len(suspect.phrases), 4)]
        rows, sides = [self._rows[row] for row in screened], suspect.sides(self._table)
        moves = [moves_by_word(suspect, rows, sides, model, self._seed) for model in self._models]
        members = [ranked_members(suspect, each, self.target.names) for each in moves]
        found = [
            edit
            for each in members
            for edit in member_edits(suspect, each, self._table, self._classes, self._close_calls)
        ]
        edits = [*{edit.description: edit for edit in found}.values(), *(edit for edit in edits if edit.name != "add")]
        # The rows that picked the members would flatter them.
        return edits, [row for row in self._order if row not in screened], members

    def _groups(self, number: int, model: Answers) -> Groups | None:
        if self._labels is None:
            return None
        rows = self._compared[number]
        predictions = self.target.from_outputs(model.outputs(self._rows)[0])[rows]
        labels = self.target.encode(self._table)[rows]
        return compare_groups(self.target, labels, predictions, self._holders[number][rows], self.unit)

    def _anti_test(self, number: int, trials: Sequence[Trial]) -> tuple[np.ndarray, list[Row], np.ndarray] | None:
        """The rows, their edited texts, and the cue's leaning: the audit's, else these rows', else the model's."""
        rows = np.flatnonzero(self._table.is_labelled[: self.sampled])[:ANTI_TEST_ROWS]
        if self._labels is None or not len(rows):
            return None
        suspect, compared = self.suspects[number], self._compared[number]
        leaning = stored_leaning(suspect, self.target)
        if leaning is None:
            leaning = observed_leaning(self.target, self._labels[compared], self._holders[number][compared])
        for trial in trials:
            if leaning is None and trial.direction and trial.edit.name in ("add", "swap"):
                leaning = np.eye(len(self.target.names))[trial.direction[0]] * trial.direction[1]
        edited = leaning is not None and reversed_rows(
            suspect, self._table, self.target, leaning, rows.tolist(), self._seed
        )
        return (rows, edited, leaning) if edited and leaning is not None else None

    def _scored(self, model: Answers, rows: np.ndarray, edited: list[Row], leaning: np.ndarray) -> AntiTest:
        unedited = [self._rows[row] for row in rows]
        answers = [self.target.from_outputs(outputs) for outputs in model.outputs(unedited, edited)]
        scores = [self.target.score(self.target.encode(self._table)[rows], each) for each in answers]
        before, after = ({key: each[key] for key in _ANTI_TEST_FIGURES if key in each} for each in scores)
        usual = [name for name, share in zip(self.target.names, leaning, strict=False) if share > 0]
        return AntiTest(len(rows), sum(map(tuple.__ne__, unedited, edited)), usual, before, after)

    def _row_scores(self, model: Answers, rows: np.ndarray, edited: list[Row]) -> np.ndarray:
        predictions = self.target.from_outputs(model.outputs(edited)[0])
        return self.target.row_scores(self.target.encode(self._table)[rows], predictions).astype(float)


def _pool(table: Table, seed: int) -> Table:
    """Distinct rows in a seeded order. Copies of a text would pass for more evidence."""
    pool = table.take(np.random.default_rng(seed).permutation(len(table.frame))[:SEARCHED_ROWS])
    has_text = np.array([all(map(str.strip, row)) for row in rows_of(pool)])
    if not has_text.any():
        raise UsageError(f"No row of {table.source} has a text in {' and '.join(table.text_columns)}.")
    return pool.take(np.flatnonzero(has_text & ~pd.Series(text_ids(pool.texts)).duplicated().to_numpy()))


def _taking_turns(classes: np.ndarray, order: np.ndarray) -> list[int]:
    turns = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    return order[np.argsort(turns, kind="stable")].tolist()
