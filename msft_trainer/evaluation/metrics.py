"""The figures by which a model is judged, on rows that may have weights.

Labels and answers are *marks*, of shape (rows, columns). A classifier has one column for each label, which holds 1
where the row has that label. A mark between 0 and 1 is a label that is only probable. A regression has one column of
values.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from msft_trainer.evaluation.estimator import divided, ratio_of_sums


class Metric:
    """A figure that is a function of sums over the rows, so that the one estimator can give it an interval."""

    name: str
    sign = 1
    """1 if a higher figure is better, and -1 if a lower one is."""
    averages_labels = False
    """Whether it is a share in which a label with few rows weighs as much as any other."""

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Returns what each row adds to each sum."""
        raise NotImplementedError

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        """Returns the figure, given sums of shape (..., columns). By default it is the first sum over the second."""
        return ratio_of_sums(sums)

    def of(self, labels: np.ndarray, answers: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Returns the figure on these rows."""
        if weights is None:
            weights = np.ones(len(labels))
        return float(self.of_sums(weights @ self.parts(labels, answers)))


@dataclass
class Accuracy(Metric):
    """The share of rows with the right answer. Where a row has several labels, all must be right."""

    is_exclusive: bool = True
    name = "accuracy"

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        if self.is_exclusive:
            right = (labels * answers).sum(axis=1)
        else:
            right = (1 - np.abs(labels - answers)).prod(axis=1)
        return np.column_stack([right, np.ones(len(labels))])


@dataclass
class BalancedAccuracy(Metric):
    """The mean of the labels' recalls. Where a row has several labels, each label's absence has a recall too."""

    columns: np.ndarray
    """Those of the labels that occur, since the others have no recall."""
    is_exclusive: bool = True
    name = "balanced_accuracy"
    averages_labels = True

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        labels = labels[:, self.columns]
        answers = answers[:, self.columns]
        if not self.is_exclusive:
            labels = np.hstack([labels, 1 - labels])
            answers = np.hstack([answers, 1 - answers])
        return np.hstack([labels * answers, labels])

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        found, held = np.split(sums, 2, axis=-1)
        return divided(found, held).mean(axis=-1)


@dataclass
class MacroF1(Metric):
    """The mean of the labels' F1 scores."""

    columns: np.ndarray
    """Those of the labels that occur."""
    name = "macro_f1"
    averages_labels = True

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        labels = labels[:, self.columns]
        answers = answers[:, self.columns]
        return np.hstack([2 * labels * answers, labels + answers])

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        found, held_or_given = np.split(sums, 2, axis=-1)
        return divided(found, held_or_given).mean(axis=-1)


@dataclass
class Recall(Metric):
    """The share of one label's rows that get it as their answer."""

    column: int
    name = "recall"

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        held = labels[:, self.column]
        return np.column_stack([held * answers[:, self.column], held])


@dataclass
class Precision(Metric):
    """The share of the rows with one answer that have it as their label."""

    column: int
    name = "precision"

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        given = answers[:, self.column]
        return np.column_stack([given * labels[:, self.column], given])


@dataclass
class BalancedError(Metric):
    """The mean absolute error of a regression, with every range of values weighing the same."""

    edges: np.ndarray
    """The lowest value of each range. Each range must hold a row."""
    name = "balanced_mae"
    sign = -1

    def parts(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        ranges = np.searchsorted(self.edges[1:], labels[:, 0], side="right")
        in_range = ranges[:, None] == np.arange(len(self.edges))
        return np.hstack([in_range * np.abs(labels - answers), in_range])

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        errors, rows = np.split(sums, 2, axis=-1)
        return divided(errors, rows).mean(axis=-1)


METRIC_NAMES = (BalancedAccuracy.name, Accuracy.name, MacroF1.name)


def classifier_metric(name: str, labels: np.ndarray, *, is_exclusive: bool = True) -> Metric:
    """Returns the metric of this name, over the labels that occur among these rows."""
    if name == Accuracy.name:
        return Accuracy(is_exclusive)
    occurs = labels.any(axis=0)
    if name == MacroF1.name:
        return MacroF1(np.flatnonzero(occurs))
    if not is_exclusive:
        occurs &= (labels < 1).any(axis=0)
    return BalancedAccuracy(np.flatnonzero(occurs), is_exclusive)


def auc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float | None:
    """Returns the mean over the labels of the area under the ROC curve. None if no label has rows of both kinds."""
    areas = [
        roc_auc_score(has_label, label_scores, sample_weight=weights)
        for has_label, label_scores in zip(labels.T > 0.5, scores.T, strict=True)
        if has_label.any() and not has_label.all()
    ]
    return float(np.mean(areas)) if areas else None
