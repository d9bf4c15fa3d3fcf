"""The words that mark each cluster."""

import re
from collections import Counter
from typing import Any

import numpy as np

from msft_trainer.plan.token_rows import TokenRows

_ROWS_READ = 4_000
_WORD = re.compile(r"[^\W\d_]{2,}")
# Exported data often spells a line break as a backslash and an n, which some tokenizers decode with a space between.
_SPELT_LINE_BREAK = re.compile(r"\\ ?n")


def typical_words(
    rows: TokenRows, clusters: np.ndarray, num_clusters: int, tokenizer: Any, count: int = 5
) -> list[list[str]]:
    """Per cluster, the words whose share of its rows most exceeds their share of all rows, by z-score."""
    if tokenizer is None or not len(rows.tokens):
        return [[] for _ in range(num_clusters)]
    read = np.random.default_rng(0).permutation(len(rows))[:_ROWS_READ]
    texts = tokenizer.batch_decode([tokens.tolist() for tokens in rows.take(read)], skip_special_tokens=True)
    holders: list[Counter[str]] = [Counter() for _ in range(num_clusters)]
    for cluster, text in zip(clusters[read], texts, strict=True):
        holders[cluster].update(set(_WORD.findall(_SPELT_LINE_BREAK.sub(" ", text).lower())))
    shares = {word: total / len(read) for word, total in sum(holders, Counter()).items()}

    def most_typical(inside: Counter[str], size: int) -> list[str]:
        scores = {
            word: (held - size * shares[word]) / np.sqrt(shares[word] * (1 - shares[word]) + 1 / len(read))
            for word, held in inside.items()
        }
        return sorted((word for word in scores if scores[word] > 1e-6), key=lambda word: (-scores[word], word))[:count]

    sizes = np.bincount(clusters[read], minlength=num_clusters)
    return [most_typical(inside, size) for inside, size in zip(holders, sizes, strict=True)]
