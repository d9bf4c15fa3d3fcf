"""Tokenized rows as flat arrays."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

CHUNK_ROWS = 20_000


@dataclass
class TokenRows:
    """Row i holds `tokens[offsets[i]:offsets[i + 1]]`, without padding.

    Rows that came as `inputs_embeds` have no tokens, and hold their mean embedding in `vectors`.
    """

    tokens: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray | None = None
    vectors: np.ndarray | None = None

    @classmethod
    def from_lengths(cls, tokens: np.ndarray, lengths: np.ndarray | Sequence[int]) -> Self:
        return cls(tokens.astype(np.int32, copy=False), np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def from_token_lists(cls, token_lists: Sequence[Sequence[int] | np.ndarray]) -> Self:
        arrays = [np.asarray(tokens, dtype=np.int32) for tokens in token_lists]
        return cls.from_lengths(np.concatenate([np.empty(0, np.int32), *arrays]), [len(array) for array in arrays])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.tokens[start:end] for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, indices: np.ndarray) -> "TokenRows":
        lengths = self.lengths[indices]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.arange(offsets[-1]) + np.repeat(self.offsets[indices] - offsets[:-1], lengths)
        labels, vectors = (None if values is None else values[indices] for values in (self.labels, self.vectors))
        return TokenRows(self.tokens[positions], offsets, labels, vectors)

    def chunks(self) -> Iterator[tuple[np.ndarray, "TokenRows"]]:
        """Consecutive pieces with their row numbers, so that memory does not grow with the data."""
        for start in range(0, len(self), CHUNK_ROWS):
            indices = np.arange(start, min(start + CHUNK_ROWS, len(self)))
            yield indices, self.take(indices)

    def counts(self, vocabulary_size: int, leave_out: np.ndarray | Sequence[int] = ()) -> sparse.csr_array:
        """How often each row holds each token."""
        counted = ~np.isin(self.tokens, leave_out) & (self.tokens < vocabulary_size)
        offsets = np.concatenate([[0], np.cumsum(counted)])[self.offsets].astype(np.int32)
        matrix = sparse.csr_array(
            (np.ones(offsets[-1], np.float32), self.tokens[counted], offsets), shape=(len(self), vocabulary_size)
        )
        matrix.sum_duplicates()
        return matrix

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for values in (self.tokens, self.offsets, self.labels, self.vectors):
            if values is not None:
                digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()
