"""Finds the parts of a sequence classifier, whatever its architecture and however it is wrapped."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModel

from msft_trainer.errors import UsageError

_TABLE_CHUNK = 8_192


def without_adapter(model: Any) -> Any:
    """The transformers model inside a `PeftModel`."""
    return model.get_base_model() if hasattr(model, "peft_config") and hasattr(model, "get_base_model") else model


def word_embeddings(model: Any) -> nn.Module:
    """The module whose output the model uses as `inputs_embeds`."""
    model = without_adapter(model)
    if not hasattr(model, "get_input_embeddings"):
        raise UsageError(
            f"{type(model).__name__} has no get_input_embeddings(). Add that method, returning its word embeddings."
        )
    if getattr(getattr(model, "config", None), "is_encoder_decoder", False):
        # BART and T5 share the weights of this module but never call it.
        return model.base_model.get_encoder().get_input_embeddings()
    return model.get_input_embeddings()


@torch.no_grad()
def gathered_word_embeddings(model: Any) -> nn.Module:
    """`word_embeddings`, made whole if FSDP2 has sharded it. Every process must call this."""
    module: Any = word_embeddings(model)
    if hasattr(module.weight, "full_tensor"):
        whole = module.weight.full_tensor()
        sharded, module = module, object.__new__(type(module))  # FSDP2's classes cannot be copied.
        vars(module).update(vars(sharded), _parameters={"weight": nn.Parameter(whole, requires_grad=False)})
    elif module.weight.ndim != 2 or not module.weight.numel():
        raise UsageError(
            "The word embeddings are sharded by FSDP1 or ZeRO-3, so they cannot be read for the plan. "
            "Use FSDP2 (fsdp_version: 2), or ZeRO stage 2."
        )
    return module


@torch.no_grad()
def embedding_table(module: Any) -> np.ndarray:
    """Every token's embedding. It comes from the module's output, because Gemma and BART scale inside it."""
    tokens = torch.arange(module.weight.shape[0], device=module.weight.device)
    with evaluating(module):
        return np.concatenate(
            [module.forward(ids[None])[0].float().cpu().numpy() for ids in tokens.split(_TABLE_CHUNK)]
        )


def frozen_backbone(model: Any) -> Any:
    """A copy of the model's backbone that training will not change."""
    if without_adapter(model) is not model:
        model = copy.deepcopy(model).merge_and_unload()
    return rebuilt_backbone(copy.deepcopy(model.config), model.base_model.state_dict()).to(model.device)


def rebuilt_backbone(config: Any, weights: dict[str, torch.Tensor]) -> Any:
    backbone = AutoModel.from_config(config)
    # Not strict, because a classifier may lack the pooler that a bare backbone has.
    backbone.load_state_dict(weights, strict=False)
    return backbone.eval().requires_grad_(False)


def head_module_names(model: Any) -> list[str]:
    """The modules that a classifier adds to its backbone."""
    return [
        name
        for name, child in model.named_children()
        if child is not model.base_model and any(True for _ in child.parameters())
    ]


def logits_of(outputs: Any) -> torch.Tensor:
    if isinstance(outputs, dict):
        return outputs["logits"]
    return outputs[1] if outputs[0].ndim == 0 else outputs[0]


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training


@contextmanager
def separate_random_state(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds the global generators for a block, and then puts them back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    on_cpu = device.type == "cpu"
    try:
        with torch.random.fork_rng([] if on_cpu else [device], device_type="cuda" if on_cpu else device.type):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
