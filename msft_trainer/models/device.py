"""Keeps one model at a time on the accelerator. The others wait in the CPU's memory."""

import gc
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.models.hardware import device_type, has_accelerator

_occupants: weakref.WeakSet[nn.Module] = weakref.WeakSet()
"""The model that last predicted on the accelerator, while anything still refers to it."""


def prediction_device(use_cpu: bool) -> torch.device:
    if use_cpu or not has_accelerator():
        return torch.device("cpu")
    return torch.device(device_type(), torch.accelerator.current_device_index())


def occupy(device: torch.device, model: nn.Module) -> None:
    """Puts the model on the device, in place of the one that was there. It stays until another needs the room."""
    if device.type == "cpu" or model in _occupants:
        return
    vacate()
    try:
        model.to(device)
    except torch.OutOfMemoryError as error:
        model.to("cpu")
        gigabytes = sum(weight.nbytes for weight in model.parameters()) / 1e9
        raise UsageError(
            f"The model's weights take {gigabytes:.1f} GB, and {device} has no room for them. Free that device, give "
            "a quantized model, or pass --use_cpu."
        ) from error
    _occupants.add(model)


def vacate() -> None:
    """Moves the predicting model off the accelerator, and frees what finished training runs have left there."""
    if not has_accelerator():
        return
    gc.collect()  # A Trainer refers to itself, so only the collector frees its model.
    for model in list(_occupants):
        model.to("cpu")
    _occupants.clear()
    torch.cuda.empty_cache()


@contextmanager
def vacating() -> Iterator[None]:
    """Leaves the accelerator empty after a block, or after a function that it decorates."""
    try:
        yield
    finally:
        vacate()
