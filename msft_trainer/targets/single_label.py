from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score, roc_auc_score

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.targets.base import CLOSE_CALL_LOGITS, Target, check_values

if TYPE_CHECKING:
    from torch import Tensor


class SingleLabel(Target):
    """One class per row, and one logit per class."""

    kind = "single_label_classification"
    title = "single-label"

    def stamp(self) -> dict[str, Any]:
        return {"format_version": 1}

    def encode(self, table: Table) -> np.ndarray:
        return LabelSet(self.names).encode(table)

    def from_values(self, values: list[Any]) -> np.ndarray:
        check_values(
            values,
            int,
            "Labels must be class numbers: dataset.class_encode_column('label') makes them. For another kind of "
            "target, load the model with problem_type='multi_label_classification', or num_labels=1 for regression.",
        )
        labels = np.array(values, dtype=np.int64)
        if labels.min() < 0 or labels.max() >= len(self.names):
            raise UsageError(
                f"The labels run from {labels.min()} to {labels.max()}, but the model has {len(self.names)} classes. "
                "Number the classes from 0, remove unlabelled rows, and load the model with the matching num_labels."
            )
        return labels

    def to_values(self, labels: np.ndarray) -> Any:
        return labels

    def losses(self, logits: "Tensor", labels: "Tensor", smoothing: float = 0.0) -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits.float(), labels, reduction="none", label_smoothing=smoothing)

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=1)

    def from_logits(self, logits: Any) -> Any:
        return logits.argmax(-1)

    def close_calls(self, logits: np.ndarray) -> np.ndarray:
        return np.diff(np.sort(logits, axis=1)[:, -2:])[:, 0] < CLOSE_CALL_LOGITS

    def figures(self, labels: np.ndarray, predictions: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
        return class_figures(labels, predictions) | mean_auc(labels[:, None] == np.arange(len(self.names)), outputs)

    def prior_shifts(self, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """log p(y | group) - log p(y), smoothed by one row that is spread as p(y)."""
        counts = np.zeros((groups.max() + 1, len(self.names)))
        np.add.at(counts, (groups[counted], labels[counted]), 1)
        overall = np.bincount(labels, minlength=len(self.names)) / len(labels)
        in_group = (counts + overall) / (counts.sum(axis=1, keepdims=True) + 1)
        return np.log(np.divide(in_group, overall, out=np.ones_like(in_group), where=overall > 0))


def class_figures(labels: np.ndarray, predictions: np.ndarray) -> dict[str, Any]:
    """The majority figures are those of always answering the commonest of `labels`. An answer of -1 is no class."""
    classes = np.union1d(labels, predictions[predictions >= 0])
    majority = np.full_like(labels, np.bincount(labels).argmax())
    return {
        "accuracy": np.mean(labels == predictions),
        "macro_f1": f1_score(labels, predictions, labels=classes, average="macro", zero_division=0),
        "weighted_f1": f1_score(labels, predictions, average="weighted", zero_division=0),
        "majority_accuracy": np.mean(labels == majority),
        "majority_macro_f1": f1_score(labels, majority, average="macro", zero_division=0),
    }


def mean_auc(present: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
    """Each label against the rest, over the labels that some rows have and others lack. No threshold moves it."""
    varied = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    if outputs is None or not len(varied):
        return {}
    return {"auc": float(np.mean([roc_auc_score(present[:, label], outputs[:, label]) for label in varied]))}
