"""The words and phrases that recur in a text column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.shortcuts.search.text_column import TextColumn, Tokens, incidence

MAX_WORDS = 30
"""The length of the longest phrase, which is that of a long sentence."""
_MIN_ROWS = 5  # A rarer phrase is too little evidence.
_ROWS_PER_USE = 2_000  # In a large set a phrase must also come this often, which bounds their number.
_SAME_ROWS = 0.9  # A phrase with this share of its rows inside a longer one is a fragment of it.
_MOST_ROWS = 0.55  # A little over half, so that two different longer phrases seldom both qualify.


@dataclass
class Ngrams:
    """Phrase `i` is the `lengths[i]` tokens from position `starts[i]`, and column `i` of `matrix` marks its rows."""

    text_column: TextColumn
    matrix: sparse.csc_array
    starts: np.ndarray
    lengths: np.ndarray
    whole_clause_shares: np.ndarray
    """The share of each phrase's uses in which it is a clause of its own."""

    @cached_property
    def row_counts(self) -> np.ndarray:
        """The number of rows that hold each phrase."""
        return np.diff(self.matrix.indptr)

    def tokens(self, index: int) -> Tokens:
        start = self.starts[index]
        end = start + self.lengths[index]
        return tuple(self.text_column.tokens[start:end].tolist())

    def widened(self, index: int) -> int:
        """Returns the longest phrase that most of this one's rows hold it in, such as "in short" for "short"."""
        phrase = self.tokens(index)
        rows = self.row_counts[index]
        is_nearly_as_common = (self.row_counts <= rows) & (self.row_counts >= _MOST_ROWS * rows)
        longer = np.flatnonzero(is_nearly_as_common & (self.lengths > len(phrase)))
        longest_first = longer[np.argsort(-self.lengths[longer], kind="stable")]
        for other in longest_first:
            if _contains(self.tokens(other), phrase):
                return int(other)
        return index


def _contains(whole: Tokens, part: Tokens) -> bool:
    return any(whole[start : start + len(part)] == part for start in range(len(whole)))


def find_ngrams(column: TextColumn) -> Ngrams:
    """Returns the frequent phrases within clauses, without those that nearly always come inside a longer one."""
    positions = np.flatnonzero(column.is_word)
    keys = column.tokens[positions].astype(np.int64)
    by_length: list[Ngrams] = []
    phrase_at = np.empty(0, dtype=np.int64)
    for length in range(1, MAX_WORDS + 1):
        matrix, positions, ids = _frequent(column, positions, keys)
        ngrams = _of_one_length(column, matrix, positions, ids, length)
        if by_length:
            by_length[-1] = _without_fragments(by_length[-1], ngrams, phrase_at)
        by_length.append(ngrams)
        if len(positions) == 0:
            break

        # Only two overlapping frequent phrases can make a frequent phrase that is one word longer.
        phrase_at = np.full(len(column.tokens) + 1, -1)
        phrase_at[positions] = ids
        clause_goes_on = column.continues[positions + length - 1]
        positions = positions[clause_goes_on & (phrase_at[positions + 1] >= 0)]
        next_tokens = column.tokens[positions + length]
        keys = phrase_at[positions] * len(column.vocabulary) + next_tokens

    return Ngrams(
        text_column=column,
        matrix=sparse.hstack([each.matrix for each in by_length], format="csc"),
        starts=np.concatenate([each.starts for each in by_length]),
        lengths=np.concatenate([each.lengths for each in by_length]),
        whole_clause_shares=np.concatenate([each.whole_clause_shares for each in by_length]),
    )


def _frequent(
    column: TextColumn, positions: np.ndarray, keys: np.ndarray
) -> tuple[sparse.csc_array, np.ndarray, np.ndarray]:
    """Keeps the frequent phrases, given a key for the phrase at each position.

    Returns their matrix of rows by phrases, the positions where one starts, and the phrase's id at each of those.
    """
    ids, distinct = pd.factorize(keys)
    matrix = incidence(column.token_rows[positions], ids, len(column), len(distinct)).tocsc()
    min_rows = max(_MIN_ROWS, len(column) // _ROWS_PER_USE)
    is_frequent = np.diff(matrix.indptr) >= min_rows
    new_ids = np.cumsum(is_frequent) - 1
    kept = is_frequent[ids]
    return matrix[:, is_frequent], positions[kept], new_ids[ids[kept]]


def _of_one_length(
    column: TextColumn, matrix: sparse.csc_array, positions: np.ndarray, ids: np.ndarray, length: int
) -> Ngrams:
    """Returns the phrases of one length, given where each use starts and which phrase it is."""
    starts = np.zeros(matrix.shape[1], dtype=np.int64)
    starts[ids] = positions
    closes_clause = ~column.continues[positions + length - 1]
    is_whole_clause = column.opens_clause[positions] & closes_clause
    return Ngrams(
        text_column=column,
        matrix=matrix,
        starts=starts,
        lengths=np.full(len(starts), length),
        whole_clause_shares=np.bincount(ids, weights=is_whole_clause) / np.bincount(ids),
    )


def _without_fragments(shorter: Ngrams, longer: Ngrams, shorter_at: np.ndarray) -> Ngrams:
    """Drops the shorter phrases that mostly come in a longer one. `shorter_at` gives the one at each position."""
    keep = np.ones(len(shorter.starts), dtype=bool)
    heads = shorter_at[longer.starts]
    tails = shorter_at[longer.starts + 1]
    for parts in (heads, tails):
        is_fragment = longer.row_counts >= _SAME_ROWS * shorter.row_counts[parts]
        keep[parts[is_fragment]] = False
    return Ngrams(
        text_column=shorter.text_column,
        matrix=shorter.matrix[:, keep],
        starts=shorter.starts[keep],
        lengths=shorter.lengths[keep],
        whole_clause_shares=shorter.whole_clause_shares[keep],
    )
