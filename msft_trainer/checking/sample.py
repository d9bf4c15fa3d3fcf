"""A file's rows in a seeded random order, so that its first rows stand for the whole file."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import rows_of
from msft_trainer.shortcuts.word_groups import word_matrix

SAMPLE_ROWS = 2_000
"""So many are predicted as they stand."""
SEARCHED_ROWS = 20_000
"""So many are searched for rows that an edit applies to."""


class Sample:
    """Copies of a text count towards every share, as they do in the file, but they are evidence only once."""

    def __init__(self, table: Table, seed: int, size: int) -> None:
        pool = table.take(np.random.default_rng(seed).permutation(len(table.frame))[:SEARCHED_ROWS])
        has_text = np.array([all(map(str.strip, row)) for row in rows_of(pool)])
        if not has_text.any():
            raise UsageError(f"No row of {table.source} has a text in {' and '.join(table.text_columns)}.")
        self.table, self.seed = pool.take(np.flatnonzero(has_text)), seed
        self.rows = rows_of(self.table)
        self.size = min(len(self.rows), size)
        _, firsts, copy_of = np.unique(pd.factorize(pd.Series(self.rows))[0], return_index=True, return_inverse=True)
        self.originals = firsts[copy_of]
        """The number of each row's first copy."""
        self.is_original = self.originals == np.arange(len(self.rows))

    @cached_property
    def words(self) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Which words each of the first `size` rows holds, and those words."""
        matrix, words = word_matrix([" ".join(row) for row in self.rows[: self.size]])
        return matrix[:, 1:], words[1:]
