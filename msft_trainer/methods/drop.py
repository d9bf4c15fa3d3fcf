from typing import Any

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context


class DropConfig(MethodConfig):
    pass


class Drop(Method[DropConfig]):
    """The paper's ablation: train on the rows that are not excess."""

    name = "drop"
    role = Role.BALANCE
    config_class = DropConfig
    uses_excess = True

    def conflict(self, other: Method[Any]) -> str | None:
        return f"drop removes every row that {other.name} acts on" if other.uses_excess else None

    def prepare(self, context: Context) -> None:
        self._kept = np.flatnonzero(~context.plan.excess)
        if not len(self._kept):
            raise UsageError(
                "drop would leave no rows: every cluster lacks a label, so every row is excess. "
                "Set missing_label to 'ignore', or use fewer clusters."
            )

    def select_rows(self, epoch: int) -> np.ndarray:
        return self._kept
