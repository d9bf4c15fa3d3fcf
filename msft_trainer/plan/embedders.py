"""Turns rows into the vectors that are clustered. All but `Raw` leave out special tokens, centre and scale them.

Each embedder keeps the leading principal directions of a sample only. That finds the same clusters as the full
vectors do, and keeps a saved plan at a few megabytes however wide the model is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from msft_trainer.errors import UsageError
from msft_trainer.plan.token_rows import TokenRows

DIRECTIONS = 64


@dataclass
class Embedder:
    name: ClassVar[str]
    special_ids: np.ndarray
    origin: np.ndarray

    def project(self, rows: TokenRows) -> np.ndarray:
        raise NotImplementedError

    def embed(self, rows: TokenRows) -> np.ndarray:
        return normalize(self.project(rows) - self.origin).astype(np.float32)

    def save(self, folder: Path) -> dict[str, np.ndarray]:
        """Returns the arrays to store, and writes whatever else `load` needs into `folder`."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @classmethod
    def load(cls, arrays: dict[str, np.ndarray], folder: Path) -> Self:
        return cls(**arrays)


@dataclass
class WordEmbeddings(Embedder):
    """The mean of a row's word embeddings, as they were before training."""

    name = "word_embeddings"
    directions: np.ndarray
    projected_table: np.ndarray

    @classmethod
    def fit(cls, sample: TokenRows, table: np.ndarray, special_ids: Sequence[int]) -> Self:
        special = np.array(special_ids, dtype=np.int64)
        vectors = _token_shares(sample, len(table), special) @ table if sample.vectors is None else sample.vectors
        directions = principal_directions(vectors)
        return cls(special, vectors.mean(axis=0) @ directions, directions, table @ directions)

    def project(self, rows: TokenRows) -> np.ndarray:
        if rows.vectors is not None:
            return rows.vectors @ self.directions
        return _token_shares(rows, len(self.projected_table), self.special_ids) @ self.projected_table


@dataclass
class Raw(Embedder):
    """The mean of a row's word embeddings with the padding left in, neither centred nor scaled.

    Its clusters follow a text's length as much as its style, so they mix the labels, and leave enough rows unstretched
    for the model to learn what ordinary text looks like.
    """

    name = "raw"
    directions: np.ndarray
    projected_table: np.ndarray
    """What each token adds to a row's mean, in place of a padding token."""

    @classmethod
    def fit(cls, sample: TokenRows, table: np.ndarray, padding_id: int | None) -> Self:
        padding = 0 if padding_id is None else table[padding_id]
        additions = (table - padding) / max(sample.lengths.max(), 1)
        vectors = sample.counts(len(table)) @ additions if sample.vectors is None else sample.vectors
        directions = principal_directions(vectors)
        origin = np.zeros(directions.shape[1], dtype=np.float32)
        return cls(np.empty(0, dtype=np.int64), origin, directions, (additions @ directions).astype(np.float32))

    def project(self, rows: TokenRows) -> np.ndarray:
        if rows.vectors is not None:
            return rows.vectors @ self.directions
        return rows.counts(len(self.projected_table)) @ self.projected_table

    def embed(self, rows: TokenRows) -> np.ndarray:
        return self.project(rows).astype(np.float32)


@dataclass
class Tfidf(Embedder):
    """TF-IDF over the model's own tokens, so that it needs no raw text."""

    name = "tfidf"
    idf: np.ndarray
    directions: np.ndarray

    @classmethod
    def fit(cls, sample: TokenRows, special_ids: Sequence[int]) -> Self:
        special = np.array(special_ids, dtype=np.int64)
        require_tokens(sample, "The tfidf embedder")
        counts = sample.counts(int(sample.tokens.max(initial=0)) + 1, special)
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = ((np.log((1 + len(sample)) / (1 + holders)) + 1) * (holders > 0)).astype(np.float32)
        weighted = _tfidf(counts, idf)
        directions = randomized_svd(weighted, min(DIRECTIONS, *weighted.shape), random_state=0)[2].T
        return cls(special, (weighted @ directions).mean(axis=0), idf, directions)

    def project(self, rows: TokenRows) -> np.ndarray:
        require_tokens(rows, "The tfidf embedder")
        return _tfidf(rows.counts(len(self.idf), self.special_ids), self.idf) @ self.directions


def principal_directions(vectors: np.ndarray) -> np.ndarray:
    if vectors.shape[1] <= DIRECTIONS:
        return np.eye(vectors.shape[1], dtype=np.float32)
    unit = normalize(vectors - vectors.mean(axis=0))
    return randomized_svd(unit, min(DIRECTIONS, len(unit)), random_state=0)[2].T.astype(np.float32)


def require_tokens(rows: TokenRows, user: str) -> None:
    if rows.vectors is not None:
        raise UsageError(f"{user} needs input_ids, but the rows carry inputs_embeds. Give it tokenized rows.")


def _token_shares(rows: TokenRows, vocabulary_size: int, special_ids: np.ndarray) -> Any:
    return normalize(rows.counts(vocabulary_size, special_ids), norm="l1")


def _tfidf(counts: sparse.csr_array, idf: np.ndarray) -> Any:
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(weighted)
