"""Decides what a Trainer's model predicts, from its config, its labels and, where those leave doubt, its loss."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch import nn
from transformers import Trainer

from msft_trainer.errors import UsageError
from msft_trainer.methods.context import Source, inferring, label_keys
from msft_trainer.models.loading import COLUMNS_KEY
from msft_trainer.models.logits import logits_layer, logits_of, with_logits
from msft_trainer.models.parts import model_inputs
from msft_trainer.targets import Binary, MultiLabel, Regression, SingleLabel, Target
from msft_trainer.training.compat import is_sharded

_SURE_LOGIT = 4.0
_ROWS_TRIED = 4


def training_target(trainer: Trainer, model: Any, values: list[Any], source: Source) -> Target:
    """`values` are the rows' labels."""
    config = getattr(model, "config", None)
    problem, named = getattr(config, "problem_type", None), getattr(config, "id2label", None) or {}
    names = [str(named[number]).removeprefix("LABEL_") for number in sorted(named)]
    if isinstance(values[0], list) and problem in (None, MultiLabel.kind):
        if problem is None and not is_sharded(trainer) and _takes_softmax(trainer, model, values, source):
            raise UsageError("The labels are lists, and the loss takes a softmax. Give each row one class number.")
        return MultiLabel(names if len(names) == len(values[0]) or problem else _numbers(len(values[0])))
    if problem != Regression.kind and not _has_one_output(trainer, model, source, len(names)):
        whole = [value for value in values if isinstance(value, int)]
        return (MultiLabel if problem == MultiLabel.kind else SingleLabel)(names or _numbers(max(whole, default=0) + 1))
    are_chances = all(isinstance(value, Real) and 0 <= float(value) <= 1 for value in values)
    if problem == MultiLabel.kind or (are_chances and _takes_log_odds(trainer, model, source, problem)):
        return Binary(getattr(config, COLUMNS_KEY, {}).get("classes", _numbers(2)))
    return Regression(names[:1] or ["value"])


def find_logits_layer(trainer: Trainer, model: Any, batch: Mapping[str, Any], runner: Any = None) -> nn.Module | None:
    """`runner` is the model with its wrappers, for one that cannot run without them."""
    inputs = model_inputs(model, batch, leave_out=label_keys(trainer))
    # A TypeError means that the user's compute_loss calls this model in a way of its own.
    with inferring(trainer, model), suppress(TypeError):
        return logits_layer(model, lambda: (runner or model)(**inputs))
    return None


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _has_one_output(trainer: Trainer, model: Any, source: Source, configured: int) -> bool:
    # A head of the user's own often sits on a backbone whose config still says two labels.
    if configured != 1 and not is_sharded(trainer) and any(getattr(m, "out_features", 0) == 1 for m in model.modules()):
        with inferring(trainer, model), suppress(TypeError):
            inputs = model_inputs(model, _first_rows(source), leave_out=label_keys(trainer))
            return logits_of(model(**inputs)).shape[1] == 1
    return configured == 1


def _takes_log_odds(trainer: Trainer, model: Any, source: Source, problem: str | None) -> bool:
    """A stock model takes the squared error of one output, and a user's loss may take it for log-odds."""
    if is_sharded(trainer):
        if problem is None:
            raise UsageError(
                "The model has one output, and the labels are from 0 to 1. Load it with problem_type='regression' if "
                "the loss is a squared error, or 'multi_label_classification' if the output is log-odds."
            )
        return False
    batch = _first_rows(source)
    labels = _labels(trainer, batch)
    as_odds = labels.logit().clamp(-_SURE_LOGIT, _SURE_LOGIT)
    return _loss_at(trainer, model, batch, as_odds) < _loss_at(trainer, model, batch, labels)


def _takes_softmax(trainer: Trainer, model: Any, values: list[Any], source: Source) -> bool:
    """Only rows that each sum to 1 leave doubt. A softmax does not notice a shift of all logits."""
    if not all(isinstance(row, list) and len(row) == len(values[0]) and abs(sum(row) - 1) < 1e-3 for row in values):
        return False
    batch = _first_rows(source)
    labels = _labels(trainer, batch)
    return abs(_loss_at(trainer, model, batch, labels + _SURE_LOGIT) - _loss_at(trainer, model, batch, labels)) < 1e-4


def _first_rows(source: Source) -> Mapping[str, Any]:
    return source.batch(range(min(len(source.dataset), _ROWS_TRIED)))


def _labels(trainer: Trainer, batch: Mapping[str, Any]) -> torch.Tensor:
    return next(batch[key] for key in label_keys(trainer) if key in batch).float()


def _loss_at(trainer: Trainer, model: Any, batch: Mapping[str, Any], logits: torch.Tensor) -> float:
    """The user's loss, were the model to give these logits."""

    def in_place_of(own: torch.Tensor) -> torch.Tensor:
        # Under autocast the loss is taken in fp32, and rounded logits would blur a comparison of two losses.
        return logits.to(own.device) if torch.is_autocast_enabled(own.device.type) else logits.to(own)

    def force(_module: nn.Module, _inputs: Any, output: Any) -> Any:
        if not torch.is_tensor(output):
            return with_logits(output, in_place_of(logits_of(output)), lambda loss: loss)
        shape = (len(output), 1, -1) if output.ndim == 3 else output.shape
        return in_place_of(output).reshape(shape).expand_as(output).clone()

    layer = find_logits_layer(trainer, model, batch) or model
    inputs = send_to_device(dict(batch), next(model.parameters()).device)
    with inferring(trainer, model), layer.register_forward_hook(force):
        return float(trainer.compute_loss(model, inputs, num_items_in_batch=torch.tensor(logits.numel())).mean())
