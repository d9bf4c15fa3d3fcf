"""Scores the plain model and the treated one on each set of rows."""

from collections.abc import Sequence

import numpy as np

from msft_trainer.comparing.built_anti_test import BuiltAntiTest
from msft_trainer.data.near_copies import near_copy_ids
from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, expected_counts
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import balancing_weights, difference
from msft_trainer.fixing.results import AGAINST, HELD_OUT, PRODUCTION, REVERSED, ChangedRow, Difference
from msft_trainer.labelling.production import Production
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts.base import Shortcut, joint_groups, rows_of

_TEST_FILES: tuple[str, ...] = ("test", "anti")
_MOST_ROWS = 5_000
_CHANGED_SHOWN = 4


class Figures:
    def __init__(self, splits: Splits, plain: Model, real_rows: str, seed: int) -> None:
        """`real_rows` is the name under which the held-out rows are reported."""
        self._splits, self._target, self._plain, self._real_rows, self._seed = (
            splits,
            splits.target,
            plain,
            real_rows,
            seed,
        )
        self._tables = {name: table for name, table in splits.tables.items() if name in _TEST_FILES}
        self._tables[real_rows] = splits.tables[HELD_OUT].sample(_MOST_ROWS, seed)
        self.scores: dict[str, dict[str, float]] = {"plain": {}}
        self.differences: dict[str, Difference] = {}
        self.changed_rows: list[ChangedRow] = []
        for name, table in self._tables.items():
            self._score("plain", name, table, plain.outputs(table))

    def compare(self, treated: Model, shortcuts: Sequence[Shortcut]) -> None:
        for name, table in (self._tables | self._misleading_rows(shortcuts)).items():
            self._add(name, table, treated.outputs(table))

    def add_production(self, production: Production, outputs: np.ndarray) -> None:
        table, target = production.labelled, self._target
        self._add(PRODUCTION, table, outputs, production.weights)
        labels, rows = target.encode(table), rows_of(table)
        plain, treated = target.from_outputs(self._plain.outputs(table)), target.from_outputs(outputs)
        gains = target.sign * (target.row_scores(labels, treated).astype(float) - target.row_scores(labels, plain))
        spelt = [[str(each) for each in target.spelt(answers, ", ")] for answers in (labels, plain, treated)]
        for sign in (1, -1):
            for row in np.argsort(-sign * gains, kind="stable")[: min(_CHANGED_SHOWN, int((sign * gains > 0).sum()))]:
                self.changed_rows.append(
                    ChangedRow(list(rows[row]), spelt[0][row], spelt[1][row], spelt[2][row], sign > 0)
                )

    def has_learnt(self, model: str) -> bool:
        prefix = f"{self._real_rows}_"
        own = {key.removeprefix(prefix): value for key, value in self.scores[model].items() if key.startswith(prefix)}
        return not self._target.is_no_better_than_constant(own)

    def _misleading_rows(self, shortcuts: Sequence[Shortcut]) -> dict[str, Table]:
        """The held-out rows with the cues reversed or, if no edit does that, those that go against them as written."""
        if not shortcuts:
            return {}
        table, target = self._tables[self._real_rows], self._target
        if built := BuiltAntiTest.reversing(list(shortcuts), self._splits, self._seed):
            return {REVERSED: built.table}
        groups = np.unique(joint_groups([each.fitted(table) for each in shortcuts], table), return_inverse=True)[1]
        counts = crosstab(groups, strata := target.strata(target.encode(table)))
        against = np.flatnonzero((counts < expected_counts(counts))[groups, strata])
        return {AGAINST: table.take(against)} if len(against) else {}

    def _add(self, name: str, table: Table, outputs: np.ndarray, weights: np.ndarray | None = None) -> None:
        plain, target = self._plain.outputs(table), self._target
        self._score("plain", name, table, plain, weights)
        self._score("treated", name, table, outputs, weights)
        answers = target.from_outputs(plain), target.from_outputs(outputs)
        self.differences[name] = difference(target, target.encode(table), answers, near_copy_ids(table.texts), weights)

    def _score(
        self, model: str, name: str, table: Table, outputs: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        target, labels = self._target, self._target.encode(table)
        answers = target.from_outputs(outputs)
        scores = target.score(labels, answers, outputs=outputs)
        scores[f"balanced_{target.row_figure}"] = float(
            balancing_weights(target.strata(labels), weights) @ target.row_scores(labels, answers)
        )
        self.scores.setdefault(model, {}).update({f"{name}_{key}": value for key, value in scores.items()})
