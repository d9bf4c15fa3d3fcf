"""The one correction for making many tests, which every verdict that picks among candidates goes through."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float], tests: int | None = None) -> list[float]:
    """Holm's adjustment: the chance of any false finding among all the tests stays within the level.

    A search that keeps only some of its p-values gives the number of `tests` that it made. The others count as 1.
    """
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        highest = max(highest, float(p_values[index]) * ((tests or len(p_values)) - rank))
        adjusted[index] = min(1.0, highest)
    return adjusted
