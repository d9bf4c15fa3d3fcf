"""A task's rows in a seeded random order, so that its first rows stand for the whole file."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import rows_of
from msft_trainer.shortcuts.word_groups import word_matrix
from msft_trainer.tasks import Task
from msft_trainer.tasks.base import generator_for

SAMPLE_ROWS = 2_000
"""So many are predicted as they stand."""
SEARCHED_ROWS = 20_000
"""So many are searched for rows that an edit applies to."""


class Sample:
    """The rows of a check. Copies of a text count towards every share, as in the file, but are evidence only once.

    Attributes:
        task: The shuffled rows that have a text.
        size: How many of them, from the first, a model is asked about unedited.
        first_copies: For each row, the number of the first row that is the same.
        is_evidence: Whether each row is the first of its family: the copies of a text, or the pairs of a prompt.
    """

    def __init__(self, task: Task, seed: int, size: int) -> None:
        shuffled = task.take(np.random.default_rng(seed).permutation(len(task))[:SEARCHED_ROWS])
        has_text = np.array([all(text.strip() for text in task.texts_in(row)) for row in shuffled.rows])
        if not has_text.any():
            raise UsageError(f"No row of {task.source} has a text in {' and '.join(task.table.text_columns)}.")
        self.task = shuffled.take(np.flatnonzero(has_text))
        self.seed = seed
        self.is_whole_file = len(task) <= SEARCHED_ROWS
        self.rows = self.task.rows
        self.size = min(len(self.rows), size)
        self.first_copies = _first_of_each(pd.factorize(pd.Series(self.rows))[0])
        self.is_evidence = _first_of_each(self.task.families) == np.arange(len(self.rows))

    def generator(self, row: int) -> np.random.Generator:
        """Returns the draws with which this row is edited."""
        return generator_for(self.seed, row)

    @cached_property
    def words(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Which words each line of the task's table holds, for the first `size` rows, and those words."""
        lines = rows_of(self.task.table)[: self.size * self.task.texts_per_row]
        matrix, words = word_matrix([" ".join(line) for line in lines])
        return matrix[:, 1:], words[1:]


def _first_of_each(ids: np.ndarray) -> np.ndarray:
    """Returns, for each row, the number of the first row with its id."""
    _, firsts, groups = np.unique(ids, return_index=True, return_inverse=True)
    return firsts[groups]
