"""The words and phrases that recur in a text column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.shortcuts.search.text_column import TextColumn, incidence

MAX_WORDS = 30
_SAME_ROWS = 0.9
_MOST_ROWS = 0.55


@dataclass
class Ngrams:
    """Phrase `i` is the `lengths[i]` tokens from position `starts[i]`, and column `i` of `matrix` marks its rows."""

    text_column: TextColumn
    matrix: sparse.csc_array
    starts: np.ndarray
    lengths: np.ndarray
    apart: np.ndarray

    def tokens(self, index: int) -> tuple[int, ...]:
        return tuple(self.text_column.tokens[self.starts[index] : self.starts[index] + self.lengths[index]].tolist())

    def widened(self, index: int) -> int:
        """The longest phrase that most of this one's rows hold it in, such as "in short" for "short"."""
        rows, own = np.diff(self.matrix.indptr), self.tokens(index)
        longer = np.flatnonzero((self.lengths > len(own)) & (rows <= rows[index]) & (rows >= _MOST_ROWS * rows[index]))
        for other in longer[np.argsort(-self.lengths[longer], kind="stable")]:
            if any(self.tokens(other)[start : start + len(own)] == own for start in range(self.lengths[other])):
                return int(other)
        return index


def find_ngrams(text_column: TextColumn) -> Ngrams:
    """Phrases within a clause, without those that nearly always come as part of a longer one."""
    min_rows = max(5, len(text_column) // 2_000)
    positions = np.flatnonzero(text_column.is_word)
    keys = text_column.tokens[positions].astype(np.int64)
    levels: list[Ngrams] = []
    ids_at = np.empty(0, dtype=np.int64)
    for length in range(1, MAX_WORDS + 1):
        ids, distinct = pd.factorize(keys)
        matrix = incidence(text_column.token_rows[positions], ids, len(text_column), len(distinct)).tocsc()
        frequent = np.diff(matrix.indptr) >= min_rows
        positions, ids = positions[frequent[ids]], (np.cumsum(frequent) - 1)[ids[frequent[ids]]]
        level = _level(text_column, matrix[:, frequent], positions, ids, length)
        if levels:
            levels[-1] = _without_fragments(levels[-1], level, ids_at)
        levels.append(level)
        if not len(positions):
            break
        # Only two overlapping frequent phrases can make a frequent phrase that is one word longer.
        ids_at = np.full(len(text_column.tokens) + 1, -1)
        ids_at[positions] = ids
        positions = positions[text_column.continues[positions + length - 1] & (ids_at[positions + 1] >= 0)]
        keys = ids_at[positions] * len(text_column.vocabulary.ids) + text_column.tokens[positions + length]
    return Ngrams(
        text_column,
        sparse.hstack([level.matrix for level in levels], format="csc"),
        np.concatenate([level.starts for level in levels]),
        np.concatenate([level.lengths for level in levels]),
        np.concatenate([level.apart for level in levels]),
    )


def _level(
    text_column: TextColumn, matrix: sparse.csc_array, positions: np.ndarray, ids: np.ndarray, length: int
) -> Ngrams:
    starts = np.zeros(matrix.shape[1], dtype=np.int64)
    starts[ids] = positions
    whole_clause = text_column.opens_clause[positions] & ~text_column.continues[positions + length - 1]
    return Ngrams(
        text_column, matrix, starts, np.full(len(starts), length), np.bincount(ids, whole_clause) / np.bincount(ids)
    )


def _without_fragments(shorter: Ngrams, longer: Ngrams, shorter_at: np.ndarray) -> Ngrams:
    rows, longer_rows = np.diff(shorter.matrix.indptr), np.diff(longer.matrix.indptr)
    keep = np.ones(len(rows), dtype=bool)
    for parts in (shorter_at[longer.starts], shorter_at[longer.starts + 1]):
        keep[parts[longer_rows >= _SAME_ROWS * rows[parts]]] = False
    return Ngrams(
        shorter.text_column, shorter.matrix[:, keep], shorter.starts[keep], shorter.lengths[keep], shorter.apart[keep]
    )
