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
"""The most texts that a shortcut is fitted on, which bounds the time."""
_WORDS_KEPT = 400  # These two keep the stored weights small.
_DECIMALS = 3
_INVERSE_PENALTY = 3  # A light penalty, since the model should reproduce its groups closely.
_NEVER = -1e3  # The intercept of a group without rows. JSON has no infinity.


def word_matrix(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns which words each text holds, as a sparse matrix, and those words. The first is empty, and in all."""
    vectorizer = CountVectorizer(analyzer=lambda text: ["", *words_of(text)], binary=True)
    matrix = vectorizer.fit_transform(texts)
    return matrix, vectorizer.get_feature_names_out()


def fitting_sample(num_texts: int) -> np.ndarray:
    """Returns the indices of the texts to fit on, which are the same each time."""
    return np.random.default_rng(0).permutation(num_texts)[:FITTED_TEXTS]


def fit_weights(texts: Sequence[str], groups: np.ndarray) -> Weights:
    """Returns the weights of a logistic regression that tells the texts' groups from their most telling words."""
    groups = groups.astype(int)
    num_groups = max(groups.max() + 1, 2)
    sample = fitting_sample(len(texts))
    groups = groups[sample]
    matrix, words = word_matrix([texts[row] for row in sample])
    present = np.unique(groups)

    intercepts = np.full(num_groups, _NEVER)
    intercepts[present] = 0
    if len(present) < 2 or len(words) < 2:
        return {"": intercepts.tolist()}

    statistics, _ = chi2(matrix[:, 1:], groups)
    most_telling = np.argsort(-np.nan_to_num(statistics), kind="stable")[:_WORDS_KEPT]
    kept = most_telling + 1  # Past the empty word.
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1_000)
    model.fit(matrix[:, kept], groups)

    # Of two groups, the model scores only the second.
    scored_groups = present[-len(model.coef_) :]
    intercepts[scored_groups] = model.intercept_
    scores = np.zeros((len(kept), num_groups))
    scores[:, scored_groups] = model.coef_.T
    weights = {"": intercepts.round(_DECIMALS).tolist()}
    for word, word_scores in zip(words[kept], scores, strict=True):
        weights[str(word)] = word_scores.round(_DECIMALS).tolist()
    return weights


def any_of(words: Sequence[str]) -> Weights:
    """Returns weights by which group 1 is the texts that have one of these words."""
    weights = {"": [0.5, 0.0]}
    for word in words:
        weights[word.lower()] = [0.0, 1.0]
    return weights


def group_of(text: str, weights: Weights) -> int:
    """Returns the group with the highest score for the text."""
    return int(_scores(text, weights).argmax())


def margin_of(text: str, weights: Weights) -> float:
    """Returns how far the text's group leads the next."""
    second, best = np.sort(_scores(text, weights))[-2:]
    return float(best - second)


def _scores(text: str, weights: Weights) -> np.ndarray:
    known = {"", *words_of(text)} & weights.keys()
    # Sorted, since a sum of floats depends on their order.
    return np.sum([weights[word] for word in sorted(known)], axis=0)
