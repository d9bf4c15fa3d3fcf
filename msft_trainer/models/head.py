"""Changes the head of a loaded classifier: its precision, and its outputs."""

import re
from collections.abc import Collection
from typing import Any

import torch
from peft.utils.integrations import dequantize_module_weight
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.models.parts import head_module_names, without_adapter

# peft keeps a frozen and a trained copy of each module that it saves.
_ADAPTER_COPY = re.compile(r"\.(original_module|modules_to_save\.[^.]+)")


@torch.no_grad()
def dequantize(model: Any, parts: Collection[str]) -> None:
    """Turns the bitsandbytes layers in the parts with these names into plain ones, which can be trained and saved."""
    for name, layer in list(model.named_modules()):
        is_in_parts = any(f".{part}." in f".{name}." for part in parts)
        if not is_in_parts or not type(layer).__module__.startswith("bitsandbytes."):
            continue
        weight = dequantize_module_weight(layer)
        has_bias = layer.bias is not None
        plain = nn.Linear(layer.in_features, layer.out_features, has_bias, weight.device, model.dtype)
        # transformers loads a quantized head even if it has the wrong number of outputs. That one starts afresh.
        if weight.shape == plain.weight.shape:
            plain.weight.copy_(weight)
            if has_bias:
                plain.bias.copy_(layer.bias)
        model.set_submodule(name, plain)


def keep_head_in_full_precision(model: Any) -> None:
    """Puts the head of a half-precision model in fp32. Logits with three digits would round values and make ties."""
    if model.dtype == torch.float32:
        return
    for layer in _head_layers(model).values():
        layer.float()
        layer.register_forward_pre_hook(_inputs_in_full_precision)


@torch.no_grad()
def mix_outputs(model: Any, mixture: torch.Tensor, offsets: torch.Tensor) -> None:
    """Gives the model new logits: `mixture @ logits + offsets`. A head without a bias leaves out the offsets."""
    new_count, old_count = mixture.shape
    model = without_adapter(model)
    for layer in output_layers(model, old_count):
        layer.weight = nn.Parameter(mixture.to(layer.weight) @ layer.weight, layer.weight.requires_grad)
        if layer.bias is not None:
            bias = mixture.to(layer.bias) @ layer.bias + offsets.to(layer.bias)
            layer.bias = nn.Parameter(bias, layer.bias.requires_grad)
        layer.out_features = new_count
    model.num_labels = new_count  # The model's own loss reads this, and not its config.


def _head_layers(model: Any) -> dict[str, nn.Module]:
    """Returns the head's modules that have weights of their own, by name."""
    layers = {}
    for part in head_module_names(model):
        for name, module in model.get_submodule(part).named_modules(prefix=part):
            if list(module.parameters(recurse=False)):
                layers[name] = module
    return layers


def output_layers(model: Any, outputs: int) -> list[nn.Linear]:
    """Returns the linear layer that gives the logits, with any copy that an adapter has made of it."""
    copies: dict[str, list[nn.Linear]] = {}
    for name, layer in _head_layers(model).items():
        if isinstance(layer, nn.Linear) and layer.weight.shape == (outputs, layer.in_features):
            copies.setdefault(_ADAPTER_COPY.sub("", name), []).append(layer)
    if not copies:
        raise UsageError(
            f"The last layer of {model.name_or_path} is quantized, sharded or not linear, so it cannot gain a label. "
            "Start from the unquantized model, without DeepSpeed."
        )
    return list(copies.values())[-1]


def _inputs_in_full_precision(_layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(each.float() for each in inputs)
