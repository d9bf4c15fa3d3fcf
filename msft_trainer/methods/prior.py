import logging
from dataclasses import dataclass, field

import numpy as np
import torch

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.plan import Plan
from msft_trainer.plan.counts import core_rows, count_labels, label_information
from msft_trainer.validation import check_number

logger = logging.getLogger(__name__)

MIN_LABEL_INFORMATION = 0.03


@dataclass(kw_only=True)
class PriorConfig(MethodConfig):
    """Logit correction (Liu et al. 2022): the model gains nothing from predicting what a row's group already tells.

    The training loss sees the logits plus `tau * (log p(y | group) - log p(y))`.
    """

    tau: float = field(default=1.0, metadata={"help": "The strength of the correction; 0 is plain training."})
    core_share: float = field(
        default=0.5,
        metadata={"help": "The share of each found cluster, furthest from its borders, that gives p(y | group)."},
    )

    def __post_init__(self) -> None:
        check_number("tau", self.tau, low=0)
        check_number("core_share", self.core_share, low=0, high=1, open_low=True)


class Prior(Method[PriorConfig]):
    name = "prior"
    role = Role.BALANCE
    config_class = PriorConfig

    def prepare(self, context: Context) -> None:
        plan = context.plan
        self._offsets = context.tensor(self.config.tau * log_ratios(plan, self.config.core_share))
        self._clusters = context.tensor(plan.clusters, torch.long)
        information = label_information(plan.counts)
        if information < MIN_LABEL_INFORMATION and context.trainer.is_world_process_zero():
            logger.warning(
                "The groups explain only %.1f%% of the label, so prior will do next to nothing. Run `msft audit` to "
                "name the shortcut, then use erase or swap; or try a group column, more clusters or another embedder.",
                100 * information,
            )

    def edit_logits(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return logits + self._offsets[self._clusters[rows]]


def log_ratios(plan: Plan, core_share: float) -> np.ndarray:
    """log p(y | group) - log p(y), smoothed by one pseudo-row that is spread as p(y).

    A few rows in the wrong cluster would pass for counter-examples, so only core rows are counted. Groups that the
    user gave have no margins, which makes all of their rows core.
    """
    core = core_rows(plan.clusters, plan._margins, core_share)
    counts = count_labels(plan.clusters[core], plan.labels[core], *plan.counts.shape)
    overall = plan.counts.sum(axis=0) / len(plan.labels)
    in_group = (counts + overall) / (counts.sum(axis=1, keepdims=True) + 1)
    return np.log(np.divide(in_group, overall, out=np.ones_like(in_group), where=overall > 0))
