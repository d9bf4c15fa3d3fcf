"""The training loss of methods that change logits or losses."""

from typing import Any

import torch
from torch.nn import functional

from msft_trainer.methods.base import Forward
from msft_trainer.methods.context import label_keys
from msft_trainer.training.loader import ROWS_KEY
from msft_trainer.training.run import Run


def edited_loss(run: Run, model: Any, inputs: dict[str, Any], num_items_in_batch: Any) -> tuple[torch.Tensor, Any]:
    """The batch's mean loss, or what the user's `compute_loss_func` makes of the edited logits; and the outputs."""
    trainer, rows = run.trainer, run.batch_rows
    assert rows is not None
    keys = label_keys(trainer)
    labels = next(inputs[key] for key in keys if key in inputs)
    inputs = {key: value for key, value in inputs.items() if key not in keys} | {"return_dict": True}
    for method in run.loss_editors:
        inputs |= method.forward_options
    outputs = model(**inputs)
    inputs.pop(ROWS_KEY, None)
    run.loss_is_pending = False

    logits = outputs["logits"].float()
    for method in run.loss_editors:
        logits = method.edit_logits(logits, rows)
    if trainer.compute_loss_func is not None:
        edited = type(outputs)(**{**outputs, "logits": logits})
        loss = trainer.compute_loss_func(edited, labels, num_items_in_batch=num_items_in_batch)
        if trainer.args.average_tokens_across_devices and num_items_in_batch is not None:
            loss = loss * trainer.args.world_size  # As the stock Trainer does, since DDP averages the gradients.
        return loss, outputs

    losses = functional.cross_entropy(
        logits, labels.view(-1).long(), reduction="none", label_smoothing=trainer.args.label_smoothing_factor
    )
    for method in run.loss_editors:
        losses = method.edit_losses(losses, Forward(rows, inputs, outputs))
    return losses.mean(), outputs
