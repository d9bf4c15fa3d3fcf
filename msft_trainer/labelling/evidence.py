"""The labelled rows of a fix, with what each may prove, and the drawing of more."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from msft_trainer.data.near_copies import copies_of, family_ids
from msft_trainer.data.production import CANNOT_TELL
from msft_trainer.data.table import Table
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.picking import pick
from msft_trainer.labelling.production import Production
from msft_trainer.labelling.questions import Questions
from msft_trainer.labelling.record import MODEL, Draw, Given, Round
from msft_trainer.labelling.sheets import write_sheet
from msft_trainer.labelling.task import Texts, digest_of
from msft_trainer.labelling.weighting import Weight, answered_share, weights_of
from msft_trainer.models.predictor import as_marks

logger = logging.getLogger(__name__)

_MOST_MODEL_LABELS = 1_000


@dataclass
class Sheet:
    """The sheet that waits for labels."""

    path: str
    rows: int
    labelled_rows: int
    drawn_from: int
    is_for_proof: bool = False
    """Whether its rows were drawn to judge the model that was delivered."""


@dataclass
class LabelCounts:
    """What became of the rows that were drawn, and how many other labels there are."""

    proving: int
    """Labelled rows that stand for the log."""
    cannot_tell: int
    skipped: int
    disputed: int
    teaching_only: int
    """Labelled rows that do not stand for this log, such as those of an earlier one."""
    rounds: int


class Evidence:
    """Every labelled row of a production, as arrays in one order.

    Attributes:
        pool: The rows of the log that the old model has not trained on.
        rows: Every row with a usable label.
        table: The same, with their labels.
        weights: How many rows of the log each stands for. One that only teaches has 0.
        chances: With which each was drawn.
        earlier_weights: As `weights`, for the earlier logs, each of which weighs the same.
        is_by_model: Whether a model gave the label.
        families: A number for each row, which near-copies share.
    """

    def __init__(self, production: Production, train: Table | None, learnt: Collection[str], seed: int) -> None:
        """`learnt` has the digests of the labelled rows that the old model has trained on."""
        self._production = production
        self._record = production.record
        self._seed = seed
        self.task = production.task

        given = _usable(self._record.labels())
        in_training = _copies_in(train, [*production.pool.rows, *given])
        if dropped := len(in_training & given.keys()):
            logger.warning("Labelled production rows that are also training rows, and were dropped: %d.", dropped)
        trained_on = {texts for texts in (*production.pool.rows, *given) if digest_of(*texts) in learnt}
        self._seen = in_training | trained_on
        self.pool = production.pool.take(np.flatnonzero([row not in self._seen for row in production.pool.rows]))
        if (share := 1 - self.pool.weights.sum() / production.pool.weights.sum()) >= 0.01:
            message = "The model has trained on %.0f%% of the production rows, so those are left out of every figure."
            logger.warning(message, 100 * share)

        self.rows = [texts for texts in given if texts not in in_training]
        self.table = self.task.table(self.rows, [given[texts].label for texts in self.rows])
        self.is_by_model = np.array([given[texts].by == MODEL for texts in self.rows], dtype=bool)
        self.families = family_ids(self.table.texts) if self.rows else np.zeros(0, dtype=int)
        self.weights, self.chances = self._as_arrays(weights_of(self.rounds, self._record.is_answered))
        self.earlier_weights = self._earlier_weights()

    @cached_property
    def marks(self) -> np.ndarray:
        """The labels of the `rows`, with a column for each label, or the one column of a regression."""
        return as_marks(self.task.target, self.task.target.encode(self.table))

    @property
    def rounds(self) -> list[Round]:
        """The rounds of this log, without the rows that the old model has trained on."""
        rounds = [
            Round(each.number, each.log, [draw for draw in each.draws if draw.texts not in self._seen], each.judges)
            for each in self._record.rounds_of(self._production.log_number)
        ]
        return [each for each in rounds if each.draws]

    @property
    def answered_rounds(self) -> list[Round]:
        return [each for each in self.rounds if answered_share(each, self._record.is_answered)]

    @property
    def is_labelled_whole(self) -> bool:
        return bool(self._record.logs[self._production.log_number].get("whole"))

    @property
    def is_enough(self) -> bool:
        """Whether enough rows stand for the log, with two labels among them, to train on and to judge by."""
        proving = np.flatnonzero(self.weights)
        if len(proving) < FEWEST_LABELS or len(np.unique(self.families[proving])) < FEWEST_LABELS // 2:
            return False
        target = self.task.target
        return len(np.unique(target.strata(target.encode(self.table)[proving]))) > 1

    @property
    def counts(self) -> LabelCounts:
        drawn = {draw.texts for each in self.rounds for draw in each.draws}
        labels = self._record.labels()
        asked = {draw.texts for each in self.rounds if each.judges is None for draw in each.draws}
        asked |= {draw.texts for each in self.answered_rounds for draw in each.draws}
        if self.is_labelled_whole:
            asked = set(self.pool.rows)
        return LabelCounts(
            proving=int(np.count_nonzero(self.weights)),
            cannot_tell=sum(texts in labels and labels[texts].label == CANNOT_TELL for texts in drawn),
            skipped=sum(not self._record.is_answered(texts) for texts in asked),
            disputed=len(drawn & self._record.disagreements().keys()),
            teaching_only=int(np.count_nonzero(self.weights == 0)),
            rounds=len(self.answered_rounds),
        )

    def weights_in(self, drawn: Round) -> np.ndarray:
        """Returns each labelled row's weight by this round alone, and 0 for a row of any other."""
        return self._as_arrays(weights_of([drawn], self._record.is_answered))[0]

    def rows_to_draw(self, wanted: int | None, usual: int) -> int:
        """Returns how many more rows it takes to have drawn `wanted`, or `usual` for a log that has had none drawn."""
        if self.is_labelled_whole:
            return 0
        drawn = sum(len(each.draws) for each in self.rounds if each.judges is None or each in self.answered_rounds)
        if wanted is None:
            wanted = drawn or usual
        return max(min(wanted - drawn, len(self.undrawn)), 0)

    @property
    def undrawn(self) -> np.ndarray:
        """The places in the pool of the rows that a new round may draw."""
        counted = [each for each in self.rounds if each.judges is None or each in self.answered_rounds]
        drawn = {draw.texts for each in counted for draw in each.draws}
        return np.flatnonzero([row not in drawn for row in self.pool.rows])

    def draw(self, count: int, interest: np.ndarray, order: np.ndarray, judges: dict[str, Any] | None = None) -> None:
        """Records a new round. `interest` and `order` are those of `pick`, for the `undrawn` rows."""
        candidates = self.pool.take(self.undrawn)
        rng = np.random.default_rng([self._seed, len(self._record.rounds)])
        places, chances = pick(candidates.weights, interest, order, count, rng)
        drawn = candidates.take(places)
        draws = [
            Draw(texts, weight, chance, self._record.is_answered(texts))
            for texts, weight, chance in zip(drawn.rows, drawn.weights.tolist(), chances.tolist(), strict=True)
        ]
        with self._record.adding():
            self._record.add_round(self._production.log_number, draws, judges)
        self.weights, self.chances = self._as_arrays(weights_of(self.rounds, self._record.is_answered))

    def sheet(self, judges: dict[str, Any] | None = None) -> Sheet | None:
        """Returns the sheet of the rounds with these judges, which is written if need be. None if it has no gap."""
        rows = list(dict.fromkeys(draw.texts for each in self.rounds if each.judges == judges for draw in each.draws))
        labelled = sum(map(self._record.is_answered, rows))
        if labelled == len(rows):
            return None
        path = self._existing_sheet(rows)
        if path is None:
            path = write_sheet(self._record, rows, dict(zip(self.pool.rows, self.pool.other_cells, strict=True)))
        log_rows = self._record.logs[self._production.log_number]["rows"]
        return Sheet(str(path), len(rows), labelled, log_rows, is_for_proof=judges is not None)

    def questions(self, sheet: Sheet, train: Table | None) -> Questions:
        """Returns what a person is shown to label a sheet."""
        return Questions.of(Path(sheet.path), self._record, self.pool, train)

    def _existing_sheet(self, rows: list[Texts]) -> Path | None:
        for name, held in reversed(self._record.sheets.items()):
            path = self._production.folder / name
            if set(rows) <= set(held) and path.exists():
                return path
        return None

    def _as_arrays(self, weights: dict[Texts, Weight]) -> tuple[np.ndarray, np.ndarray]:
        own = [weights.get(texts, Weight()) for texts in self.rows]
        return np.array([each.rows for each in own]), np.array([each.chance for each in own])

    def _earlier_weights(self) -> np.ndarray:
        total = np.zeros(len(self.rows))
        for number in self._record.logs:
            weights, _ = self._as_arrays(weights_of(self._record.rounds_of(number), self._record.is_answered))
            if number < self._production.log_number and weights.any():
                total += weights / weights.sum()
        return total


def _usable(labels: dict[Texts, Given]) -> dict[Texts, Given]:
    """Returns the labels to learn from. Of those that a model gave, which may be very many, that is a sample."""
    by_model = sorted((texts for texts, each in labels.items() if each.by == MODEL), key=lambda row: digest_of(*row))
    surplus = set(by_model[_MOST_MODEL_LABELS:])
    return {texts: each for texts, each in labels.items() if each.label != CANNOT_TELL and texts not in surplus}


def _copies_in(train: Table | None, rows: list[Texts]) -> set[Texts]:
    """Returns those of the rows that nearly copy a training row."""
    if train is None:
        return set()
    rows = list(dict.fromkeys(rows))
    is_copy = copies_of(train.texts, list(zip(*rows, strict=True)))
    return {row for row, copied in zip(rows, is_copy, strict=True) if copied}
