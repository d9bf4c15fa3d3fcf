"""The words that mark each cluster."""

from typing import Any

import numpy as np

from msft_trainer.plan.rows import Rows

_CANDIDATES = 100


def typical_words(
    rows: Rows, clusters: np.ndarray, num_clusters: int, tokenizer: Any, count: int = 5
) -> list[list[str]]:
    """Per cluster, the whole words whose share of rows most exceeds their share elsewhere, by z-score."""
    if tokenizer is None or not len(rows.tokens):
        return [[] for _ in range(num_clusters)]
    holds = rows.counts(int(rows.tokens.max()) + 1, tokenizer.all_special_ids).sign()
    overall = holds.sum(axis=0) / len(rows)
    words = []
    for cluster in range(num_clusters):
        inside = holds[np.flatnonzero(clusters == cluster)]
        surplus = inside.sum(axis=0) - inside.shape[0] * overall
        scores = surplus / np.sqrt(overall * (1 - overall) + 1 / len(rows))
        candidates = [token for token in np.argsort(-scores, kind="stable")[:_CANDIDATES] if scores[token] > 1e-3]
        decoded = (_whole_word(tokenizer, int(token)) for token in candidates)
        words.append(list(dict.fromkeys(filter(None, decoded)))[:count])
    return words


def _whole_word(tokenizer: Any, token: int) -> str | None:
    # Decoded twice over, a token that starts a word gives two words, and a word's tail gives one.
    pieces = tokenizer.decode([token, token]).split()
    return pieces[1].lower() if len(pieces) == 2 and pieces[1].isalpha() else None
