"""The one rule that names the outcome of a fix."""

import math
from collections.abc import Mapping

from msft_trainer.evaluation.intervals import Interval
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

LITTLE_LOSS = 0.02
"""In the metric or, for a regression, as a share of the labels' standard deviation."""
_FALSE_CLAIMS = 0.05
_POWER = 2.04
"""So many times the rows at which a gain would just show give it an 80% chance to."""


def outcome_of(differences: Mapping[str, Difference], unit: float, *, is_favoured: bool, is_sound: bool) -> str:
    """Returns the outcome for a treated model. `report.fix.rule` says this in words.

    Args:
        differences: The two models on each set of rows.
        unit: The standard deviation of a regression's labels, and otherwise 1.
        is_favoured: Whether the labelled production rows favour the treated model.
        is_sound: Whether it may be kept for leaning less on the cues, where production does not favour it.
    """
    production = differences.get(PRODUCTION)
    if is_favoured and production is not None:
        return BETTER if production.gain.low > 0 else UNPROVEN
    is_no_worse = production is None or production.gain.mean >= -LITTLE_LOSS * unit
    if is_sound and is_no_worse and _leans_less(differences):
        return UNPROVEN
    return NO_CLEAR_GAIN


def _leans_less(differences: Mapping[str, Difference]) -> bool:
    """Returns whether the model clearly gains where the cues mislead, and by more than it loses on ordinary rows."""
    misleading = differences.get(REVERSED) or differences.get(AGAINST)
    if misleading is None:
        return False
    ordinary = differences.get(HELD_OUT) or differences[SEEN]
    return misleading.gain.low > 0 and misleading.gain.mean > -ordinary.gain.mean


def level_of_look(number: int) -> float:
    """Returns the level of the interval at the first, second or later look at one log.

    Each look may claim a gain falsely half as often as the one before, so all of them together do so 5% of the time.
    """
    return 1 - 2 * _FALSE_CLAIMS / 2**number


def labels_to_settle(gain: Interval) -> int | None:
    """Returns how many labelled rows in all would probably prove a gain. None if it is proved, or is no gain."""
    if not gain.low <= 0 < gain.mean:
        return None
    needed = _POWER * gain.rows * ((gain.mean - gain.low) / gain.mean) ** 2
    step = 10 ** max(int(math.log10(needed)) - 1, 1)
    return math.ceil(needed / step) * step
