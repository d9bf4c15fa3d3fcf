from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.labels import single_labels
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.targets.base import Target, check_values, group_means

if TYPE_CHECKING:
    from torch import Tensor

_MOST_VALUES = 10
_RANGES = 5


class Regression(Target):
    """One number per row."""

    kind = "regression"
    title = "regression"
    row_figure = "mae"
    sign = -1
    is_continuous = True
    is_exclusive = False

    def as_named_in(self, table: Table) -> Self:
        return self

    def encode(self, table: Table) -> np.ndarray:
        labels = single_labels(table)
        keys = {label: label_key(label) for label in dict.fromkeys(labels) if label is not None}
        if words := [label for label, key in keys.items() if not isinstance(key, Decimal)]:
            raise UsageError(
                f"Regression needs numbers, but the column {table.label_column!r} of {table.source} holds "
                f"{some(words)}. Write each as a plain number, such as 1234.5, or leave its cell empty."
            )
        return np.array([np.nan if label is None else float(keys[label]) for label in labels])

    def from_values(self, values: list[Any]) -> np.ndarray:
        check_values(values, int | float, "Regression takes one number per row: train one model for each output.")
        labels = np.array(values, dtype=np.float32)
        if len(infinite := np.flatnonzero(np.isinf(labels))):
            raise UsageError(f"Row {infinite[0]} has the label {values[infinite[0]]}. Remove or rescale it.")
        return labels

    def losses(self, logits: "Tensor", labels: "Tensor", smoothing: float = 0.0) -> "Tensor":
        return (logits.float().view(-1) - labels).square()

    def starting_logits(self, labels: np.ndarray) -> np.ndarray:
        return labels.mean(keepdims=True)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def from_logits(self, logits: Any) -> Any:
        return logits.reshape(-1)

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def close_calls(self, logits: np.ndarray) -> np.ndarray:
        return np.zeros(len(logits), dtype=bool)

    def answers(self, outputs: np.ndarray, delimiter: str | None = None) -> pd.DataFrame:
        return pd.DataFrame({"prediction": [float(text) for text in self.spelt(outputs[:, 0])]})

    def spelt(self, predictions: np.ndarray, delimiter: str | None = None) -> list[Any]:
        return [f"{value:.7g}" for value in predictions]

    def row_scores(self, labels: Any, predictions: Any) -> Any:
        return abs(labels - predictions)

    def figures(self, labels: np.ndarray, predictions: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
        """The baselines are the least errors that one constant answer can have. A constant has no correlation."""
        mse, is_varied = np.mean((labels - predictions) ** 2), np.ptp(labels) > 0 and np.ptp(predictions) > 0
        return {
            "mae": np.mean(np.abs(labels - predictions)),
            "mse": mse,
            "rmse": np.sqrt(mse),
            "pearson": stats.pearsonr(labels, predictions).statistic if is_varied else 0.0,
            "spearman": stats.spearmanr(labels, predictions).statistic if is_varied else 0.0,
            "constant_mae": np.mean(np.abs(labels - np.median(labels))),
            "constant_rmse": np.std(labels),
        }

    def is_no_better_than_constant(self, scores: Mapping[str, float]) -> bool:
        return scores["rmse"] > 0.98 * scores["constant_rmse"]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Each value if there are at most ten, and otherwise five ranges with about as many rows each."""
        values, ranks = np.unique(labels, return_inverse=True)
        if len(values) <= _MOST_VALUES:
            return ranks
        edges = np.unique(np.quantile(labels, np.arange(1, _RANGES) / _RANGES, method="inverted_cdf"))
        # A value that most rows share, at either end, must not take all the others into its range.
        ranges = np.searchsorted(edges, labels) + (labels == values[-1]) * (edges[-1] == values[-1])
        return np.unique(ranges, return_inverse=True)[1]

    def stratum_names(self, labels: np.ndarray) -> list[str]:
        bounds = pd.Series(labels).groupby(self.strata(labels)).agg(["min", "max"]).to_numpy()
        return [f"{low:.4g}" if low == high else f"{low:.3g} to {high:.3g}" for low, high in bounds]

    def prior_shifts(self, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The group's mean, less the overall mean."""
        in_group, overall = group_means(groups, labels[:, None], counted)
        return in_group - overall
