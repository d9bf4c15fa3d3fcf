"""Evidence about a mean that stays valid however often one looks, and whenever one stops adding rows.

A gambler stakes a fixed part of their wealth on each value lying above a bound. If the true mean does not, the chance
that their wealth ever grows k-fold is at most 1 / k (Ville's inequality).
"""

import numpy as np
from scipy.optimize import brentq

from msft_trainer.evaluation.intervals import Interval

_STAKES = np.array([0.95, 0.6, 0.3, 0.12, 0.05, 0.02])
_LOG_SHARES = np.log([0.3, 0.25, 0.2, 0.12, 0.08, 0.05])
"""Of the starting wealth. A bold stake wins quickly where the rows agree, and a timid one where they are noisy."""
_ONE_SIDE = np.log(1 / 0.025)
_MORE_ROWS = 1.25 ** np.arange(1, 42)


def evidence_above(values: np.ndarray, bound: float = 0.0, *, least: float = -1.0) -> float:
    """The log of the wealth. No value may be below `least`."""
    return float(np.logaddexp.reduce(_LOG_SHARES + _growth(values, bound, least)))


def times_needed(values: np.ndarray, bound: float, evidence: float) -> float:
    """How many times as many values like these would give that evidence. Infinite if no number would."""
    wealth = np.logaddexp.reduce(_LOG_SHARES + _MORE_ROWS[:, None] * _growth(values, bound, -1.0), axis=1)
    return float(_MORE_ROWS[wealth >= evidence].min(initial=np.inf))


def running_interval(values: np.ndarray, *, least: float = -1.0) -> Interval:
    """At 95%, for values from `least` to 1."""
    values = values.astype(float)
    return Interval(float(values.mean()), _lower_bound(values, least), -_lower_bound(-values, -1.0), len(values))


def _growth(values: np.ndarray, bound: float, least: float) -> np.ndarray:
    return np.log1p(_STAKES[:, None] * (values - bound) / (bound - least)).sum(axis=1)


def _lower_bound(values: np.ndarray, least: float) -> float:
    def excess(bound: float) -> float:
        return evidence_above(values, bound, least=least) - _ONE_SIDE

    lowest = least + 1e-6
    return least if excess(lowest) <= 0 else float(brentq(excess, lowest, values.mean(), xtol=1e-6))
