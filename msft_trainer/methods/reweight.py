import torch

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context


class ReweightConfig(MethodConfig):
    pass


class Reweight(Method[ReweightConfig]):
    """Weights each row by p(y) / p(y | group), scaled to a mean of 1, so that labels are independent of groups."""

    name = "reweight"
    role = Role.BALANCE
    config_class = ReweightConfig

    def prepare(self, context: Context) -> None:
        plan = context.plan
        self._weights = context.tensor(plan.target.balancing_weights(plan.clusters, plan.labels))

    def edit_losses(self, losses: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return losses * self._weights[rows]
