"""One text column as flat arrays of lower-cased tokens, with their rows, sentences and clauses."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from msft_trainer.text.phrases import TOKEN, UNSPACED_LETTERS, WORD, folded, split_sentences, words_of

Tokens = tuple[int, ...]
"""A phrase, as the ids of its tokens."""

_SPACE_BY_UNSPACED = regex.compile(rf"(?<=[{UNSPACED_LETTERS}]) | (?=[{UNSPACED_LETTERS}])")


class Vocabulary:
    """The ids of tokens, shared by both sides of a pair."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def encode(self, text: str) -> list[int]:
        """Returns the ids of the text's tokens. A new token gets the next id."""
        ids = self.ids
        return [ids.setdefault(token, len(ids)) for token in TOKEN.findall(folded(text))]

    @cached_property
    def tokens(self) -> list[str]:
        """The token of each id."""
        return list(self.ids)

    @cached_property
    def is_word(self) -> np.ndarray:
        """Whether each token is a word, and not a run of marks."""
        return np.array([WORD.fullmatch(token) is not None for token in self.tokens], dtype=bool)

    def spell(self, ids: Iterable[int]) -> str:
        """Returns the phrase that these tokens make, with spaces only in scripts that have them."""
        spaced = " ".join(self.tokens[token] for token in ids)
        return _SPACE_BY_UNSPACED.sub("", spaced)


class TextColumn:
    """The tokens of all texts of a column, end to end. A position is an index into `tokens`.

    Build every column before using any, since they extend one vocabulary.

    Attributes:
        texts: The texts as they were given.
        searched: The texts less what has been hidden. The tokens come from these.
        side: Which text of a pair the column is. None if the rows are not pairs.
        place: The end of a title, which names the side of a pair.
        sentence_rows: The row of each sentence.
        token_sentences: The sentence of each position.
        token_rows: The row of each position.
    """

    def __init__(
        self, name: str, texts: Sequence[str], searched: Sequence[str], vocabulary: Vocabulary, side: int | None
    ) -> None:
        self.name = name
        self.texts = texts
        self.searched = searched
        self.vocabulary = vocabulary
        self.side = side
        self.place = "" if side is None else f" in {name}"

        tokens: list[int] = []
        tokens_per_sentence = []
        sentences_per_row = []
        for text in searched:
            sentences = split_sentences(text)
            sentences_per_row.append(len(sentences))
            for sentence in sentences:
                ids = vocabulary.encode(sentence)
                tokens += ids
                tokens_per_sentence.append(len(ids))

        row_numbers = np.arange(len(texts), dtype=np.int32)
        sentence_numbers = np.arange(len(tokens_per_sentence), dtype=np.int32)
        self.tokens = np.array(tokens, dtype=np.int32)
        self.sentence_rows = np.repeat(row_numbers, sentences_per_row)
        self.token_sentences = np.repeat(sentence_numbers, tokens_per_sentence)
        self.token_rows = self.sentence_rows[self.token_sentences]

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def is_word(self) -> np.ndarray:
        """Whether each position holds a word."""
        return self.vocabulary.is_word[self.tokens]

    @cached_property
    def continues(self) -> np.ndarray:
        """Whether each token and the next are words of one clause: a run of words without punctuation."""
        are_words = self.is_word[:-1] & self.is_word[1:]
        in_one_sentence = self.token_sentences[:-1] == self.token_sentences[1:]
        return np.append(are_words & in_one_sentence, False)

    @cached_property
    def opens_clause(self) -> np.ndarray:
        """Whether each position holds the first word of a clause."""
        return self.is_word & ~np.roll(self.continues, 1)

    @cached_property
    def clauses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each clause's first position, and the one after its last."""
        starts = np.flatnonzero(self.opens_clause)
        ends = np.flatnonzero(self.is_word & ~self.continues) + 1
        return starts, ends

    @cached_property
    def words(self) -> sparse.csr_array:
        """Which words each row holds."""
        return self.words_at(self.is_word)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of words in each text, hidden ones included."""
        if self.searched is not self.texts:
            return np.array([len(words_of(text)) for text in self.texts])
        return np.bincount(self.token_rows[self.is_word], minlength=len(self))

    def uses(self, positions: np.ndarray) -> sparse.csr_array:
        """Returns how often each row holds each token, counting only these positions."""
        rows = self.token_rows[positions]
        tokens = self.tokens[positions]
        ones = np.ones(len(rows), dtype=np.float32)
        return sparse.csr_array((ones, (rows, tokens)), shape=(len(self), len(self.vocabulary)))

    def words_at(self, positions: np.ndarray) -> sparse.csr_array:
        """Returns which tokens each row holds, counting only these positions."""
        return self.uses(positions).sign()

    def number_runs(self, starts: np.ndarray, ends: np.ndarray) -> tuple[list[Tokens], np.ndarray]:
        """Returns the distinct runs of tokens between these positions, and which of them each run is."""
        # Bytes are quicker to hash than tuples.
        ids: dict[bytes, int] = {}
        numbers = []
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            run = self.tokens[start:end].tobytes()
            numbers.append(ids.setdefault(run, len(ids)))
        distinct = [tuple(memoryview(run).cast("i")) for run in ids]
        return distinct, np.array(numbers, dtype=np.intp)

    def word_pairs(self) -> sparse.csr_array:
        """Returns which pairs of neighbouring words each row holds."""
        firsts = np.flatnonzero(self.continues)
        keys = self.tokens[firsts].astype(np.int64) * len(self.vocabulary) + self.tokens[firsts + 1]
        pairs, distinct = pd.factorize(keys)
        return incidence(self.token_rows[firsts], pairs, len(self), len(distinct))


def incidence(rows: np.ndarray, items: np.ndarray, num_rows: int, num_items: int) -> sparse.csr_array:
    """Returns a matrix of rows by items, with 1 where a row holds an item, however often."""
    ones = np.ones(len(rows), dtype=np.float32)
    matrix = sparse.csr_array((ones, (rows, items)), shape=(num_rows, num_items))
    matrix.data[:] = 1
    return matrix


def rows_holding(matrix: sparse.csc_array, column: int) -> np.ndarray:
    """Returns the indices of the rows that hold this column."""
    return matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]


def holders(matrix: sparse.csc_array, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """Returns whether each row holds any of these columns."""
    holds = np.zeros(matrix.shape[0], dtype=bool)
    for column in columns:
        holds[rows_holding(matrix, column)] = True
    return holds
