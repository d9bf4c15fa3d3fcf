"""How well some of a row's words tell its class, by naive Bayes on rows that the model has not seen."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.class_weight import compute_sample_weight

from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence


def predict_labels(evidence: Evidence, features: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Each row's predicted label, and the p-value of their tie to the true ones among rows with any feature."""
    features = features[:, features.sum(axis=0) >= 2]
    predicted = np.zeros(len(evidence), dtype=np.intp)
    for fold in range(FOLDS):
        predicted += _predicted(evidence, features, evidence.labels, evidence.folds == fold)
    # The folds' predictions depend on each other's labels, so an exact test needs one split of its own.
    held_out = evidence.folds < FOLDS // 2
    once = _predicted(evidence, features, evidence.labels, held_out)
    return predicted, evidence.test_groups(once, held_out & (features.sum(axis=1) > 0))


def recall_without(evidence: Evidence, hidden: Sequence[int] | np.ndarray, classes: np.ndarray) -> float:
    """The mean recall of the `classes` without the `hidden` words, on half of the rows."""
    uses = evidence.word_uses[:, np.setdiff1d(np.flatnonzero(evidence.words.sum(axis=0) > 2), hidden)]
    scored = evidence.folds % 2 == 1
    is_right = _predicted(evidence, uses, classes, scored) == classes
    return float(np.mean([is_right[scored & (classes == each)].mean() for each in np.unique(classes[scored])] or [0]))


def _predicted(evidence: Evidence, features: sparse.csr_array, classes: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """0 for the rows that are not held out."""
    predicted, fitted = np.zeros(len(evidence), dtype=np.intp), evidence.counted & ~held_out
    if features.shape[1] and fitted.any() and held_out.any():
        # With classes of one weight, smoothing does not hand the unseen words to the rarest.
        weights = compute_sample_weight("balanced", classes[fitted])
        model = MultinomialNB(fit_prior=False).fit(features[fitted], classes[fitted], weights)
        predicted[held_out] = model.predict(features[held_out])
    return predicted
