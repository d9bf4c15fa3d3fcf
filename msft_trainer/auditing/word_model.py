"""How well some of a row's words predict its label, by naive Bayes on rows that the model has not seen."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import MultinomialNB

from msft_trainer.auditing.evidence import FOLDS, Evidence


def predict_labels(evidence: Evidence, features: sparse.csr_array) -> tuple[np.ndarray, float]:
    """Each row's predicted label, and the p-value of their tie to the true ones among rows with any feature."""
    features = features[:, features.sum(axis=0) >= 2]
    predicted = np.zeros(len(evidence), dtype=np.intp)
    for fold in range(FOLDS):
        predicted[evidence.folds == fold] = _predict(evidence, features, evidence.folds == fold)
    # The folds' predictions depend on each other's labels, so an exact test needs one split of its own.
    held_out = evidence.folds < FOLDS // 2
    once = np.zeros(len(evidence), dtype=np.intp)
    once[held_out] = _predict(evidence, features, held_out)
    return predicted, evidence.test_groups(once, held_out & (features.sum(axis=1) > 0))


def _predict(evidence: Evidence, features: sparse.csr_array, held_out: np.ndarray) -> np.ndarray:
    counts = (features[~held_out].T @ evidence.label_matrix[~held_out]).toarray()
    label_shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    # Smoothing in proportion to the labels keeps an unseen word from favouring the rarest.
    weights = np.log(counts / label_shares + counts.shape[1])
    return (features[held_out] @ weights).argmax(axis=1)


def recall_without(evidence: Evidence, hidden: Sequence[int] | np.ndarray, inside: np.ndarray) -> float:
    """Naive Bayes' mean recall of the rows `inside` and the others, without the `hidden` words, on half of the rows."""
    words = evidence.words[:, np.setdiff1d(np.flatnonzero(evidence.words.sum(axis=0) > 2), hidden)]
    fitted = evidence.folds % 2 == 0
    if not words.shape[1]:
        return 1.0
    if any(len(np.unique(inside[rows])) < 2 for rows in (fitted, ~fitted)):
        return 0.0
    model = MultinomialNB(fit_prior=False).fit(words[fitted], inside[fitted])
    return float(balanced_accuracy_score(inside[~fitted], model.predict(words[~fitted])))
