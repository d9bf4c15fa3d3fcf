"""A log whose every label is known, two rule models, and a person who labels the rows that `msft fix` would draw."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.labelling.picking import interest_for_learning, interest_for_proof, pick
from msft_trainer.labelling.record import Draw, Round
from msft_trainer.labelling.task import Texts
from msft_trainer.labelling.weighting import weights_of

TEXTS = 3_000
_MOST_COPIES = 1_000


@dataclass
class SimulatedLog:
    """Labels and answers are marks, with a row for each distinct text."""

    copies: np.ndarray
    labels: np.ndarray
    old_probabilities: np.ndarray
    new: np.ndarray
    rng: np.random.Generator
    rounds: list[Round] = field(default_factory=list)
    answered: set[Texts] = field(default_factory=set)

    @classmethod
    def of(cls, rng: np.random.Generator, *, balance: float, has_repeats: bool) -> "SimulatedLog":
        """Each model sees the label through noise, which the two partly share. The new one sees it more clearly."""
        labels = (rng.random(TEXTS) < balance).astype(int)
        copies = np.minimum(rng.zipf(2.0, TEXTS), _MOST_COPIES) if has_repeats else np.ones(TEXTS)
        shared, own = rng.normal(size=(2, TEXTS))
        old = expit(2 * (1.2 * labels + shared - 1))
        new = 1.8 * labels + 0.8 * shared + 0.6 * own > 1
        marks = np.eye(2)
        return cls(copies.astype(float), marks[labels], np.column_stack([1 - old, old]), marks[new.astype(int)], rng)

    @property
    def old(self) -> np.ndarray:
        return np.eye(2)[self.old_probabilities.argmax(axis=1)]

    def label_for_learning(self, count: int, blank: float = 0.0) -> None:
        left = self._undrawn()
        interest = interest_for_learning(self.old_probabilities[left], self.copies[left])
        self._label(left, interest, self.old[left, 1], count, blank)

    def label_for_proof(self, count: int) -> None:
        left = self._undrawn()
        disagree = (self.old != self.new).any(axis=1)[left]
        self._label(left, interest_for_proof(disagree, self.copies[left]), 2 * disagree + self.old[left, 1], count, 0)

    def labelled(self) -> tuple[np.ndarray, LabelledRows]:
        """Returns the places of the labelled rows, and those rows with their weights."""
        weights = weights_of(self.rounds, self.answered.__contains__)
        places = np.array([int(number) for (number,) in weights])
        rows, chances = np.array([(each.rows, each.chance) for each in weights.values()]).T
        return places, LabelledRows(self.labels[places], rows, chances=chances)

    def weights_in_last_round(self, places: np.ndarray) -> np.ndarray:
        weights = weights_of(self.rounds[-1:], self.answered.__contains__)
        return np.array([weights[texts].rows if (texts := (str(place),)) in weights else 0.0 for place in places])

    def _undrawn(self) -> np.ndarray:
        drawn = [int(draw.texts[0]) for each in self.rounds for draw in each.draws]
        return np.setdiff1d(np.arange(len(self.copies)), drawn)

    def _label(self, left: np.ndarray, interest: np.ndarray, strata: np.ndarray, count: int, blank: float) -> None:
        order = np.lexsort((self.rng.random(len(left)), strata))
        places, chances = pick(self.copies[left], interest, order, count, self.rng)
        draws = [Draw((str(row),), self.copies[row], chance) for row, chance in zip(left[places], chances, strict=True)]
        self.rounds.append(Round(len(self.rounds) + 1, 1, draws))
        self.answered.update(draw.texts for draw in draws if self.rng.random() >= blank)
