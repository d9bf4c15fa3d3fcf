from dataclasses import dataclass

import numpy as np
import torch

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Forward, Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.plan import Plan
from msft_trainer.plan.counts import core_rows
from msft_trainer.targets import SingleLabel, Target
from msft_trainer.validation import check_number

_DOUBT_RATE = 0.05


@dataclass(kw_only=True)
class PriorConfig(MethodConfig):
    """Logit correction (Liu et al. 2022): the model gains nothing from predicting what a row's group already tells.

    The training loss sees the logits plus `tau * (log p(y | group) - log p(y))`.

    ```python
    trainer = MitigationTrainer(
        model, args, train_dataset=dataset, method=PriorConfig(tau=0.5), plan=PlanConfig(groups="source")
    )
    trainer.train()
    ```

    Args:
        tau: The strength of the correction. 0 is plain training.
        core_share: The share of each cluster whose labels are counted. These are the rows furthest from its borders.
        balance: From 0 to 1, how far to train as if every label were equally common.
    """

    tau: float = 1.0
    core_share: float = 0.5
    balance: float = 0.0

    def __post_init__(self) -> None:
        check_number("balance", self.balance, low=0, high=1)
        check_number("tau", self.tau, low=0)
        check_number("core_share", self.core_share, low=0, high=1, open_low=True)


class Prior(Method[PriorConfig]):
    name = "prior"
    strength_setting = "tau"
    role = Role.BALANCE
    config_class = PriorConfig
    needs_telling_groups = True

    def prepare(self, context: Context) -> None:
        plan = context.plan
        shifts = core_shifts(plan, self.config.core_share, context.own_rows)
        self._shifts = context.tensor(self.config.tau * shifts + self._balancing_shifts(plan))
        self._clusters = context.tensor(plan.clusters, torch.long)
        self._noise = _Noise(self, shifts) if plan.target.is_continuous else None

    def check_target(self, target: Target) -> None:
        super().check_target(target)
        if self.config.balance and target.kind != SingleLabel.kind:
            raise UsageError(
                f"prior.balance is for one label per row, and this target is {target.title}. Leave it out."
            )

    def _balancing_shifts(self, plan: Plan) -> np.ndarray | float:
        """Two labels that share no group never compete, so the commoner one takes the rows of both."""
        if not self.config.balance:
            return 0.0
        counts = np.bincount(plan.labels, minlength=len(plan.label_names))
        return self.config.balance * np.log(np.maximum(counts, 1) / counts.max())

    def edit_logits(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        shifts = self._shifts[self._clusters[rows]]
        return logits + (shifts if self._noise is None else self._noise.scaled(shifts, logits))

    def observe(self, forward: Forward) -> None:
        if self._noise is not None:
            self._noise.observe(forward)

    def end_step(self) -> None:
        if self._noise is not None:
            self._noise.update()


def core_shifts(plan: Plan, core_share: float, own_rows: int | None = None) -> np.ndarray:
    """A few rows in the wrong cluster would pass for counter-examples, so only core rows are counted.

    Groups that the user gave have no margins, which makes all of their rows core.
    """
    counted = core_rows(plan.clusters, plan._margins, core_share)
    counted[own_rows or len(counted) :] = False
    return plan.target.prior_shifts(plan.clusters, plan.labels, counted)


class _Noise:
    """Bayes' rule for a regression, with normal priors: a group counts only as far as the text leaves doubt.

    A fixed shift would teach a model that can read the value from the text to subtract the group's mean.
    """

    def __init__(self, prior: Prior, shifts: np.ndarray) -> None:
        context, plan = prior.context, prior.context.plan
        self._prior, self._labels = prior, context.tensor(plan.labels)
        self._mean, overall = float(plan.labels.mean()), float(plan.labels.var())
        self._within = float(np.mean((plan.labels - self._mean - shifts[plan.clusters, 0]) ** 2))
        self._explained = max(1 - self._within / overall, 0.0)
        prior.state["doubt"] = context.tensor(prior.state.get("doubt", 1.0))
        self._sums = context.tensor([0, 0])

    def scaled(self, shifts: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        pull = min(self._prior.config.tau, 1) * self._explained * (values - self._mean)
        return self._prior.state["doubt"] * (shifts - pull)

    def observe(self, forward: Forward) -> None:
        errors = forward.logits.detach()[:, 0] - self._labels[forward.rows]
        self._sums += torch.stack([errors.square().sum(), errors.new_tensor(len(errors))])

    def update(self) -> None:
        """The doubt is the running squared error, as a share of the error of knowing the group alone."""
        squares, count = self._prior.context.trainer.accelerator.reduce(self._sums, "sum")
        doubt = (squares / count / self._within).nan_to_num(1.0).clamp(max=1)
        self._prior.state["doubt"] = self._prior.state["doubt"].lerp(doubt, _DOUBT_RATE)
        self._sums = torch.zeros_like(self._sums)
