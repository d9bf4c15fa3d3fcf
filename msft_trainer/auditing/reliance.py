"""How much a trained classifier leans on each cue."""

from collections.abc import Callable

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.edits import add_cue, remove_cue
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.auditing.findings import follows_cue
from msft_trainer.auditing.results import Reliance
from msft_trainer.models.predictor import Predictor

SAMPLE_ROWS = 200
"""Per figure, which puts its standard error under four points."""


class RelianceMeter:
    def __init__(self, evidence: Evidence, model: Predictor, labels: np.ndarray) -> None:
        """`labels` are the rows' classes as the model numbers them."""
        self.evidence, self.model, self.labels = evidence, model, labels
        # Every cue draws its rows in one order, so that most predictions are made only once.
        self.order = evidence.rng().permutation(len(evidence))
        self.predicted = np.full(len(evidence), -1)

    def measure(self, cue: Cue) -> Reliance:
        follows = follows_cue(self.evidence, cue)
        donors, rng = np.flatnonzero(cue.rows), self.evidence.rng()
        return Reliance(
            *self._accuracy(follows),
            *self._accuracy(~follows),
            *self._flips(cue, cue.rows, lambda row: remove_cue(cue, row)),
            *self._flips(cue, ~cue.rows, lambda row: add_cue(cue, row, rng.choice(donors))),
        )

    def _accuracy(self, chosen: np.ndarray) -> tuple[float | None, int]:
        rows = self._sample(chosen)
        return _share(self._predictions(rows) == self.labels[rows])

    def _flips(self, cue: Cue, chosen: np.ndarray, edit: Callable[[int], str | None]) -> tuple[float | None, int]:
        edited = {row: text for row in self._sample(chosen) if (text := edit(row)) is not None}
        if not edited:
            return None, 0
        texts = [
            list(edited.values()) if text_column is cue.text_column else [text_column.texts[row] for row in edited]
            for text_column in self.evidence.text_columns
        ]
        return _share(self.model.outputs(texts).argmax(axis=1) != self._predictions(np.array(list(edited))))

    def _sample(self, chosen: np.ndarray) -> np.ndarray:
        return self.order[chosen[self.order]][:SAMPLE_ROWS]

    def _predictions(self, rows: np.ndarray) -> np.ndarray:
        if len(new := rows[self.predicted[rows] < 0]):
            texts = [[text_column.texts[row] for row in new] for text_column in self.evidence.text_columns]
            self.predicted[new] = self.model.outputs(texts).argmax(axis=1)
        return self.predicted[rows]


def _share(outcomes: np.ndarray) -> tuple[float | None, int]:
    return float(outcomes.mean()) if len(outcomes) else None, len(outcomes)
