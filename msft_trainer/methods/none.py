from typing import Any

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.targets import TARGETS


class PlainConfig(MethodConfig):
    pass


class Plain(Method[PlainConfig]):
    """Stock training. The plan is still made, for the logs and the figures by group."""

    name = "none"
    role = Role.WHOLE_RUN
    config_class = PlainConfig
    keeps_stock_scaling = True
    targets = tuple(TARGETS)

    def conflict(self, other: Method[Any]) -> str | None:
        return "none means plain training"
