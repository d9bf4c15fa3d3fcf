import torch
from accelerate import Accelerator

from msft_trainer.plan import Plan


class EpochAccuracy:
    """Training accuracy on non-excess and excess rows (the paper's Figure 3), counted on the device."""

    def __init__(self, plan: Plan, accelerator: Accelerator, device: torch.device) -> None:
        self._accelerator = accelerator
        self._labels = torch.as_tensor(plan.labels, device=device)
        self._excess = torch.as_tensor(plan.excess, device=device).long()
        self.counts = torch.zeros(4, dtype=torch.long, device=device)
        """Wrong and right among the non-excess rows, then among the excess ones."""

    def add(self, rows: torch.Tensor, predictions: torch.Tensor) -> None:
        rows, predictions = rows.to(self.counts.device), predictions.to(self.counts.device)
        self.counts.index_add_(0, 2 * self._excess[rows] + (predictions == self._labels[rows]), torch.ones_like(rows))

    def total(self) -> torch.Tensor:
        return self._accelerator.reduce(self.counts, "sum")

    def pop(self) -> dict[str, float]:
        counts = self.total().view(2, 2).tolist()
        self.counts.zero_()
        names = ("non_excess_accuracy", "excess_accuracy")
        return {
            name: right / (wrong + right) for name, (wrong, right) in zip(names, counts, strict=True) if wrong + right
        }
