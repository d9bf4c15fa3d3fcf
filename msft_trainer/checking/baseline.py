"""What a model answers to the rows of a sample before any edit."""

from functools import cached_property

import numpy as np
import pandas as pd

from msft_trainer.checking.sample import Sample
from msft_trainer.models.predictor import Replies
from msft_trainer.tasks import CheckedModel

_ASKED_AGAIN = (100, 400)
"""The second number of rows is asked only if an answer changed among the first."""


class Baseline:
    """One model on one sample.

    Attributes:
        is_answered: Whether the model gave an answer, for each of the sample's first rows.
        classes: Each of those answers as a number.
    """

    def __init__(self, model: CheckedModel, sample: Sample) -> None:
        self.model = model
        self.sample = sample
        unedited = self.unedited()
        self.is_answered = ~unedited.failed
        self.classes = model.classes_of(unedited)
        self.is_evidence = self.is_answered & sample.is_evidence[: sample.size]

        classes = np.where(self.is_evidence, self.classes, -1)
        self._ranks = np.where(self.is_evidence, pd.Series(classes).groupby(classes).cumcount(), np.inf)
        """How many earlier rows got the same answer."""
        self._class_count = len(np.unique(self.classes[self.is_evidence]))

    def unedited(self) -> Replies:
        """Returns its replies to the sample's first rows."""
        return self.model.replies(self.sample.rows[: self.sample.size])[0]

    @property
    def unanswered(self) -> float:
        """The share of the rows for which it gave no answer."""
        return float(1 - self.is_answered.mean())

    def rows_of_every_answer(self, count: int) -> list[int]:
        """Returns half of `count` rows, in equal parts from each answer. Random rows can miss a rare answer."""
        return np.flatnonzero(self._ranks < count // (2 * self._class_count)).tolist()

    @cached_property
    def noise(self) -> float:
        """The share of answers that change when an unedited text is asked a second time."""
        answered = [self.sample.rows[row] for row in np.flatnonzero(self.is_evidence)]
        for count in _ASKED_AGAIN:
            (second,) = self.model.replies(answered[:count], again=True)
            (first,) = self.model.replies(answered[:count])
            changed = self.model.compare(first, second).changed
            if not changed.any():
                break
        return float(changed.mean())
