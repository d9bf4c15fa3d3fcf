"""A model that reads the shortcut and nothing else, fitted out of fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from msft_trainer.data.table import Table
from msft_trainer.evaluation.splits import folds, text_ids
from msft_trainer.shortcuts import Length, Overlap, Shortcut
from msft_trainer.text.phrases import words_of

PARTS = ("first", "second", "overlap", "length")
"""What a bias-only model can read of a row, other than a cue's groups."""
_FOLDS = 5
_INVERSE_PENALTIES = (0.05, 0.5, 5.0)  # With too little penalty, a weak bias drowns in the model's own noise.
_KNOTS = 6  # Lets a label be commonest at middling values, with few weights to fit.
_LEAST_CHANCE = 1e-3  # So that a few confident mistakes do not choose the penalty.


def part_features(table: Table, part: str) -> Any:
    """Returns a sparse matrix of what each row shows in one of the `PARTS`."""
    if part in ("first", "second"):
        return _word_features(table.texts[PARTS.index(part)])
    if part == "overlap":
        values = Overlap().measure(table)
    else:
        lengths = [Length(side=side).measure(table) for side in range(len(table.texts))]
        values = np.log1p(np.hstack(lengths))
    splines = SplineTransformer(degree=1, n_knots=_KNOTS)
    return sparse.csr_matrix(splines.fit_transform(values))


def _word_features(texts: Sequence[str]) -> Any:
    """Returns which words and pairs of words each text holds, of those that more than one does."""
    vectorizer = HashingVectorizer(tokenizer=words_of, token_pattern=None, ngram_range=(1, 2), binary=True, norm=None)
    matrix = vectorizer.transform(texts)
    recurring = np.flatnonzero(matrix.getnnz(axis=0) > 1)
    return matrix[:, recurring]


def cue_features(table: Table, cues: Sequence[Shortcut]) -> Any:
    """Returns each row's group under each cue, one-hot."""
    groups = [cue.fitted(table).groups(table) for cue in cues]
    return OneHotEncoder().fit_transform(np.column_stack(groups))


def out_of_fold_chances(table: Table, features: Any, classes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Returns each row's chance of each of the `count` classes, from a model that has not seen the row.

    A model that had seen it would learn its label by heart, and not the bias.
    """
    fold_of_row = folds(text_ids(table.texts), _FOLDS, seed)

    def log_likelihood(chances: np.ndarray) -> float:
        of_own_class = chances[np.arange(len(classes)), classes]
        return np.log(of_own_class + _LEAST_CHANCE).mean()

    fits = (_chances(features, classes, count, fold_of_row, each) for each in _INVERSE_PENALTIES)
    return max(fits, key=log_likelihood)


def _chances(
    features: Any, classes: np.ndarray, count: int, fold_of_row: np.ndarray, inverse_penalty: float
) -> np.ndarray:
    """Returns the out-of-fold chances at one penalty. A fold with nothing to learn from gets the classes' shares."""
    class_shares = np.bincount(classes, minlength=count) / len(classes)
    chances = np.tile(class_shares, (len(classes), 1))
    for fold in np.unique(fold_of_row):
        held_out = fold_of_row == fold
        training = ~held_out
        if features.shape[1] == 0 or len(np.unique(classes[training])) < 2:
            continue
        model = LogisticRegression(C=inverse_penalty, max_iter=1_000)
        model.fit(features[training], classes[training])
        chances[np.ix_(held_out, model.classes_)] = model.predict_proba(features[held_out])
    return chances
