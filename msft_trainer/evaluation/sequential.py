"""Evidence about a mean that stays valid however often one looks, and whenever one stops adding rows.

A gambler stakes a fixed part of their wealth on each value lying above a bound. If the true mean does not, the chance
that their wealth ever grows k-fold is at most 1 / k (Ville's inequality).
"""

import numpy as np
from scipy.optimize import brentq

from msft_trainer.evaluation.intervals import Interval

# The starting wealth is split between several stakes. A bold one wins quickly where the rows agree, and a timid one
# where they are noisy.
_STAKES = np.array([0.95, 0.6, 0.3, 0.12, 0.05, 0.02])
_LOG_WEALTH_SHARES = np.log([0.3, 0.25, 0.2, 0.12, 0.08, 0.05])
_EVIDENCE_FOR_A_BOUND = np.log(1 / 0.025)  # Each end of a 95% interval may be wrong 2.5% of the time.
_MULTIPLES = 1.25 ** np.arange(1, 42)  # Steps of a quarter, up to about 10,000 times the rows.
_TOLERANCE = 1e-6


def evidence_above(values: np.ndarray, bound: float = 0.0, *, least: float = -1.0) -> float:
    """Returns the evidence that the mean is above `bound`: the log of the wealth. No value may be below `least`."""
    log_wealths = _LOG_WEALTH_SHARES + _log_growth(values, bound, least)
    return float(np.logaddexp.reduce(log_wealths))


def times_needed(values: np.ndarray, bound: float, evidence: float) -> float:
    """Returns how many times as many values like these would give that evidence. Infinite if no number would."""
    growth = _log_growth(values, bound, least=-1.0)
    log_wealths = _LOG_WEALTH_SHARES + _MULTIPLES[:, None] * growth
    evidence_at_multiple = np.logaddexp.reduce(log_wealths, axis=1)
    enough = _MULTIPLES[evidence_at_multiple >= evidence]
    return float(enough.min(initial=np.inf))


def running_interval(values: np.ndarray, *, least: float = -1.0) -> Interval:
    """Returns the mean with its 95% interval, for values from `least` to 1."""
    values = values.astype(float)
    low = _lower_bound(values, least)
    high = -_lower_bound(-values, least=-1.0)
    return Interval(float(values.mean()), low, high, len(values))


def _log_growth(values: np.ndarray, bound: float, least: float) -> np.ndarray:
    """Returns the log of the factor by which each stake's wealth grows. A value of `least` loses the whole stake."""
    returns = _STAKES[:, None] * (values - bound) / (bound - least)
    return np.log1p(returns).sum(axis=1)


def _lower_bound(values: np.ndarray, least: float) -> float:
    """Returns the highest bound that the values show their mean to be above."""

    def spare_evidence(bound: float) -> float:
        return evidence_above(values, bound, least=least) - _EVIDENCE_FOR_A_BOUND

    lowest = least + _TOLERANCE
    if spare_evidence(lowest) <= 0:
        return least
    return float(brentq(spare_evidence, lowest, values.mean(), xtol=_TOLERANCE))
