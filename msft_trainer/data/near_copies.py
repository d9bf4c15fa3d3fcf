"""Finds texts that are all but the same, so that one of them cannot be trained on and another scored."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

from msft_trainer.text.phrases import words_of

_BANDS, _HASHES_PER_BAND = 8, 10
"""MinHash joins 97% of the texts that share 90% of their word pairs, and under 1% of those that share half."""
_VARYING = re.compile(r"[!-~]*[0-9@][!-~]*|(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
"""A word with a digit or an @ in it, or a name within a sentence."""
_FEWEST_WORDS, _MOST_WORDS = 6, 100
"""Of the rows that may differ in any one word. Longer ones are near-copies anyway."""
_PRIME = 2**31 - 1
_LARGEST_SHARE, _ALWAYS_SMALL = 0.05, 20


def text_keys(texts: Sequence[Sequence[str]]) -> list[str]:
    """Equal for rows that differ only in case, spacing or punctuation. `texts` holds one list per text column."""

    def key(text: str) -> str:
        plain = unicodedata.normalize("NFKC", text).casefold()
        return " ".join(words_of(plain)) or re.sub(r"\s", "", plain).lstrip("'")

    return ["\t".join(map(key, row)) for row in zip(*texts, strict=True)]


def near_copy_ids(texts: Sequence[Sequence[str]]) -> np.ndarray:
    """Numbers the rows in the order in which they first come, with one number for near-copies."""
    ids, keys = pd.factorize(pd.Series(text_keys(texts), dtype=object))
    pairs = HashingVectorizer(analyzer=_word_pairs, n_features=_PRIME, alternate_sign=False, norm=None).transform(keys)
    hashed, rng, firsts = pairs.indices.astype(np.int64), np.random.default_rng(0), []
    for _ in range(_BANDS):
        band = np.zeros(len(keys), np.uint64)
        for factor, offset in rng.integers(1, _PRIME, (_HASHES_PER_BAND, 2)):
            least = np.minimum.reduceat((hashed * factor + offset) % _PRIME, pairs.indptr[:-1])
            band = band * np.uint64(_PRIME) + least.astype(np.uint64)
        _, first, place = np.unique(band, return_index=True, return_inverse=True)
        firsts.append(first[place])
    edges = (np.tile(np.arange(len(keys)), _BANDS), np.concatenate(firsts))
    _, families = connected_components(sparse.coo_array((np.ones(len(edges[0])), edges), (len(keys),) * 2), False)
    # Rows from one template chain into a family that no split could set aside.
    is_template = np.bincount(families)[families] > max(_LARGEST_SHARE * len(keys), _ALWAYS_SMALL)
    return pd.factorize(np.where(is_template, -1 - np.arange(len(keys)), families)[ids])[0]


def family_ids(texts: Sequence[Sequence[str]]) -> np.ndarray:
    """Numbers the rows, with one number for near-copies and for rows that differ only in numbers, ids or a name.

    A name in small letters looks like any word, so two rows of some length may differ in any one word.
    """
    masked = [[_VARYING.sub("0", text) for text in column] for column in texts]
    first_with: dict[object, int] = {}
    edges = []
    for row, (near_copy, key) in enumerate(zip(near_copy_ids(masked).tolist(), text_keys(masked), strict=True)):
        words = key.split()
        marks: list[object] = [near_copy]
        if _FEWEST_WORDS <= len(words) <= _MOST_WORDS:
            marks += [" ".join([*words[:place], "*", *words[place + 1 :]]) for place in range(len(words))]
        edges += [(row, first_with.setdefault(mark, row)) for mark in marks]
    links = sparse.coo_array((np.ones(len(edges)), tuple(zip(*edges, strict=True))), (len(masked[0]),) * 2)
    return connected_components(links, directed=False)[1]


def copies_of(known: Sequence[Sequence[str]], texts: Sequence[Sequence[str]]) -> np.ndarray:
    """Whether each row of `texts` is a near-copy of a `known` one."""
    ids = near_copy_ids([[*first, *second] for first, second in zip(known, texts, strict=True)])
    return np.isin(ids[len(known[0]) :], ids[: len(known[0])])


def _word_pairs(key: str) -> list[str]:
    words = ["", *key.split(), ""]
    return [f"{first} {second}" for first, second in pairwise(words)]
