"""What a model under test provides, and the one cache of its predictions."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from msft_trainer.targets import Target

Row = tuple[str, ...]
UNANSWERED = "(unparsed)"
"""Stands in files and reports for a reply that names no label, or that a server refused to give."""


class Predictor(Protocol):
    """A model to be tested: texts in, and probabilities or values out.

    One whose answers do not follow from those, as under a threshold of its own, also has `replies(texts)`. One that
    keeps its own cache also has `outputs_afresh(texts)`.
    """

    target: Target

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """One row per example, all NaN where it gave no answer. `texts` holds one list per text column."""
        ...


class Replies(NamedTuple):
    """Each of shape (rows, names of the target)."""

    outputs: np.ndarray
    marks: np.ndarray
    """The model's own answers: 1 for each label that it gives, or a regression's value."""
    failed: np.ndarray
    """Whether each row got no answer. Its outputs and marks are then 0."""

    @classmethod
    def of(cls, target: Target, outputs: np.ndarray) -> "Replies":
        failed = np.isnan(outputs).any(axis=1)
        outputs = np.where(failed[:, None], 0, outputs)
        return cls(outputs, as_marks(target, target.from_outputs(outputs)) * ~failed[:, None], failed)

    @property
    def scores(self) -> np.ndarray:
        """As `Predictor.outputs` gives them."""
        return np.where(self.failed[:, None], np.nan, self.outputs)


def as_marks(target: Target, labels: np.ndarray) -> np.ndarray:
    """Labels or answers as one column for each label, or the one column of a regression."""
    if target.is_continuous:
        return labels.reshape(-1, 1).astype(float)
    return (labels if labels.ndim == 2 else labels[:, None] == np.arange(len(target.names))).astype(np.float32)


class Remembering:
    """Asks its model for each distinct text once, or twice to see whether it keeps to its answer."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._known: dict[bool, dict[Row, tuple[np.ndarray, np.ndarray, bool]]] = {False: {}, True: {}}

    @property
    def target(self) -> Target:
        return self.model.target

    @target.setter
    def target(self, target: Target) -> None:
        self.model.target = target

    @property
    def predictions(self) -> int:
        return sum(map(len, self._known.values()))

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        return self.recalled(list(zip(*texts, strict=True))).scores

    def ask(self, rows: Sequence[Row], *, again: bool = False) -> None:
        known, model = self._known[again], self.model
        if not (new := [row for row in dict.fromkeys(rows) if row not in known]):
            return
        texts = list(zip(*new, strict=True))
        if hasattr(model, "replies"):
            replies = model.replies(texts)
        else:
            outputs = getattr(model, "outputs_afresh", model.outputs) if again else model.outputs
            replies = Replies.of(model.target, np.asarray(outputs(texts)))
        known.update(zip(new, zip(*replies, strict=True), strict=True))

    def recalled(self, rows: Sequence[Row], *, again: bool = False) -> Replies:
        self.ask(rows, again=again)
        found, width = [self._known[again][row] for row in rows], len(self.target.names)
        if found and all(len(each[0]) == width for each in found):
            return Replies(*map(np.array, zip(*found, strict=True)))
        # A function's later answers can bring labels that its earlier ones lacked.
        outputs, marks = np.zeros((2, len(rows), width))
        for row, (scores, answer, _) in enumerate(found):
            outputs[row, : len(scores)], marks[row, : len(answer)] = scores, answer
        return Replies(outputs, marks, np.array([each[2] for each in found], dtype=bool))
