import torch

from msft_trainer.methods.base import Forward, Method, MethodConfig, Role
from msft_trainer.methods.context import Context


class ReweightConfig(MethodConfig):
    pass


class Reweight(Method[ReweightConfig]):
    """Weights each row by p(y) / p(y | group), scaled to a mean of 1, so that labels are independent of groups."""

    name = "reweight"
    role = Role.BALANCE
    config_class = ReweightConfig

    def prepare(self, context: Context) -> None:
        clusters, labels, counts = context.plan.clusters, context.plan.labels, context.plan.counts
        weights = counts.sum(axis=0)[labels] * counts.sum(axis=1)[clusters] / counts[clusters, labels]
        self._weights = context.tensor(weights / weights.mean())

    def edit_losses(self, losses: torch.Tensor, forward: Forward) -> torch.Tensor:
        return losses * self._weights[forward.rows]
