"""The ways in which an edit's moves are set against those of its control."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msft_trainer.checking.answers import Moves
from msft_trainer.evaluation.sequential import evidence_above

LEAST_WEIGHT = 0.25
"""A small part of the file counts as this much of it, so that a rare answer or a rare cue is not drowned."""
_LARGE_SCORE_MOVE = 0.25
"""It counts as much as a changed answer. Otherwise a small move in every row would take hundreds of rows to show."""


@dataclass(frozen=True)
class Measure:
    """Reads one number from each row's move. By default, whether its answer changed."""

    on_scores: bool = False
    direction: tuple[int, int] | None = None
    """A label's column, and 1 for towards it or -1 for away."""
    answer: int | None = None
    """Keeps to the rows that had this answer."""

    def of(self, moves: Moves) -> np.ndarray:
        values = moves.outputs if self.on_scores else moves.answers
        if self.direction is None:
            return np.abs(values).max(axis=1, initial=0)
        return self.direction[1] * values[:, self.direction[0]]

    def alternatives(self, labels: int) -> int:
        """Among how many like it this one was picked, times the four kinds of measure that share the error."""
        return 4 * (1 if self.direction is None and self.answer is None else 2 * labels)


@dataclass
class Effect:
    measure: Measure
    values: np.ndarray
    """Each distinct row's move beyond the control's."""
    mean: float
    share_of_file: float
    """That these rows stand for."""
    tests: int

    @property
    def size(self) -> float:
        """What is held against `min_effect`."""
        return self.mean * max(self.share_of_file, LEAST_WEIGHT)

    @property
    def scaled_values(self) -> np.ndarray:
        return np.clip(self.values / _LARGE_SCORE_MOVE, -1, 1) if self.measure.on_scores else self.values

    @cached_property
    def evidence(self) -> float:
        """That the edit does more than its control, as a log, less the price of picking this measure."""
        return evidence_above(self.scaled_values) - float(np.log(self.tests))


def main_direction(own: np.ndarray, control: np.ndarray) -> tuple[int, int]:
    """Words that push one way may move no more rows than the control does, which pushes both ways."""
    moved, beyond = own.mean(axis=0), (own - control).mean(axis=0)
    # Of two labels, one gains what the other loses, and the gain is what gets named.
    sizes = np.array([np.minimum(moved, beyond) + 1e-6, np.minimum(-moved, -beyond)])
    is_away, column = np.unravel_index(sizes.argmax(), sizes.shape)
    return int(column), -1 if is_away else 1


def worst_answer(beyond: np.ndarray, classes: np.ndarray) -> int:
    """The one whose rows change most clearly."""
    counts = np.bincount(classes)
    return int(np.where(counts, np.bincount(classes, beyond) / np.sqrt(counts + 1), -np.inf).argmax())
