import torch
from accelerate import Accelerator

from msft_trainer.plan import Plan


class EpochAccuracy:
    """Training accuracy on non-excess and excess rows (the paper's Figure 3), counted on the device."""

    def __init__(self, plan: Plan, accelerator: Accelerator, device: torch.device) -> None:
        self._accelerator, self._target = accelerator, plan.target
        self._labels = torch.as_tensor(plan.labels, device=device)
        self._excess = torch.as_tensor(plan.excess, device=device).long()
        self.counts = torch.zeros(4, dtype=torch.long, device=device)
        """Wrong and right among the non-excess rows, then among the excess ones."""

    def add(self, rows: torch.Tensor, logits: torch.Tensor) -> None:
        if self._target.is_continuous or self._target.rows_per_item > 1 or len(rows) != len(logits):
            return
        rows, logits = rows.to(self.counts.device), logits.to(self.counts.device)
        cells = 2 * self._excess[rows] + self._target.row_scores(self._labels[rows], self._target.from_logits(logits))
        # Apple's GPUs have no index_add_ for whole numbers before torch 2.9.
        self.counts += (cells[:, None] == torch.arange(4, device=cells.device)).sum(dim=0)

    def total(self) -> torch.Tensor:
        return self._accelerator.reduce(self.counts, "sum")

    def pop(self) -> dict[str, float]:
        counts = self.total().view(2, 2).tolist()
        self.counts.zero_()
        names = ("non_excess_accuracy", "excess_accuracy")
        return {
            name: right / (wrong + right) for name, (wrong, right) in zip(names, counts, strict=True) if wrong + right
        }
