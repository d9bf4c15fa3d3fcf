"""The words that mark each cluster."""

import re
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from msft_trainer.evaluation.contingency import typical_items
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
    vectorizer = CountVectorizer(
        analyzer=lambda text: ["", *_WORD.findall(_SPELT_LINE_BREAK.sub(" ", text).lower())], binary=True
    )
    uses, words = vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()
    sides = clusters[read] == np.arange(num_clusters)[:, None]
    return [[str(words[word]) for word in typical_items(uses, inside, inside.mean(), count)] for inside in sides]
