from typing import Any

import numpy as np

from msft_trainer.targets.base import Target


class Preference(Target):
    """One reward for each response, which means something only beside the other of its pair.

    Each pair is two rows: the chosen response with the label 1, and then the rejected one with 0.
    """

    kind = "preference"
    title = "preference"
    rows_per_item = 2

    def __init__(self, names: Any = ("rejected", "chosen")) -> None:
        super().__init__(names)

    @property
    def output_names(self) -> list[str]:
        return ["reward"]

    def stamp(self) -> dict[str, Any]:
        return {"format_version": 3, "target": self.kind}

    def from_values(self, values: list[Any]) -> np.ndarray:
        return np.array(values, dtype=np.int64)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return logits

    @staticmethod
    def leads(values: np.ndarray) -> np.ndarray:
        """How much more of something each chosen response has than its rejected one."""
        return values[0::2] - values[1::2]

    @staticmethod
    def shifts(leads: np.ndarray) -> np.ndarray:
        """Shifts of the rewards that give each pair this lead, and leave its sum alone for a centring term."""
        return np.stack([leads / 2, -leads / 2], axis=1).reshape(-1, 1)
