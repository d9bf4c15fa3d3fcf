"""Labels the unlabelled production rows, with a linear model on a frozen encoder's vectors and the old model's scores.

The teacher starts from what the training rows and the old model say, and learns from the labels where that is wrong. It
then labels the other rows, and fits again with those, so that its boundary moves out of the crowds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from msft_trainer.evaluation.metrics import auc
from msft_trainer.evaluation.thresholds import Scores, calibration

_RIDGE = 1.0
_TRAINING_RIDGE = 3.0
_USUAL_TRUST = np.array([0.7, 0.3])
"""In the fit to the training rows and in the old model, until the labels say otherwise."""
_TRUST_RIDGE = 2.0
_UNLABELLED_WEIGHT = 0.3
_REFITS = 2
_USUAL_SLOPE = 8.0
"""Turns a ridge regression's scores, which differ by about 1 where it is sure, into logits."""
_RANKS_AS_WELL = 0.01


@dataclass
class Seen:
    """Rows as the teacher sees them."""

    vectors: np.ndarray
    old_outputs: np.ndarray

    def take(self, rows: np.ndarray) -> "Seen":
        return Seen(self.vectors[rows], self.old_outputs[rows])


class Teacher:
    """What does not depend on the labels is fitted once, and then serves every fold."""

    def __init__(self, unlabelled: Seen, training: tuple[np.ndarray, np.ndarray] | None) -> None:
        """`training` holds the vectors of the training rows, and their labels as marks."""
        self._centre = normalize(unlabelled.vectors).mean(axis=0)
        self._answer_shares = np.maximum(unlabelled.old_outputs.mean(axis=0), 1e-3)
        self._from_training = np.zeros((len(self._centre), unlabelled.old_outputs.shape[1]))
        if training is not None:
            vectors, labels = normalize(training[0]), training[1]
            own = normalize(vectors - vectors.mean(axis=0))
            self._from_training = _Ridge(own, _balancing(labels), _TRAINING_RIDGE).fit(_centred(labels))[:-1]
        self._unlabelled = self._features(unlabelled)
        self._unlabelled_opinions = self._opinions(unlabelled)

    def soft_labels(self, labelled: Seen, labels: np.ndarray, trust: np.ndarray) -> np.ndarray | None:
        """Returns each label's probability for each unlabelled row, were all labels equally common.

        The result is None if the teacher ranks the labelled rows worse than the old model does, when it has not seen
        them. `trust` is how much each labelled row counts.
        """
        features, opinions = self._features(labelled), self._opinions(labelled)
        weights = _balancing(labels) * trust
        ridge = _Ridge(features, weights, _RIDGE)
        wanted = _centred(labels)
        mixture = _trust_in(opinions, wanted, ridge)
        start, unlabelled_start = opinions @ mixture, self._unlabelled_opinions @ mixture

        left_out = wanted - ridge.left_out_errors(wanted - start)
        own_area = auc(labels, softmax(_USUAL_SLOPE * left_out, axis=1)) or 0
        if own_area < (auc(labels, labelled.old_outputs) or 0) - _RANKS_AS_WELL:
            return None
        slope = _USUAL_SLOPE * calibration(Scores(_USUAL_SLOPE * left_out, weights), labels).slope
        scores = unlabelled_start + _with_intercept(self._unlabelled) @ ridge.fit(wanted - start)

        for _ in range(_REFITS):
            guesses = softmax(slope * scores, axis=1)
            guess_weights = _balancing(guesses) * _UNLABELLED_WEIGHT * weights.sum() / len(guesses)
            both = _Ridge(np.vstack([features, self._unlabelled]), np.concatenate([weights, guess_weights]), _RIDGE)
            errors = np.vstack([wanted - start, _centred(guesses) - unlabelled_start])
            scores = (scores + unlabelled_start + _with_intercept(self._unlabelled) @ both.fit(errors)) / 2
        return softmax(slope * scores, axis=1)

    def _features(self, rows: Seen) -> np.ndarray:
        """Production has a centre of its own, which takes out what all its rows have in common."""
        return normalize(normalize(rows.vectors) - self._centre)

    def _opinions(self, rows: Seen) -> np.ndarray:
        """Returns the scores of the fit to the training rows and of the old model, of shape (rows, labels, 2)."""
        evened = normalize(rows.old_outputs / self._answer_shares, norm="l1")
        return np.stack([self._features(rows) @ self._from_training, _centred(evened)], axis=-1)


class _Ridge:
    """Ridge regression of any targets on these weighted rows. The last coefficient is the intercept."""

    def __init__(self, features: np.ndarray, weights: np.ndarray, strength: float) -> None:
        self.weights = weights
        self._features = _with_intercept(features)
        weighted = self._features.T * weights
        self._solution = np.linalg.solve(weighted @ self._features + strength * np.eye(len(weighted)), weighted)

    def fit(self, targets: np.ndarray) -> np.ndarray:
        return self._solution @ targets

    def left_out_errors(self, targets: np.ndarray) -> np.ndarray:
        """Returns each row's error under the fit to all the other rows."""
        leverage = np.einsum("rf,fr->r", self._features, self._solution)
        return (targets - self._features @ self.fit(targets)) / (1 - leverage)[:, None]


def _trust_in(opinions: np.ndarray, wanted: np.ndarray, ridge: _Ridge) -> np.ndarray:
    """Returns how much of each opinion leaves the least error on rows that the ridge regression has not seen."""
    root = np.sqrt(ridge.weights)[:, None]
    effects = np.column_stack([(root * ridge.left_out_errors(each)).ravel() for each in np.moveaxis(opinions, -1, 0)])
    errors = (root * ridge.left_out_errors(wanted)).ravel() - effects @ _USUAL_TRUST
    change = np.linalg.solve(effects.T @ effects + _TRUST_RIDGE * np.eye(len(_USUAL_TRUST)), effects.T @ errors)
    return np.maximum(_USUAL_TRUST + change, 0)


def _balancing(labels: np.ndarray) -> np.ndarray:
    """Returns weights with a mean of 1, under which every label weighs the same."""
    weights = labels @ (1 / np.maximum(labels.sum(axis=0), 1))
    return weights / weights.mean()


def _centred(labels: np.ndarray) -> np.ndarray:
    return labels - 1 / labels.shape[1]


def _with_intercept(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.ones(len(features))])
