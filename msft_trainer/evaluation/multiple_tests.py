"""The one correction for making many tests, which every verdict that picks among candidates goes through."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float], tests: int | None = None) -> list[float]:
    """Returns Holm's adjusted p-values, by which the chance of any false finding stays within the level.

    A search that keeps only some of its p-values gives the number of `tests` that it made. The others count as 1.
    """
    tests = tests or len(p_values)
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        tests_left = tests - rank
        highest = max(highest, float(p_values[index]) * tests_left)
        adjusted[index] = min(1.0, highest)
    return adjusted
