"""What the asking for labels, the mending and the proof of a fix have in common."""

import logging

import numpy as np

from msft_trainer.data.near_copies import copies_of
from msft_trainer.data.production import labels_of
from msft_trainer.data.table import Table
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.classifiers import Classifiers
from msft_trainer.fixing.lessons import Lessons
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import level_of_look
from msft_trainer.fixing.results import ProductionFigures
from msft_trainer.labelling.evidence import Evidence

logger = logging.getLogger(__name__)


class LabelledProduction:
    """The production rows of one fix, and the old model that they judge.

    Attributes:
        figures: What the labels show. It is filled in as the work goes on.
    """

    def __init__(self, evidence: Evidence, models: Classifiers, aim: Aim, old: Model, teacher: str) -> None:
        self.evidence = evidence
        self.lessons = Lessons(evidence, models, old, teacher)
        self.figures = ProductionFigures(evidence.counts)
        self.models = models
        self.aim = aim
        self.old = old
        self._looks = 0
        """How often this run has already looked for a gain, without finding one."""

    def rows(self, weights: np.ndarray) -> LabelledRows:
        """Returns the labelled rows that have one of these weights."""
        evidence = self.evidence
        kept = weights > 0
        return LabelledRows(evidence.marks[kept], weights[kept], evidence.families[kept], evidence.chances[kept])

    def answers(self, table: Table, new: Model) -> tuple[np.ndarray, np.ndarray]:
        """Returns the answers of the old model and of a new one, as marks."""
        old_answers = self.aim.answers(self.models.outputs(self.old, table))
        return old_answers, self.aim.answers(self.models.outputs(new, table))

    def next_level(self) -> float:
        """Returns the level of the next interval. Each round is a look at the log, and a failed proof is two."""
        rounds = self.evidence.answered_rounds
        failed_proofs = sum(each.judges is not None for each in rounds[:-1])
        self._looks += 1
        return level_of_look(len(rounds) + failed_proofs + self._looks - 1)

    def audited_rows(self) -> Table:
        """Returns the pool, with the labels of the rows that were drawn for learning or came in a whole file."""
        evidence = self.evidence
        rows = zip(evidence.rows, labels_of(evidence.table), evidence.weights, strict=True)
        for_proof = {draw.texts for each in evidence.answered_rounds if each.judges for draw in each.draws}
        labels = {row: label for row, label, weight in rows if weight and row not in for_proof}
        texts = list(dict.fromkeys([*evidence.pool.rows, *labels]))
        return evidence.task.table(texts, [labels.get(row) for row in texts])

    def without_its_rows(self, table: Table, name: str) -> Table:
        """Returns a set of rows without those that nearly copy a labelled production row, which models train on."""
        if not self.evidence.rows or not len(table.frame):
            return table
        is_copy = copies_of(self.evidence.table.texts, table.texts)
        if is_copy.any():
            logger.warning(
                "Rows of %s that are also labelled production rows, and were not scored: %d.", name, is_copy.sum()
            )
        return table.take(np.flatnonzero(~is_copy))
