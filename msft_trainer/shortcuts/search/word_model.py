"""How well some of a row's words tell its class, by naive Bayes on rows that the model has not seen."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.class_weight import compute_sample_weight

from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence

_MIN_FEATURE_USES = 2  # A feature that comes once cannot be both learnt and used.
_MIN_WORD_ROWS = 3  # Rarer words add noise to a model that sees only half of the rows.


def predict_labels(evidence: Evidence, features: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Returns each row's predicted label, and the p-value of the predictions among the rows with any feature."""
    features = features[:, features.sum(axis=0) >= _MIN_FEATURE_USES]
    predicted = np.zeros(len(evidence), dtype=np.intp)
    for fold in range(FOLDS):
        predicted += _predict_held_out(evidence, features, evidence.labels, evidence.folds == fold)

    # The folds' predictions depend on each other's labels, so an exact test needs one split of its own.
    held_out = evidence.folds < FOLDS // 2
    predicted_once = _predict_held_out(evidence, features, evidence.labels, held_out)
    has_features = features.sum(axis=1) > 0
    return predicted, evidence.test_groups(predicted_once, held_out & has_features)


def recall_without(evidence: Evidence, hidden: Sequence[int] | np.ndarray, classes: np.ndarray) -> float:
    """Returns the mean recall of the `classes` by a model that cannot see the `hidden` words, on held-out rows."""
    common = np.flatnonzero(evidence.words.sum(axis=0) >= _MIN_WORD_ROWS)
    features = evidence.word_uses[:, np.setdiff1d(common, hidden)]
    held_out = evidence.folds % 2 == 1
    is_right = _predict_held_out(evidence, features, classes, held_out) == classes
    recalls = [is_right[held_out & (classes == each)].mean() for each in np.unique(classes[held_out])]
    if not recalls:
        return 0.0
    return float(np.mean(recalls))


def _predict_held_out(
    evidence: Evidence, features: sparse.csr_array, classes: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    """Returns the predicted class of each held-out row, from a model fitted on the others, which get 0."""
    predicted = np.zeros(len(evidence), dtype=np.intp)
    training = evidence.counted & ~held_out
    if features.shape[1] == 0 or not training.any() or not held_out.any():
        return predicted
    # With classes of one weight, smoothing does not hand the unseen words to the rarest.
    weights = compute_sample_weight("balanced", classes[training])
    model = MultinomialNB(fit_prior=False)
    model.fit(features[training], classes[training], sample_weight=weights)
    predicted[held_out] = model.predict(features[held_out])
    return predicted
