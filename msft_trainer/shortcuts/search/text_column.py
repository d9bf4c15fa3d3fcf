"""One text column as flat arrays of lower-cased tokens, with their rows, sentences and clauses."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from msft_trainer.text.phrases import TOKEN, UNSPACED_LETTERS, WORD, folded, split_sentences, words_of

_SPACE_BY_UNSPACED = regex.compile(rf"(?<=[{UNSPACED_LETTERS}]) | (?=[{UNSPACED_LETTERS}])")


class Vocabulary:
    """Token numbers, shared by both sides of a pair."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}

    def number(self, text: str) -> list[int]:
        ids = self.ids
        return [ids.setdefault(token, len(ids)) for token in TOKEN.findall(folded(text))]

    @cached_property
    def tokens(self) -> list[str]:
        return list(self.ids)

    @cached_property
    def is_word(self) -> np.ndarray:
        return np.array([WORD.fullmatch(token) is not None for token in self.tokens], dtype=bool)

    def spell(self, ids: Iterable[int]) -> str:
        return _SPACE_BY_UNSPACED.sub("", " ".join(self.tokens[token] for token in ids))


class TextColumn:
    """Build every column before using any, since they extend one vocabulary."""

    def __init__(
        self, name: str, texts: Sequence[str], searched: Sequence[str], vocabulary: Vocabulary, side: int | None
    ) -> None:
        """The tokens come from `searched`, which are the `texts` less what has been hidden."""
        self.searched = searched
        self.name, self.texts, self.vocabulary, self.side = name, texts, vocabulary, side
        self.place = "" if side is None else f" in {name}"
        """The end of a title, naming the side of a pair."""
        tokens: list[int] = []
        sentence_lengths, sentence_counts = [], []
        for text in searched:
            sentences = split_sentences(text)
            sentence_counts.append(len(sentences))
            for sentence in sentences:
                numbered = vocabulary.number(sentence)
                tokens += numbered
                sentence_lengths.append(len(numbered))
        self.tokens = np.array(tokens, dtype=np.int32)
        self.sentence_rows = np.repeat(np.arange(len(texts), dtype=np.int32), sentence_counts)
        self.token_sentences = np.repeat(np.arange(len(sentence_lengths), dtype=np.int32), sentence_lengths)
        self.token_rows = self.sentence_rows[self.token_sentences]

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def is_word(self) -> np.ndarray:
        return self.vocabulary.is_word[self.tokens]

    @cached_property
    def continues(self) -> np.ndarray:
        """Whether each token and the next are words of one clause: a run of words without punctuation."""
        joined = self.is_word[:-1] & self.is_word[1:] & (self.token_sentences[:-1] == self.token_sentences[1:])
        return np.append(joined, False)

    @cached_property
    def opens_clause(self) -> np.ndarray:
        return self.is_word & ~np.roll(self.continues, 1)

    @cached_property
    def clauses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each clause's first position, and the one after its last."""
        return np.flatnonzero(self.opens_clause), np.flatnonzero(self.is_word & ~self.continues) + 1

    @cached_property
    def words(self) -> sparse.csr_array:
        """Which words each row holds."""
        return self.words_at(self.is_word)

    @cached_property
    def lengths(self) -> np.ndarray:
        if self.searched is not self.texts:
            return np.array([len(words_of(text)) for text in self.texts])
        return np.bincount(self.token_rows[self.is_word], minlength=len(self))

    def uses(self, positions: np.ndarray) -> sparse.csr_array:
        """How often each row holds each token at these positions."""
        cells = (self.token_rows[positions], self.tokens[positions])
        return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), (len(self), len(self.vocabulary.ids)))

    def words_at(self, positions: np.ndarray) -> sparse.csr_array:
        return self.uses(positions).sign()

    def number_runs(self, starts: np.ndarray, ends: np.ndarray) -> tuple[list[tuple[int, ...]], np.ndarray]:
        """The distinct runs of tokens between these positions, and which of them each is."""
        ids: dict[bytes, int] = {}
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        numbers = [ids.setdefault(self.tokens[start:end].tobytes(), len(ids)) for start, end in bounds]
        return [tuple(memoryview(run).cast("i")) for run in ids], np.array(numbers, dtype=np.intp)

    def word_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row of each pair of neighbouring words, and a number that is the same for the same pair."""
        first = np.flatnonzero(self.continues)
        keys = self.tokens[first].astype(np.int64) * len(self.vocabulary.ids) + self.tokens[first + 1]
        return self.token_rows[first], keys


def incidence(rows: np.ndarray, items: np.ndarray, num_rows: int, num_items: int) -> sparse.csr_array:
    """1 where a row holds an item, however often."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, items)), shape=(num_rows, num_items))
    matrix.data[:] = 1
    return matrix


def incidence_of_keys(rows: np.ndarray, keys: np.ndarray, num_rows: int) -> sparse.csr_array:
    items, distinct = pd.factorize(keys)
    return incidence(rows, items, num_rows, len(distinct))


def holders(matrix: sparse.csc_array, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """Whether each row holds any of these columns."""
    held = np.zeros(matrix.shape[0], dtype=bool)
    for column in columns:
        held[matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]] = True
    return held
