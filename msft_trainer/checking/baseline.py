"""What a model answers to the rows of a sample before any edit, and which part of them it reads."""

from functools import cached_property

import numpy as np

from msft_trainer.checking.controls import control_words, padding_words
from msft_trainer.checking.reach import Reach
from msft_trainer.checking.sample import Sample
from msft_trainer.models.predictor import Replies
from msft_trainer.shortcuts.base import Change
from msft_trainer.tasks import CheckedModel

_ASKED_AGAIN = (100, 400)
"""The second number of rows is asked only if an answer changed among the first."""


class Baseline:
    """One model on one sample.

    Attributes:
        is_answered: Whether the model gave an answer, for each of the sample's first rows.
        is_evidence: Whether each of those is answered, and no copy of an earlier one.
        rows_asked: How many rows it has been asked about: the sample's first, until `ask_about_every_row`.
        answers: Each row's answer as a number. It is -1 where the model gave none, or has not been asked.
        rows_by_answer: The numbers of the rows that are evidence, for each answer.
        has_several_answers: Whether the rows get more than one answer. If not, nothing shows that one could change.
    """

    def __init__(self, model: CheckedModel, sample: Sample) -> None:
        self.model = model
        self.sample = sample
        self.is_answered = ~self.unedited().failed
        self.is_evidence = self.is_answered & sample.is_evidence[: sample.size]
        self._reaches: list[Reach] = []
        self._ask_about(sample.size)

    def unedited(self) -> Replies:
        """Returns its replies to the sample's first rows."""
        return self.model.replies(self.sample.rows[: self.sample.size])[0]

    def ask_about_every_row(self) -> None:
        """Asks about the rest of the sample, which may hold more rows of a rare answer, or a new answer."""
        if not self.has_several_answers:
            self._reaches = []
        self._ask_about(len(self.sample.rows))

    @property
    def knows_every_answer(self) -> bool:
        """Whether it has been asked about every row of the file."""
        return self.sample.is_whole_file and self.rows_asked == len(self.sample.rows)

    @property
    def unanswered(self) -> float:
        """The share of the rows for which it gave no answer."""
        return float(1 - self.is_answered.mean())

    def rows_of_every_answer(self, count: int) -> list[int]:
        """Returns half of `count` rows, in equal parts from each answer. Random rows can miss a rare answer."""
        each = count // (2 * len(self.rows_by_answer))
        return sorted(number for rows in self.rows_by_answer.values() for number in rows[:each])

    def control_words(self, phrases: list[str]) -> list[str]:
        """Returns words that are as rare as these phrases, and tell the model nothing."""
        return control_words(phrases, self.sample, self.unedited().marks / self.model.unit, self.is_evidence)

    def reads(self, change: Change) -> bool:
        """Returns whether the model reads the place of an edit."""
        return all(reach.covers(change) for reach in self._reach_by_column())

    def reads_any_of(self, number: int) -> bool:
        """Returns whether the model gets as far as the texts of a row."""
        return any(reach.reads_any_of(self.sample.rows[number]) for reach in self._reach_by_column())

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

    def _ask_about(self, count: int) -> None:
        (replies,) = self.model.replies(self.sample.rows[:count])
        self.rows_asked = count
        self.answers = np.full(len(self.sample.rows), -1)
        self.answers[:count] = np.where(replies.failed, -1, self.model.classes_of(replies))
        self.has_several_answers = self.model.varies(replies)
        self.rows_by_answer: dict[int, list[int]] = {}
        for number in np.flatnonzero((self.answers >= 0) & self.sample.is_evidence).tolist():
            self.rows_by_answer.setdefault(int(self.answers[number]), []).append(number)

    def _reach_by_column(self) -> list[Reach]:
        if not self._reaches:
            task = self.sample.task
            rows = [self.sample.rows[number] for numbers in self.rows_by_answer.values() for number in numbers]
            idle_words = padding_words(self.sample, self.unedited().marks / self.model.unit, self.is_evidence)
            sides = range(len(task.table.text_columns))
            self._reaches = [Reach(self.model, task, rows, side, idle_words) for side in sides]
        return self._reaches
