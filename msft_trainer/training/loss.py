"""Joins the user's loss with the methods' weights and penalties."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from accelerate.utils import send_to_device

from msft_trainer.methods.base import Method
from msft_trainer.training.guard import Gradient, arrived
from msft_trainer.training.hooks import BatchHooks, Pass

_PER_ROW_CURE = (
    "Have compute_loss or compute_loss_func return one loss per row, as reduction='none' gives, and put "
    "MitigationMixin in front of the class that defines it. Or use a method that does not weight rows."
)
_ORDER_CURE = "Put MitigationMixin in front of the class whose compute_loss calls the model, or use super()'s loss."


class MethodLoss:
    def __init__(self, methods: Sequence[Method[Any]], hooks: BatchHooks) -> None:
        self._hooks = hooks
        self._weighers = [method for method in methods if method.uses("edit_losses")]
        self._penalisers = [method for method in methods if method.uses("penalty")]
        self._gradients: list[Gradient] = []

    def weighted(self, losses: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """The mean of losses that came one per row."""
        device, losses = losses.device, losses.to(rows.device)
        for method in self._weighers:
            losses = method.edit_losses(losses, rows)
        return losses.mean().to(device)

    def addition(self, passes: list[Pass], loss: torch.Tensor, *, is_weighted: bool) -> torch.Tensor:
        """What the methods add to a batch's mean loss, given the forward passes that it came from."""
        total = torch.zeros((), device=loss.device, requires_grad=True)
        for each in passes:
            terms = [method.penalty(on_device(each, loss.device)).mean() for method in self._penalisers]
            if self._weighers and not is_weighted:
                terms.append(self._reweighting(each))
            share = len(each.rows) / sum(len(other.rows) for other in passes)
            total = total + share * sum(term.to(loss.device) for term in terms)
        if passes or (is_weighted and not self._penalisers):
            self._gradients.append(Gradient(total))
        return total

    def claim_effect(self) -> None:
        gradients, self._gradients = self._gradients, []
        for method in (*self._weighers, *self._penalisers):
            cure = _PER_ROW_CURE if method in self._weighers else _ORDER_CURE
            self._hooks.guard.claim(
                lambda: arrived(gradients, nonzero=True),
                f"{method.name} did not act on this step, so training would be plain: the gradient does not come from "
                f"the loss that it edits. {cure}",
            )

    def _reweighting(self, each: Pass) -> torch.Tensor:
        """A loss that is already a mean can be weighted only if it is the target's standard one."""
        standard, rows = self._hooks.standard_losses, each.rows.to(self._weighers[0].context.trainer.args.device)
        return self._hooks.guard.swap(
            each.logits,
            each.gradient,
            lambda logits: standard(logits, rows).mean(),
            lambda logits: self.weighted(standard(logits, rows), rows),
            f"{self._weighers[0].name} weights each row's loss, and yours is already reduced to one number. "
            + _PER_ROW_CURE,
        )


def on_device(each: Pass, device: torch.device) -> Pass:
    """Under nn.DataParallel, each replica's pass is on a GPU of its own."""
    if each.logits.device == each.rows.device == device:
        return each
    names = ("rows", "inputs", "outputs", "logits")
    return replace(each, **{name: send_to_device(getattr(each, name), device) for name in names})
