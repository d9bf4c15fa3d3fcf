"""What a model predicts: one class per kind of target."""

from collections.abc import Mapping, Sequence
from typing import Any

from msft_trainer.targets.base import Target
from msft_trainer.targets.binary import Binary
from msft_trainer.targets.multi_label import MultiLabel
from msft_trainer.targets.preference import Preference
from msft_trainer.targets.regression import Regression
from msft_trainer.targets.single_label import SingleLabel

__all__ = [
    "LABELLED",
    "TARGETS",
    "Binary",
    "MultiLabel",
    "Preference",
    "Regression",
    "SingleLabel",
    "Target",
    "stamped_target",
]

TARGETS: dict[str, type[Target]] = {
    target.kind: target for target in (SingleLabel, MultiLabel, Binary, Regression, Preference)
}
LABELLED = tuple(kind for kind in TARGETS if kind != Preference.kind)
"""The kinds whose every row has a label of its own."""


def stamped_target(stored: Mapping[str, Any], names: Sequence[str]) -> Target:
    """The target of a file that opens with `Target.stamp`."""
    return TARGETS[stored.get("target", SingleLabel.kind)](names)
