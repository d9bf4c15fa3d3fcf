"""What a fix aims at: the user's metric, and any least recall or precision."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from msft_trainer.data.label_names import some
from msft_trainer.data.labels import LabelSet
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.metrics import BalancedError, Metric, Precision, Recall, classifier_metric
from msft_trainer.evaluation.thresholds import Floor, Scores, best_offsets
from msft_trainer.fixing.arguments import METRICS, FixArguments
from msft_trainer.models.predictor import as_marks
from msft_trainer.targets import Target

_SMALLEST = 1e-12


@dataclass
class Aim:
    """The figure by which the models of one target are judged."""

    target: Target
    metric_name: str
    floors: list[Floor]

    @classmethod
    def of(cls, target: Target, options: FixArguments) -> Self:
        """Returns the aim that the flags state, or refuses them."""
        if target.is_continuous and (options.metric != METRICS[0] or options.min_recall or options.min_precision):
            raise UsageError("A regression is judged by its mean error. Leave out --metric and any least figure.")
        floors = [_floor(Recall, each, target) for each in options.min_recall or []]
        floors += [_floor(Precision, each, target) for each in options.min_precision or []]
        return cls(target, BalancedError.name if target.is_continuous else options.metric, floors)

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold is set. Of several labels, only one with a least figure gets one."""
        if self.target.is_continuous:
            return False
        return self.target.is_exclusive or bool(self.floors)

    def metric(self, labels: np.ndarray, name: str | None = None) -> Metric:
        """Returns the metric, or the one of this name, over the labels or ranges of values that these marks have."""
        if not self.target.is_continuous:
            return classifier_metric(name or self.metric_name, labels, is_exclusive=self.target.is_exclusive)
        values = labels[:, 0]
        ranges = self.target.strata(values)
        return BalancedError(np.array([values[ranges == each].min() for each in np.unique(ranges)]))

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """Returns a model's answers as marks."""
        return as_marks(self.target, self.target.from_outputs(outputs))

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        """Returns the logits that give these probabilities."""
        logs = np.log(np.maximum(outputs.astype(float), _SMALLEST))
        if self.target.is_exclusive:
            return logs - logs.mean(axis=1, keepdims=True)
        return logs - np.log(np.maximum(1 - outputs.astype(float), _SMALLEST))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=1) if self.target.is_exclusive else expit(logits)

    def offsets(self, labelled: Scores, labels: np.ndarray, traffic: Scores) -> np.ndarray:
        """Returns what to add to each logit to reach the operating point."""
        if self.target.is_exclusive:
            return best_offsets(self.metric(labels), self.floors, labelled, labels, traffic)
        offsets = np.zeros(labels.shape[1])
        for column in {floor.metric.column for floor in self.floors}:
            offsets[column] = self._offset_of_one_label(column, labelled, labels, traffic)
        return offsets

    def _offset_of_one_label(self, column: int, labelled: Scores, labels: np.ndarray, traffic: Scores) -> float:
        """Each of several labels is a question with two answers."""

        def two_answers(scores: Scores) -> Scores:
            return Scores(np.outer(scores.logits[:, column], (0, 1)), scores.weights)

        marks = np.column_stack([1 - labels[:, column], labels[:, column]])
        floors = [Floor(type(each.metric)(1), each.least) for each in self.floors if each.metric.column == column]
        metric = classifier_metric(self.metric_name, marks)
        without, with_label = best_offsets(metric, floors, two_answers(labelled), marks, two_answers(traffic))
        return float(with_label - without)


def _floor(kind: type[Recall] | type[Precision], setting: str, target: Target) -> Floor:
    label, _, number = str(setting).rpartition("=")
    try:
        least = float(number)
    except ValueError:
        least = np.nan
    if not label or not 0 < least < 1:
        raise UsageError(
            f"--min_{kind.name} takes a label and a share between 0 and 1, as in toxic=0.8, not {setting!r}."
        )
    if (column := LabelSet(target.names).find(label)) is None:
        raise UsageError(f"--min_{kind.name} names the label {label!r}, which is not one of {some(target.names)}.")
    return Floor(kind(column), least)
