"""A small linear model on words, by which a shortcut finds its groups in new text."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression

from msft_trainer.text.phrases import words_of

Weights = dict[str, list[float]]
"""Each word's score for each group. The empty word holds the intercepts."""
FITTED_TEXTS = 5_000
_WORDS_KEPT = 400


def word_matrix(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which words each text holds, as a sparse matrix, and those words. The first is empty, and in every text."""
    vectorizer = CountVectorizer(analyzer=lambda text: ["", *words_of(text)], binary=True)
    return vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()


def fit_weights(texts: Sequence[str], groups: np.ndarray) -> Weights:
    groups, sample = groups.astype(int), np.random.default_rng(0).permutation(len(texts))[:FITTED_TEXTS]
    matrix, words = word_matrix([texts[row] for row in sample])
    present = np.unique(groups[sample])
    scores = np.zeros((len(words), max(groups.max() + 1, 2)))
    scores[0], kept = -1e3, np.array([], dtype=int)
    scores[0, present] = 0
    if len(present) > 1 and len(words) > 1:
        kept = 1 + np.argsort(-np.nan_to_num(chi2(matrix[:, 1:], groups[sample])[0]), kind="stable")[:_WORDS_KEPT]
        model = LogisticRegression(C=3, max_iter=1_000).fit(matrix[:, kept], groups[sample])
        columns = present[-len(model.coef_) :]
        scores[np.ix_(kept, columns)], scores[0, columns] = model.coef_.T, model.intercept_
    return {str(words[word]): scores[word].round(3).tolist() for word in (0, *kept)}


def any_of(words: Sequence[str]) -> Weights:
    """Group 1 holds the texts that have one of these words."""
    return {"": [0.5, 0.0]} | {word.lower(): [0.0, 1.0] for word in words}


def group_of(text: str, weights: Weights) -> int:
    return int(_scores(text, weights).argmax())


def margin_of(text: str, weights: Weights) -> float:
    """How far its group leads the next."""
    return float(np.diff(np.sort(_scores(text, weights))[-2:])[0])


def _scores(text: str, weights: Weights) -> np.ndarray:
    return np.sum([weights[word] for word in sorted({"", *words_of(text)} & weights.keys())], axis=0)
