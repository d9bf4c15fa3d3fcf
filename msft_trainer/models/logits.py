"""Finds a model's logits: in its outputs, and at the layer that makes them."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.models.parts import evaluating

_CALLS_KEPT = 32


def logits_of(outputs: Any) -> torch.Tensor:
    """Of shape (rows, outputs), even where the model squeezes its one output."""
    logits = outputs if torch.is_tensor(outputs) else outputs[_place(outputs)]
    return logits if logits.ndim == 2 else logits.reshape(len(logits), -1)


def with_logits(outputs: Any, logits: torch.Tensor, edit_loss: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """The outputs with other logits, and with their loss edited if they hold one."""
    if torch.is_tensor(outputs):
        return _shaped(logits, outputs)
    place = _place(outputs)
    edited: Any = outputs if isinstance(outputs, Mapping) else list(outputs)
    edited[place] = _shaped(logits, edited[place])
    if place == 1 or (place == "logits" and outputs.get("loss") is not None):
        loss_place = 0 if place == 1 else "loss"
        edited[loss_place] = edit_loss(edited[loss_place])
    return edited if isinstance(outputs, Mapping) else tuple(edited)


@torch.no_grad()
def logits_layer(model: nn.Module, forward: Callable[[], Any]) -> nn.Module | None:
    """The last module to give the logits, or a score per token from which they are picked.

    None if the model does more with that module's output, such as dividing it by a temperature.
    """
    calls: list[tuple[nn.Module, torch.Tensor]] = []

    def record(module: nn.Module, _inputs: Any, output: Any) -> None:
        if torch.is_tensor(output) and output.is_floating_point() and output.ndim:
            calls[:] = [*calls[-_CALLS_KEPT:], (module, output)]

    with ExitStack() as hooks, evaluating(model):
        for module in model.modules():
            if module is not model and any(True for _ in module.parameters()):
                hooks.enter_context(module.register_forward_hook(record))
        logits = logits_of(forward()).float()
    layer = next((module for module, output in reversed(calls) if gives(output, logits)), None)
    if layer is None:
        return None
    # A head that starts at zero gives its logits under any temperature.
    with layer.register_forward_hook(lambda _module, _inputs, output: output + 1), evaluating(model):
        return layer if torch.allclose(logits_of(forward()).float(), logits + 1, rtol=0.01, atol=0.02) else None


def gives(output: torch.Tensor, logits: torch.Tensor) -> bool:
    """Whether a layer's output is these logits, or holds them at one token of each row."""
    width = output.shape[-1] if output.ndim > 1 else 1
    if output.ndim > 3 or (len(output), width) != logits.shape:
        return False
    picked = at_pooled_token(output, output, logits).reshape(logits.shape)
    return torch.allclose(picked.float().to(logits.device), logits.float(), rtol=1e-5, atol=0)


def at_pooled_token(values: torch.Tensor, scores: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """A causal model gives `scores` for every token, and picks one token's as the logits. This picks from `values`."""
    if scores.ndim < 3:
        return values
    tokens = (scores - logits.to(scores.device)[:, None]).abs().sum(dim=-1).argmin(dim=1).to(values.device)
    return values[torch.arange(len(values), device=values.device), tokens]


def _shaped(logits: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return logits if logits.shape == like.shape else logits.view_as(like)


def _place(outputs: Any) -> Any:
    if not isinstance(outputs, Mapping):
        return 1 if outputs[0].ndim == 0 else 0
    if "logits" not in outputs:
        raise UsageError(f"The model returns {list(outputs)}, but no logits. Return them under the key 'logits'.")
    return "logits"
