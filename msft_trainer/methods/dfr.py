from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from msft_trainer.evaluation.splits import stratified_split
from msft_trainer.methods.base import MethodConfig
from msft_trainer.methods.context import Context
from msft_trainer.methods.head import Head, HeadRetraining
from msft_trainer.plan.counts import cell_ids, members
from msft_trainer.validation import check_count, check_number

_C_GRID = (1.0, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01)
_NEVER = -1e4


@dataclass(kw_only=True)
class DfrConfig(MethodConfig):
    """Deep feature reweighting (Kirichenko et al. 2022): the head becomes the mean of L1 logistic regressions.

    Each is fitted to a sample of held-out, standardised features with as many rows from every (group, label) cell.

    ```python
    method = DfrConfig(c=0.1)
    trainer = MitigationTrainer(
        model, args, train_dataset=dataset, eval_dataset=held_out, processing_class=tokenizer, method=method
    )
    trainer.train()
    ```

    Args:
        c: The inverse strength of the L1 penalty. By default it is the value from 1 to 0.01 that does best on the worst
            held-out cell.
        num_fits: How many regressions are averaged.
        min_cell_rows: A cell with fewer rows is taken whole, and does not shrink the sample of the others.
    """

    c: float | None = None
    num_fits: int = 20
    min_cell_rows: int = 5

    def __post_init__(self) -> None:
        if self.c is not None:
            check_number("c", self.c, low=0, open_low=True)
        check_count("num_fits", self.num_fits)
        check_count("min_cell_rows", self.min_cell_rows)


class Dfr(HeadRetraining[DfrConfig]):
    name = "dfr"
    config_class = DfrConfig

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        if self.held_out.is_validation:
            clusters = context.once(lambda: context.plan.assign(context.trainer.eval_dataset))
        else:
            clusters = context.plan.clusters[self.held_out.rows]
        self._cells = cell_ids(clusters, self.held_out.labels)

    def fit(self, head: Head, features: torch.Tensor, labels: torch.Tensor) -> Head:
        # Without a bias the head cannot take in a shift, so the features are only scaled.
        scaler = StandardScaler(with_mean=head.bias is not None)
        scaled = scaler.fit_transform(features.double().numpy())
        regression = _Regression(
            scaled, labels.numpy(), self._cells, len(head.weight), scaler.with_mean, self.config, self.context.seed
        )
        c = self.config.c or regression.best_c()
        fits = [regression.fit(np.arange(len(scaled)), c) for _ in range(self.config.num_fits)]
        weight = np.mean([weight for weight, _ in fits], axis=0) / scaler.scale_
        bias = np.mean([bias for _, bias in fits], axis=0) - weight @ scaler.mean_
        return Head(torch.as_tensor(weight).float(), None if head.bias is None else torch.as_tensor(bias).float())


@dataclass
class _Regression:
    features: np.ndarray
    labels: np.ndarray
    cells: np.ndarray
    num_labels: int
    has_bias: bool
    config: DfrConfig
    seed: int

    def __post_init__(self) -> None:
        self._generator = np.random.default_rng(self.seed)

    def fit(self, rows: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        """One label against the rest, as in the authors' code."""
        rows = rows[balanced_sample(self.cells[rows], self.config.min_cell_rows, self._generator)]
        weight, bias = np.zeros((self.num_labels, self.features.shape[1])), np.full(self.num_labels, _NEVER)
        for label in np.unique(self.labels[rows]):
            model = LogisticRegression(
                C=c, l1_ratio=1, solver="liblinear", fit_intercept=self.has_bias, random_state=self.seed
            )
            model.fit(self.features[rows], self.labels[rows] == label)
            weight[label], bias[label] = model.coef_[0], np.ravel(model.intercept_)[0]
        return weight, bias

    def best_c(self) -> float:
        if np.sum(np.bincount(self.labels) >= 2) < 2:
            return _C_GRID[0]
        fitted, scored = stratified_split(self.labels, self.seed, share=0.5)

        def worst_then_mean(c: float) -> tuple[float, float]:
            weight, bias = self.fit(fitted, c)
            correct = (self.features[scored] @ weight.T + bias).argmax(axis=1) == self.labels[scored]
            cells = list(members(self.cells[scored]))
            large = [cell for cell in cells if len(cell) >= self.config.min_cell_rows] or cells
            accuracies = [correct[cell].mean() for cell in large]
            return min(accuracies), float(np.mean(accuracies))

        return max(_C_GRID, key=worst_then_mean)


def balanced_sample(cells: np.ndarray, min_cell_rows: int, generator: np.random.Generator) -> np.ndarray:
    by_cell = list(members(cells))
    size = min((len(rows) for rows in by_cell if len(rows) >= min_cell_rows), default=min_cell_rows)
    return np.concatenate([generator.permutation(rows)[:size] for rows in by_cell])
