from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import MULTI_LABEL, Table
from msft_trainer.targets.base import Target, check_values
from msft_trainer.targets.multi_label import as_chances, log_odds_shifts, logistic_losses
from msft_trainer.targets.single_label import class_figures, mean_auc

if TYPE_CHECKING:
    from torch import Tensor


class Binary(Target):
    """Two classes on one logit, the log-odds of the second. A soft label counts as the second from 0.5."""

    kind = "binary_classification"
    title = "single-logit binary"

    @property
    def output_names(self) -> list[str]:
        return self.names[1:]

    @property
    def problem_type(self) -> str:
        return MULTI_LABEL

    def encode(self, table: Table) -> np.ndarray:
        return LabelSet(self.names).encode(table)

    def from_values(self, values: list[Any]) -> np.ndarray:
        check_values(values, int | float, "A model with one logit needs one number per row.")
        return as_chances(values, np.int64)

    def to_values(self, labels: np.ndarray) -> Any:
        return labels.astype(np.float32)[:, None]

    def losses(self, logits: "Tensor", labels: "Tensor", smoothing: float = 0.0) -> "Tensor":
        return logistic_losses(logits, labels)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return expit(np.column_stack([-logits, logits]))

    def from_logits(self, logits: Any) -> Any:
        return (logits.reshape(-1) > 0) * 1

    def row_scores(self, labels: Any, predictions: Any) -> Any:
        return self.strata(labels) == predictions

    def figures(self, labels: np.ndarray, predictions: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
        labels = self.strata(labels)
        return class_figures(labels, predictions) | mean_auc(labels[:, None] == np.arange(2), outputs)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return (labels >= 0.5) * 1

    def prior_shifts(self, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return log_odds_shifts(groups, labels[:, None], counted)
