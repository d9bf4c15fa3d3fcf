"""How much a trained classifier leans on each cue."""

from itertools import islice

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.auditing.findings import follows_cue
from msft_trainer.auditing.results import Reliance
from msft_trainer.models.predictor import Predictor
from msft_trainer.shortcuts.base import Edit, Shortcut

_SEARCHED_ROWS = 20_000
SAMPLE_ROWS = 200
"""Per figure, which puts its standard error under four points."""


class RelianceMeter:
    def __init__(self, evidence: Evidence, model: Predictor, labels: np.ndarray) -> None:
        """`labels` are the rows' classes as the model numbers them."""
        self.evidence, self.model, self.labels = evidence, model, labels
        # Every cue draws its rows in one order, so that most predictions are made only once.
        self.order = evidence.rng().permutation(len(evidence))
        self.predicted = np.full(len(evidence), -1)

    def measure(self, cue: Cue, shortcut: Shortcut) -> Reliance:
        follows, edits = follows_cue(self.evidence, cue), shortcut.edits(self.evidence.table, self.labels)
        # Within a label, or a model with one answer would seem to follow any cue that goes with that answer.
        has_both = np.isin(self.labels, np.intersect1d(self.labels[follows], self.labels[~follows]))
        flips = [self._flips(next((e for e in edits if e.name in (name, "swap")), None)) for name in ("remove", "add")]
        return Reliance(*self._recall(follows & has_both), *self._recall(~follows & has_both), *flips[0], *flips[1])

    def _recall(self, chosen: np.ndarray) -> tuple[float | None, int]:
        rows = self._sample(chosen)
        right, labels = self._predictions(rows) == self.labels[rows], self.labels[rows]
        return _share(np.array([right[labels == label].mean() for label in np.unique(labels)]))[0], len(rows)

    def _flips(self, edit: Edit | None) -> tuple[float | None, int]:
        rng, rows = self.evidence.rng(), self.order[:_SEARCHED_ROWS]
        changes = ((row, change.after) for row in rows if edit and (change := edit.change(row, rng)))
        edited = dict(islice(changes, SAMPLE_ROWS))
        if not edited:
            return None, 0
        answers = self.model.outputs(list(zip(*edited.values(), strict=True))).argmax(axis=1)
        return _share(answers != self._predictions(np.array(list(edited))))

    def _sample(self, chosen: np.ndarray) -> np.ndarray:
        return self.order[chosen[self.order]][:SAMPLE_ROWS]

    def _predictions(self, rows: np.ndarray) -> np.ndarray:
        if len(new := rows[self.predicted[rows] < 0]):
            texts = [[text_column.texts[row] for row in new] for text_column in self.evidence.text_columns]
            self.predicted[new] = self.model.outputs(texts).argmax(axis=1)
        return self.predicted[rows]


def _share(outcomes: np.ndarray) -> tuple[float | None, int]:
    return float(outcomes.mean()) if len(outcomes) else None, len(outcomes)
