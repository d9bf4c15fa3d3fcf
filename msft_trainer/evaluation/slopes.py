"""How much of a link between two scores in one set of rows another set keeps."""

from itertools import product

import numpy as np

from msft_trainer.evaluation.estimator import divided, estimate
from msft_trainer.evaluation.intervals import Interval

_SUMS = 5
"""Those from which a slope follows: the weight, x, y, x times x, and x times y."""

Points = tuple[np.ndarray, np.ndarray]
"""The x and the y of each row."""


def ratio_of_slopes(new: Points, old: Points, weights: np.ndarray | None = None) -> Interval | None:
    """Returns the slope of y on x in the new rows, as a share of that in the old ones. `weights` are the new rows'.

    It is None unless the old slope is above zero and x varies in the new rows.
    """
    if weights is None:
        weights = np.ones(len(new[0]))
    new_parts = _parts(*new) * (weights / weights.mean())[:, None]
    old_parts = _parts(*old)
    if not _slope(old_parts.sum(axis=0)) > 1e-9 or np.isnan(_slope(new_parts.sum(axis=0))):
        return None

    parts = np.block([[new_parts, np.zeros_like(new_parts)], [np.zeros_like(old_parts), old_parts]])
    # A few new rows can lack a value by chance, so they might have held any corner of the old ones.
    corners = np.array(list(product(*((values.min(), values.max()) for values in old))))
    missed = np.pad(_parts(*corners.T), [(0, 0), (0, _SUMS)])
    ratio = estimate(_ratio, parts, missed=missed)
    return Interval(ratio.mean, ratio.low, ratio.high, len(weights))


def _parts(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y])


def _slope(sums: np.ndarray) -> np.ndarray:
    weight, x, y, xx, xy = np.moveaxis(sums, -1, 0)
    return divided(xy - x * y / weight, xx - x * x / weight)


def _ratio(sums: np.ndarray) -> np.ndarray:
    return divided(_slope(sums[..., :_SUMS]), _slope(sums[..., _SUMS:]))
