from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import f1_score

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import MULTI_LABEL, Table
from msft_trainer.errors import UsageError
from msft_trainer.targets.base import Target, check_values, group_means
from msft_trainer.targets.single_label import mean_auc

if TYPE_CHECKING:
    from torch import Tensor

_RAKING_SWEEPS = 10


class MultiLabel(Target):
    """Any number of labels per row, each with a logit of its own. A soft label counts as present from 0.5."""

    kind = MULTI_LABEL
    title = "multi-label"
    is_exclusive = False

    def encode(self, table: Table) -> np.ndarray:
        assert table.label_lists is not None
        ids = LabelSet(self.names).ids_in(table)
        labels = np.zeros((len(table.frame), len(self.names)), dtype=np.uint8)
        for row, listed in enumerate(table.label_lists.rows):
            labels[row, [ids[label] for label in listed or []]] = 1
        return labels

    def from_values(self, values: list[Any]) -> np.ndarray:
        cure = f"A multi-label model needs a list of {len(self.names)} floats per row, such as [0.0, 1.0, 1.0]."
        check_values(values, list, cure)
        if wrong := [row for row, value in enumerate(values) if len(value) != len(self.names)]:
            raise UsageError(f"Row {wrong[0]} has the label {values[wrong[0]]!r:.80}. {cure}")
        return as_chances(values, np.uint8)

    def losses(self, logits: "Tensor", labels: "Tensor", smoothing: float = 0.0) -> "Tensor":
        return logistic_losses(logits, labels)

    def starting_logits(self, labels: np.ndarray) -> np.ndarray:
        return logit((labels.sum(axis=0) + 0.5) / (len(labels) + 1))

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        return expit(logits)

    def from_logits(self, logits: Any) -> Any:
        return (logits > 0) * 1

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs > 0.5) * 1

    def spelt(self, predictions: np.ndarray, delimiter: str | None = None) -> list[Any]:
        listed = [[self.names[number] for number in np.flatnonzero(row)] for row in predictions]
        return listed if delimiter is None else list(map(delimiter.join, listed))

    def row_scores(self, labels: Any, predictions: Any) -> Any:
        return ((labels >= 0.5) == (predictions > 0)).all(-1)

    def figures(self, labels: np.ndarray, predictions: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
        """A row is right when all its labels are. Labels that no row has or gets are left out of the means."""
        labels = (labels >= 0.5) * 1
        sets, counts = np.unique(labels, axis=0, return_counts=True)
        majority = np.broadcast_to(sets[counts.argmax()], labels.shape)

        def f1(answers: np.ndarray, average: str) -> float:
            used = np.flatnonzero(labels.any(axis=0) | answers.any(axis=0))
            return f1_score(labels, answers, labels=used, average=average, zero_division=0) if len(used) else 1.0

        figures = {
            "accuracy": self.row_scores(labels, predictions).mean(),
            **{f"{average}_f1": f1(predictions, average) for average in ("macro", "micro", "weighted")},
            "majority_accuracy": counts.max() / len(labels),
            "majority_macro_f1": f1(majority, "macro"),
        }
        return figures | mean_auc(labels, outputs)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Each row's rarest label. The rows that have none come last."""
        present = labels >= 0.5
        rarest_first = np.argsort(present.sum(axis=0), kind="stable")
        return np.where(present.any(axis=1), rarest_first[present[:, rarest_first].argmax(axis=1)], len(self.names))

    def stratum_names(self, labels: np.ndarray) -> list[str]:
        return self.names if (labels >= 0.5).any(axis=1).all() else [*self.names, "(none)"]

    def class_columns(self, labels: np.ndarray) -> list[np.ndarray]:
        return [column >= 0.5 for column in labels.T]

    def prior_shifts(self, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return log_odds_shifts(groups, labels, counted)

    def balancing_weights(self, groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Raking: the labels take turns to bring their share in each group to their overall share."""
        weights = np.ones(len(labels))
        for present in [*np.ascontiguousarray(labels.T >= 0.5)] * _RAKING_SWEEPS:
            cells = 2 * groups + present
            sums = np.bincount(cells, weights, 2 * groups.max() + 2).reshape(-1, 2)
            wanted = sums.sum(axis=1, keepdims=True) * [1 - present.mean(), present.mean()]
            # No weights can give a group a label that it lacks.
            has_both = sums.all(axis=1, keepdims=True)
            weights *= np.divide(wanted, sums, out=np.ones_like(sums), where=has_both).ravel()[cells]
        return weights


def as_chances(values: list[Any], whole: type) -> np.ndarray:
    chances = np.array(values, dtype=np.float32)
    if len(outside := np.argwhere(~((chances >= 0) & (chances <= 1)))):
        row = outside[0][0]
        raise UsageError(f"Row {row} has the label {values[row]!r:.80}. Each value must be from 0 to 1.")
    return chances.astype(whole) if np.isin(chances, (0, 1)).all() else chances


def logistic_losses(logits: "Tensor", labels: "Tensor") -> "Tensor":
    from torch.nn.functional import binary_cross_entropy_with_logits

    losses = binary_cross_entropy_with_logits(logits.float(), labels.view_as(logits).float(), reduction="none")
    return losses.view(len(losses), -1).mean(dim=1)


def log_odds_shifts(groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Each label's log-odds in each group, less its overall log-odds."""
    in_group, overall = group_means(groups, labels, counted)
    varies = (overall > 0) & (overall < 1)
    return logit(np.where(varies, in_group, 0.5)) - logit(np.where(varies, overall, 0.5))
