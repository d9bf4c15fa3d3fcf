"""Finds what to add to a classifier's logits so that its answers serve a metric on the traffic.

A hundred labels hold too few of a rare one to place a threshold. They are enough to calibrate the scores, though. The
threshold is then placed on the unlabelled rows, each of which counts with the calibrated probability of each label.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from msft_trainer.evaluation.metrics import Metric, Precision, Recall

_SLOPE_SPREAD, _INTERCEPT_SPREAD = 1.0, 2.0
"""How far from those of a calibrated model the two are expected to be, before any label is seen."""
_CANDIDATES = 60
_SWEEPS = 2
_LEAST_GAIN = 0.005
"""A threshold moves only for so much, since calibration is noisy."""
_REDRAWS, _CAUTION = 30, 0.2
"""A floor is to hold under all but this share of the calibrations that the labels allow."""


@dataclass
class Floor:
    """The least recall or precision that one label is to have."""

    metric: Recall | Precision
    least: float


@dataclass
class Scores:
    """Logits of shape (rows, labels), and how many rows of the traffic each row stands for."""

    logits: np.ndarray
    weights: np.ndarray


def best_offsets(
    metric: Metric, floors: Sequence[Floor], labelled: Scores, labels: np.ndarray, traffic: Scores
) -> np.ndarray:
    """Returns one offset for each logit. The model must not have trained on the `labelled` rows."""
    probabilities = calibration(labelled, labels).probabilities(traffic.logits)
    offsets = np.zeros(labels.shape[1])

    def expected(candidate: np.ndarray) -> float:
        return metric.of(probabilities, _answers(traffic.logits + candidate), traffic.weights)

    for _ in range(_SWEEPS):
        for column in np.flatnonzero(labels.any(axis=0)).tolist():
            best = max(_moves(traffic.logits, offsets, column), key=expected)
            if expected(best) > expected(offsets) + _LEAST_GAIN / labels.shape[1]:
                offsets = best
    if expected(offsets) < expected(np.zeros_like(offsets)) + _LEAST_GAIN:
        offsets = np.zeros_like(offsets)
    if floors:
        offsets = _meeting(floors, offsets, labelled, labels, traffic)
    return offsets


@dataclass
class Calibration:
    """One slope for all logits, and one intercept for each."""

    slope: float
    intercepts: np.ndarray

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(self.slope * logits + self.intercepts, axis=1)


def calibration(scores: Scores, labels: np.ndarray) -> Calibration:
    """Returns the most probable calibration, given labels as marks."""
    weights = scores.weights * scores.weights.sum() / np.sum(scores.weights**2)  # They add up to the effective rows.
    centre = np.average(scores.logits, axis=0, weights=weights)
    logits = scores.logits - centre

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope, intercepts = np.exp(parameters[0]), parameters[1:]
        log_probabilities = log_softmax(slope * logits + intercepts, axis=1)
        errors = weights[:, None] * (np.exp(log_probabilities) - labels)
        spreads = np.array([_SLOPE_SPREAD, *np.full(len(intercepts), _INTERCEPT_SPREAD)])
        loss = -weights @ (labels * log_probabilities).sum(axis=1) + np.sum((parameters / spreads) ** 2) / 2
        gradient = np.array([slope * np.sum(errors * logits), *errors.sum(axis=0)]) + parameters / spreads**2
        return float(loss), gradient

    bounds = [(-6, 6), *[(None, None)] * labels.shape[1]]
    fitted = minimize(loss_and_gradient, np.zeros(1 + labels.shape[1]), jac=True, bounds=bounds).x
    slope = float(np.exp(fitted[0]))
    return Calibration(slope, fitted[1:] - slope * centre)


def _meeting(
    floors: Sequence[Floor], offsets: np.ndarray, labelled: Scores, labels: np.ndarray, traffic: Scores
) -> np.ndarray:
    """Moves the offset of each label that has a floor, to where the floor just holds, or comes nearest to that."""
    rng = np.random.default_rng(0)
    redrawn = [Scores(labelled.logits, labelled.weights * rng.exponential(size=len(labels))) for _ in range(_REDRAWS)]
    possible = [calibration(each, labels).probabilities(traffic.logits) for each in redrawn]

    def cautious(metric: Metric, candidate: np.ndarray) -> float:
        answers = _answers(traffic.logits + candidate)
        figures = np.nan_to_num([metric.of(each, answers, traffic.weights) for each in possible])
        return float(np.quantile(figures, _CAUTION))

    def merit(candidate: np.ndarray, column: int) -> tuple[float, float]:
        own = [floor for floor in floors if floor.metric.column == column]
        shortfall = sum(max(floor.least - cautious(floor.metric, candidate), 0) for floor in own)
        other = Precision(column) if isinstance(own[0].metric, Recall) else Recall(column)
        return -shortfall, cautious(other, candidate)

    columns = list(dict.fromkeys(floor.metric.column for floor in floors))
    for column in columns * min(len(columns), _SWEEPS):
        moves = _moves(traffic.logits, offsets, column)
        offsets = moves[max(range(len(moves)), key=[merit(move, column) for move in moves].__getitem__)]
    return offsets


def _moves(logits: np.ndarray, offsets: np.ndarray, column: int) -> list[np.ndarray]:
    """Returns the offsets with other values in one column, which give that label from nearly no rows to nearly all."""
    shifted = logits + offsets
    needed = np.delete(shifted, column, axis=1).max(axis=1) - logits[:, column]
    shares = np.linspace(0, 1, _CANDIDATES + 2)[1:-1] ** 2
    edges = np.unique(needed)
    between = (edges[:-1] + edges[1:]) / 2 if len(edges) > 1 else edges + 1
    places = np.searchsorted(between, np.quantile(needed, shares)).clip(max=len(between) - 1)
    moves = []
    for value in between[np.unique(places)]:
        move = offsets.copy()
        move[column] = value
        moves.append(move)
    return moves


def _answers(logits: np.ndarray) -> np.ndarray:
    return np.eye(logits.shape[1])[logits.argmax(axis=1)]
