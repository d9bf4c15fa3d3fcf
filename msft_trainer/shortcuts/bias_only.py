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
_FOLDS = 5
_INVERSE_PENALTIES = (0.05, 0.5, 5.0)


def part_features(table: Table, part: str) -> Any:
    if part in ("first", "second"):
        words = HashingVectorizer(tokenizer=words_of, token_pattern=None, ngram_range=(1, 2), binary=True, norm=None)
        matrix = words.transform(table.texts[PARTS.index(part)])
        return matrix[:, np.flatnonzero(matrix.getnnz(axis=0) > 1)]
    values = (
        Overlap().measure(table)
        if part == "overlap"
        else np.log1p(np.hstack([Length(side=side).measure(table) for side in range(len(table.texts))]))
    )
    return sparse.csr_matrix(SplineTransformer(degree=1, n_knots=6).fit_transform(values))


def cue_features(table: Table, cues: Sequence[Shortcut]) -> Any:
    return OneHotEncoder().fit_transform(np.column_stack([cue.fitted(table).groups(table) for cue in cues]))


def out_of_fold_chances(table: Table, features: Any, classes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Of shape (rows, `count`). A model that had seen a row would learn its label by heart, and not the bias."""
    fold_of = folds(text_ids(table.texts), _FOLDS, seed)
    # With too little penalty, a weak bias drowns in the model's own noise.
    candidates = (_chances(features, classes, count, fold_of, each) for each in _INVERSE_PENALTIES)
    return max(candidates, key=lambda chances: np.log(chances[np.arange(len(classes)), classes] + 1e-3).mean())


def _chances(features: Any, classes: np.ndarray, count: int, fold_of: np.ndarray, inverse_penalty: float) -> np.ndarray:
    chances = np.tile(np.bincount(classes, minlength=count) / len(classes), (len(classes), 1))
    for held_out in (fold_of == fold for fold in np.unique(fold_of)):
        if features.shape[1] and len(np.unique(classes[~held_out])) > 1:
            model = LogisticRegression(C=inverse_penalty, max_iter=1_000).fit(features[~held_out], classes[~held_out])
            chances[np.ix_(held_out, model.classes_)] = model.predict_proba(features[held_out])
    return chances
