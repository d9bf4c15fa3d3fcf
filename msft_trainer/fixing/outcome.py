"""Sets two models side by side on the same rows, and holds the one rule that decides between them."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import stdtrit

from msft_trainer.evaluation.contingency import centred_within
from msft_trainer.evaluation.intervals import Interval, wilson_margin
from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    HELD_OUT,
    NO_CLEAR_GAIN,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    Difference,
)
from msft_trainer.targets import Target

LITTLE_LOSS = 0.02
"""In balanced accuracy or, for a regression, as a share of the labels' standard deviation."""
_ROWS_FOR_A_MEAN = 5
_POWER = 2.04
"""So many times the rows at which a gain would just show give it an 80% chance to."""


def unit_of(target: Target, labels: np.ndarray) -> float:
    return float(labels.std()) if target.is_continuous else 1.0


def balancing_weights(strata: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """They add up to 1, and to as much for each stratum."""
    weights = np.ones(len(strata)) if weights is None else weights
    balanced = weights / np.bincount(strata, weights)[strata]
    return balanced / balanced.sum()


def difference(
    target: Target,
    labels: np.ndarray,
    answers: tuple[np.ndarray, np.ndarray],
    copies: np.ndarray,
    weights: np.ndarray | None = None,
) -> Difference:
    """`answers` are the plain model's and the treated one's."""
    plain, treated = (target.row_scores(labels, each).astype(float) for each in answers)
    unit, most = unit_of(target, labels), math.inf if target.is_continuous else 1.0
    return paired_difference(plain, treated, target.strata(labels), copies, weights, target.sign, unit, most)


def paired_difference(
    plain: np.ndarray,
    treated: np.ndarray,
    strata: np.ndarray,
    copies: np.ndarray,
    weights: np.ndarray | None = None,
    sign: int = 1,
    unit: float = 1.0,
    most: float = 1.0,
) -> Difference:
    """Of two models' scores on each row, at most `most` apart. Rows with one number in `copies` count as one."""
    shares, gains = balancing_weights(strata, weights), sign * (treated - plain)
    gain = float(shares @ gains)
    # Each label's weight is fixed, so only the spread within a label is noise. A rare one cannot show its own.
    is_common = np.bincount(strata)[strata] >= _ROWS_FOR_A_MEAN
    errors = np.bincount(copies, shares * np.where(is_common, centred_within(gains, strata), gains - gain))
    units = len(np.unique(copies))
    freedom = max(units - len(np.unique(strata[is_common])), 1)
    margin = stdtrit(freedom, 0.975) * np.sqrt(errors @ errors * units / freedom)
    margin = float(max(margin, unit * wilson_margin(1 / np.sum(np.bincount(copies, shares) ** 2))))
    interval = Interval(gain, max(gain - margin, -most), min(gain + margin, most), len(strata))
    return Difference(float(shares @ plain), float(shares @ treated), interval)


def outcome_of(differences: Mapping[str, Difference], unit: float, *, has_learnt: bool) -> str:
    """`report.fix.rule` says this in words."""
    gains = {name: each.gain for name, each in differences.items()}
    production, reversed_ = gains.get(PRODUCTION), gains.get(REVERSED, gains.get(AGAINST))
    loss, little = -(gains.get(HELD_OUT) or gains[SEEN]).mean, LITTLE_LOSS * unit
    if production and production.low > 0:
        return BETTER
    did_better = production and production.mean > 0 and loss <= little
    leans_less = reversed_ and reversed_.low > 0 and reversed_.mean > loss
    is_no_worse = production is None or production.mean >= -little
    return UNPROVEN if has_learnt and (did_better or (leans_less and is_no_worse)) else NO_CLEAR_GAIN


def labels_to_settle(gain: Interval) -> int | None:
    """How many labelled rows in all would probably prove a gain of this size. None if it is proved, or is no gain."""
    if not gain.low <= 0 < gain.mean:
        return None
    needed = _POWER * gain.rows * ((gain.mean - gain.low) / gain.mean) ** 2
    step = 10 ** max(int(math.log10(needed)) - 1, 1)
    return math.ceil(needed / step) * step
