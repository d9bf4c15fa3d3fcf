"""The ways in which an edit's moves are set against those of its control."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from msft_trainer.evaluation.sequential import evidence_above
from msft_trainer.tasks import Moves

LEAST_WEIGHT = 0.25
"""A small part of the file counts as this much of it, so that a rare answer or a rare cue is not drowned."""
_LARGE_SCORE_MOVE = 0.25
"""It counts as much as a changed answer. Otherwise a small move in every row would take hundreds of rows to show."""
_KINDS_OF_MEASURE = 4


class Way(NamedTuple):
    """A direction in which answers can move."""

    column: int
    sign: int
    """1 for towards that column's label, and -1 for away from it."""


@dataclass(frozen=True)
class Measure:
    """Reads one number from each row's move. By default, that is whether its answer changed."""

    on_scores: bool = False
    """Reads the probabilities or values, in place of the answers."""
    way: Way | None = None
    """Counts moves this way, less those the other way."""
    answer: int | None = None
    """Keeps to the rows that had this answer."""

    def of(self, moves: Moves) -> np.ndarray:
        """Returns each row's number."""
        values = moves.outputs if self.on_scores else moves.answers
        if self.way is None:
            return np.abs(values).max(axis=1, initial=0)
        return self.way.sign * values[:, self.way.column]

    def alternatives(self, columns: int) -> int:
        """Returns among how many measures this one was picked, all of which share the chance of an error."""
        if self.way is None and self.answer is None:
            return _KINDS_OF_MEASURE
        return _KINDS_OF_MEASURE * 2 * columns


@dataclass
class Effect:
    """What an edit does beyond its control, by one measure."""

    measure: Measure
    values: np.ndarray
    """The move beyond the control's, for each row that is evidence."""
    mean: float
    share_of_file: float
    """The share of the file that these rows stand for."""
    tests: int
    """Among how many measures this one was picked."""

    @property
    def size(self) -> float:
        """What is held against `min_effect`."""
        return self.mean * max(self.share_of_file, LEAST_WEIGHT)

    @property
    def scaled_values(self) -> np.ndarray:
        """The `values`, with a large move of the scores counted as 1."""
        if self.measure.on_scores:
            return np.clip(self.values / _LARGE_SCORE_MOVE, -1, 1)
        return self.values

    @cached_property
    def evidence(self) -> float:
        """The log of the evidence that the edit does more than its control, less the price of picking this measure."""
        return evidence_above(self.scaled_values) - float(np.log(self.tests))


def main_way(by_edit: np.ndarray, by_control: np.ndarray) -> Way:
    """Returns the way in which an edit moves the rows most, both outright and beyond its control.

    Words that push one way may move no more rows than the control does, which pushes both ways.
    """
    moved = by_edit.mean(axis=0)
    beyond = (by_edit - by_control).mean(axis=0)
    # Of two labels, one gains what the other loses, and the gain is what gets named.
    towards = np.minimum(moved, beyond) + 1e-6
    away = np.minimum(-moved, -beyond)
    if towards.max() >= away.max():
        return Way(int(towards.argmax()), 1)
    return Way(int(away.argmax()), -1)


def most_changed_answer(excess_changes: np.ndarray, classes: np.ndarray) -> int:
    """Returns the answer whose rows change most clearly, given how much more each row changes than by the control."""
    counts = np.bincount(classes)
    clearness = np.bincount(classes, excess_changes) / np.sqrt(counts + 1)
    return int(np.where(counts, clearness, -np.inf).argmax())
