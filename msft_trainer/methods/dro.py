from dataclasses import dataclass

import numpy as np
import torch

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.plan.counts import cell_ids
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class DroConfig(MethodConfig):
    """Group DRO (Sagawa et al. 2019) over the (group, label) cells, which are sampled evenly.

    The loss is the cells' mean losses weighted by q. q moves after each optimizer step and not before it, so that a
    step is the same however its rows are split over batches and processes.

    ```python
    method = DroConfig(step_size=0.05)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        step_size: How fast weight moves to the worst cells. Each step multiplies a cell's q by `exp(step_size * loss)`.
    """

    step_size: float = 0.01

    def __post_init__(self) -> None:
        check_number("step_size", self.step_size, low=0)


class Dro(Method[DroConfig]):
    name = "dro"
    strength_setting = "step_size"
    role = Role.BALANCE
    config_class = DroConfig

    def prepare(self, context: Context) -> None:
        cells = cell_ids(context.plan.clusters, context.plan.strata)
        sizes = np.bincount(cells)
        self._chances = 1 / (sizes[cells] * len(sizes))
        self._cells = context.tensor(cells, torch.long)
        self.state["log_q"] = context.tensor(self.state.get("log_q", np.full(len(sizes), -np.log(len(sizes)))))

    def select_rows(self, epoch: int) -> np.ndarray:
        count = len(self._chances)
        return np.random.default_rng([self.context.seed, epoch]).choice(count, count, p=self._chances)

    def begin_step(self, rows: torch.Tensor) -> None:
        log_q = self.state["log_q"]
        self._sizes = torch.zeros_like(log_q).index_add(0, self._cells[rows], log_q.new_ones(len(rows))).clamp(min=1)
        self._weights = log_q.exp() * len(rows) / self._sizes
        self._loss_sums = torch.zeros_like(log_q)

    def edit_losses(self, losses: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        cells = self._cells[rows]
        self._loss_sums.index_add_(0, cells, losses.detach().to(self._loss_sums.dtype))
        return losses * self._weights[cells]

    def end_step(self) -> None:
        cell_losses = self.context.trainer.accelerator.reduce(self._loss_sums, "sum") / self._sizes
        # After an overflow in fp16 the Trainer skips the step, and so must q.
        cell_losses = torch.where(cell_losses.isfinite().all(), cell_losses, 0)
        self.state["log_q"] = (self.state["log_q"] + self.config.step_size * cell_losses).log_softmax(dim=0)
