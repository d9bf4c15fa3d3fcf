"""What every kind of target provides."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError

if TYPE_CHECKING:  # An audit needs targets, and should not wait for torch.
    from torch import Tensor

MIN_CELL_ROWS = 10
"""A (group, stratum) cell with fewer rows is too noisy to score."""
CLOSE_CALL_LOGITS = 0.1
_NEAR_CONSTANT = 0.05


class Target:
    """What a model predicts, and so its loss, its figures and what balance within a group means.

    `labels` hold the truth, `logits` are the model's raw outputs, `outputs` its probabilities or values with one column
    per name, and `predictions` its answers in the form of `labels`. *Strata* put each row in one class, for counting.
    """

    kind: ClassVar[str]
    """The value of `--problem_type`."""
    title: ClassVar[str]
    row_figure: ClassVar[str] = "accuracy"
    """The name of the mean of `row_scores`."""
    sign: ClassVar[int] = 1
    """1 if higher `row_scores` are better, and -1 if lower."""
    is_continuous: ClassVar[bool] = False
    is_exclusive: ClassVar[bool] = True
    """Whether each row has exactly one class."""
    rows_per_item: ClassVar[int] = 1
    """How many rows of a batch one item of a data set becomes. If several, a row's output means nothing alone."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.names})"

    @property
    def output_names(self) -> list[str]:
        """The model's `id2label`."""
        return self.names

    @property
    def problem_type(self) -> str:
        """What makes a stock model take the right loss."""
        return self.kind

    def stamp(self) -> dict[str, Any]:
        """Opens a stored file. Version 1 knows single labels only, and version 2 names any other target."""
        return {"format_version": 2, "target": self.kind}

    def as_named_in(self, table: Table) -> Self:
        return type(self)(LabelSet(self.names).as_named_in(table).names)

    def encode(self, table: Table) -> np.ndarray:
        """The labels of a table. What an unlabelled row gets means nothing."""
        raise NotImplementedError

    def from_values(self, values: list[Any]) -> np.ndarray:
        """The labels of a tokenized data set."""
        raise NotImplementedError

    def to_values(self, labels: np.ndarray) -> Any:
        """A label column for a stock model."""
        return labels.astype(np.float32)

    def losses(self, logits: "Tensor", labels: "Tensor", smoothing: float = 0.0) -> "Tensor":
        """A stock model's loss, row by row."""
        raise NotImplementedError

    def starting_logits(self, labels: np.ndarray) -> np.ndarray | None:
        """The best constant answer, where that can be far from zero."""
        return None

    def outputs(self, logits: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def from_logits(self, logits: Any) -> Any:
        """The predictions, for an array or a tensor."""
        raise NotImplementedError

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        """The predictions."""
        return outputs.argmax(axis=1)

    def close_calls(self, logits: np.ndarray) -> np.ndarray:
        """Whether rounding could decide each row's answer."""
        return (np.abs(logits) < CLOSE_CALL_LOGITS).any(axis=1)

    def answers(self, outputs: np.ndarray, delimiter: str | None = None) -> pd.DataFrame:
        """The columns that `msft predict` adds."""
        frame = pd.DataFrame(outputs.astype(float).round(6), columns=[f"probability_{name}" for name in self.names])
        frame.insert(0, "prediction", pd.Series(self.spelt(self.from_outputs(outputs), delimiter), dtype=object))
        return frame

    def spelt(self, predictions: np.ndarray, delimiter: str | None = None) -> list[Any]:
        return [self.names[number] for number in predictions]

    def row_scores(self, labels: Any, predictions: Any) -> Any:
        """Whether each row is right, or how far off it is. For arrays or tensors."""
        return labels == predictions

    def figures(self, labels: np.ndarray, predictions: np.ndarray, outputs: np.ndarray | None) -> dict[str, float]:
        raise NotImplementedError

    def score(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        groups: np.ndarray | None = None,
        outputs: np.ndarray | None = None,
    ) -> dict[str, float]:
        scores = self.figures(labels, predictions, outputs)
        if groups is not None:
            scores |= self.group_figures(labels, predictions, scored_cells(groups, self.strata(labels)))
        return {name: float(value) for name, value in scores.items()}

    def is_no_better_than_constant(self, scores: Mapping[str, float]) -> bool:
        """A balanced model may rightly lose accuracy to a constant answer, so macro-F1 must be poor as well."""
        is_poor = (
            scores["macro_f1"] < 2 * scores["majority_macro_f1"] and scores["accuracy"] <= scores["majority_accuracy"]
        )
        return is_poor or scores["macro_f1"] < scores["majority_macro_f1"] + _NEAR_CONSTANT

    def group_figures(self, labels: np.ndarray, predictions: np.ndarray, cells: list[np.ndarray]) -> dict[str, float]:
        if not cells:
            return {}
        scores = self.row_scores(labels, predictions)
        means = [float(scores[rows].mean()) for rows in cells]
        return {
            f"worst_group_{self.row_figure}": min(means, key=lambda mean: self.sign * mean),
            f"group_balanced_{self.row_figure}": float(np.mean(means)),
        }

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def stratum_names(self, labels: np.ndarray) -> list[str]:
        return self.names

    def class_columns(self, labels: np.ndarray) -> list[np.ndarray]:
        """Returns each row's class, in one array for each question that the model answers."""
        return [self.strata(labels)]

    def prior_shifts(self, groups: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """What each group alone adds to each logit, going by the `counted` rows."""
        raise NotImplementedError

    def balancing_weights(self, groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Row weights under which the labels are independent of the groups: p(stratum) / p(stratum | group)."""
        strata = self.strata(labels)
        cells = np.unique(groups * (strata.max() + 1) + strata, return_inverse=True)[1]
        weights = np.bincount(strata)[strata] * np.bincount(groups)[groups] / np.bincount(cells)[cells]
        return weights / weights.mean()


def scored_cells(groups: np.ndarray, strata: np.ndarray, min_rows: int = MIN_CELL_ROWS) -> list[np.ndarray]:
    """The rows of each (group, stratum) cell that has at least `min_rows`."""
    _, cells, sizes = np.unique(np.stack([groups, strata]), axis=1, return_inverse=True, return_counts=True)
    return [np.flatnonzero(cells.ravel() == cell) for cell in np.flatnonzero(sizes >= min_rows)]


def group_means(groups: np.ndarray, values: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each column in each group, smoothed by one row of the overall mean; and that mean."""
    overall, count = values.mean(axis=0, dtype=np.float64), groups.max() + 1
    sums = np.column_stack([np.bincount(groups[counted], column[counted], count) for column in values.T])
    return (sums + overall) / (np.bincount(groups[counted], minlength=count)[:, None] + 1), overall


def check_values(values: list[Any], kinds: Any, cure: str) -> None:
    for row, value in enumerate(values):
        if not isinstance(value, kinds) or value != value:
            is_missing = value is None or value != value
            cure = "Remove the rows that have no label." if is_missing else cure
            raise UsageError(f"Row {row} has the label {value!r:.80}. {cure}")


def check_varied(labels: np.ndarray) -> None:
    if (labels == labels[0]).all():
        raise UsageError(
            f"Every training row has the label {labels[0]}: a single class leaves nothing to learn. Check the label "
            "column, and shuffle before you take a slice of sorted data."
        )
