"""Figures with their standard errors. Each is NaN where too few documents define it.

A margin is the favoured label's log-probability minus the other's. No result depends on the order of the documents.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import rankdata

_TIE = 1e-9
_SOFTNESS = 0.15
"""Of the scores' spread. Counting the answers softly makes the loss smooth, and centres a threshold in its gap."""
_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    stderr: float


_UNDEFINED = Estimate(math.nan, math.nan)


def credit(favoured: np.ndarray | bool, margins: np.ndarray | float) -> np.ndarray:
    """1 for right and 0 for wrong. A tie earns half, since giving it to either label would feign a decline."""
    return np.where(np.abs(margins) <= _TIE, 0.5, np.greater(margins, 0) == favoured)


def shared_credit(scores: np.ndarray, label: int) -> float:
    """`credit` among any number of labels: those that tie for the top share it."""
    is_top = scores >= scores.max() - _TIE
    return float(is_top[label] / is_top.sum())


def mean(values: np.ndarray) -> Estimate:
    if len(values) == 0:
        return _UNDEFINED
    values = np.sort(values)
    stderr = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return Estimate(float(values.mean()), float(stderr))


def decline(favoured: np.ndarray, credits: np.ndarray) -> Estimate:
    on_favoured, on_other = mean(credits[favoured]), mean(credits[~favoured])
    return Estimate(on_favoured.value - on_other.value, math.hypot(on_favoured.stderr, on_other.stderr))


def auc(favoured: np.ndarray, margins: np.ndarray) -> Estimate:
    if favoured.all() or not favoured.any():
        return _UNDEFINED
    return from_placements(favoured, placements(favoured, margins))


def placements(favoured: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """For each document, the share of the other label's documents against which it is ranked the right way."""
    below = rankdata(margins)
    for side in (favoured, ~favoured):
        below[side] = (below[side] - rankdata(margins[side])) / (~side).sum()
    return np.where(favoured, below, 1 - below)


def from_placements(favoured: np.ndarray, shares: np.ndarray) -> Estimate:
    """DeLong's estimate: of an AUC from its placements, or of a paired difference from theirs."""
    on_favoured, on_other = mean(shares[favoured]), mean(shares[~favoured])
    return Estimate(on_favoured.value, math.hypot(on_favoured.stderr, on_other.stderr))


def even_offsets(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to take off each label's score so that all labels are given equally often, were they equally common.

    Of two labels, each then has the same recall.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    start, scale = centred.mean(axis=0), max(float(centred.std(axis=0).mean()), _TIE) * _SOFTNESS
    sharp, weights = (centred - start) / scale, 1 / np.bincount(labels)[labels]

    def loss(offsets: np.ndarray) -> float:
        return -float(weights @ log_softmax(sharp - offsets, axis=1)[np.arange(len(labels)), labels])

    return start + scale * minimize(loss, np.zeros(scores.shape[1])).x


def calibrated_accuracy(favoured: np.ndarray, margins: np.ndarray) -> Estimate:
    return _calibrated(favoured, margins, weights=np.full(len(favoured), 1 / len(favoured)))


def calibrated_decline(favoured: np.ndarray, margins: np.ndarray) -> Estimate:
    weights = np.where(favoured, 1 / max(1, favoured.sum()), -1 / max(1, (~favoured).sum()))
    return _calibrated(favoured, margins, weights)


def _calibrated(favoured: np.ndarray, margins: np.ndarray, weights: np.ndarray) -> Estimate:
    """A weighted sum of credits after centring. The centre is itself estimated, so the error takes a bootstrap."""
    sides = [np.sort(margins[side]) for side in (~favoured, favoured)]
    if min(map(len, sides)) == 0:
        return _UNDEFINED
    order = np.argsort(favoured)
    favoured, weights = favoured[order], weights[order]

    def figure(sample: list[np.ndarray]) -> float:
        joined = np.concatenate(sample)
        # Rounded, or an oracle's hundred hundredths would add up to 1.0000000000000007.
        return round(float(weights @ credit(favoured, joined - joined.mean())), 12) + 0.0

    if min(map(len, sides)) == 1:
        return Estimate(figure(sides), math.nan)
    rng = np.random.default_rng(0)
    draws = [side[rng.integers(len(side), size=(_RESAMPLES, len(side)), dtype=np.int32)] for side in sides]
    return Estimate(figure(sides), float(np.std([figure(list(each)) for each in zip(*draws, strict=True)], ddof=1)))
