"""Finds the parts of a sequence classifier, whatever its architecture and however it is wrapped."""

import copy
import inspect
import random
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import nn
from transformers import AutoModel, PreTrainedModel

from msft_trainer.errors import UsageError

_TABLE_CHUNK = 8_192


def without_adapter(model: Any) -> Any:
    """The transformers model inside a `PeftModel`."""
    return model.get_base_model() if hasattr(model, "peft_config") and hasattr(model, "get_base_model") else model


def backbone_of(model: Any) -> Any:
    """The pretrained model under the head. Some classifiers, such as Gemma 3's in transformers 4, do not name it."""
    model = without_adapter(model)
    if model.base_model is not model:
        return model.base_model
    inner = [child for child in model.children() if isinstance(child, PreTrainedModel)]
    return inner[0] if len(inner) == 1 else model


def word_embeddings(model: Any) -> nn.Module:
    """The module whose output the model uses as `inputs_embeds`."""
    model = without_adapter(model)
    if not hasattr(model, "get_input_embeddings"):
        raise UsageError(
            f"{type(model).__name__} has no get_input_embeddings(). Add that method, returning its word embeddings."
        )
    if getattr(getattr(model, "config", None), "is_encoder_decoder", False):
        # BART and T5 share the weights of this module but never call it.
        return backbone_of(model).get_encoder().get_input_embeddings()
    return model.get_input_embeddings()


@torch.no_grad()
def gathered_word_embeddings(model: Any) -> nn.Module | None:
    """`word_embeddings`, made whole if FSDP2 has sharded it, or None under FSDP1 or ZeRO-3. All processes call it."""
    module: Any = word_embeddings(model)
    if hasattr(module.weight, "full_tensor"):
        whole = module.weight.full_tensor()
        sharded, module = module, object.__new__(type(module))  # FSDP2's classes cannot be copied.
        vars(module).update(vars(sharded), _parameters={"weight": nn.Parameter(whole, requires_grad=False)})
    return module if module.weight.ndim == 2 and module.weight.numel() else None


@torch.no_grad()
def embedding_table(module: Any) -> np.ndarray:
    """Every token's embedding. It comes from the module's output, because Gemma and BART scale inside it."""
    tokens = torch.arange(module.weight.shape[0], device=module.weight.device)
    with evaluating(module):
        return np.concatenate(
            [module.forward(ids[None])[0].float().cpu().numpy() for ids in tokens.split(_TABLE_CHUNK)]
        )


def text_config(model: Any) -> Any:
    """Where the settings of the text model are: Gemma 3 and Qwen3.5 nest them. None for a model without a config."""
    config = getattr(model, "config", None)
    return getattr(config, "text_config", None) or config


def position_limit(model: Any) -> int | None:
    """The most tokens that the model can read. None if its positions are relative, as T5's and XLNet's are."""
    positions = getattr(text_config(model), "max_position_embeddings", None) or 0
    tables = (module for module in model.modules() if isinstance(module, nn.Embedding))
    words = word_embeddings(model)
    for table in tables:
        # RoBERTa and its kin count positions from after the padding token's number.
        if table.num_embeddings == positions and table.padding_idx is not None and table.weight is not words.weight:
            return positions - table.padding_idx - 1
    return positions if positions > 0 else None


def model_inputs(model: Any, batch: Mapping[str, Any], leave_out: Collection[str] = ()) -> dict[str, Any]:
    """The batch on the model's device, without the columns that only a user's loss reads."""
    parameters = inspect.signature(without_adapter(model).forward).parameters
    takes_any = not parameters.keys() & {"input_ids", "inputs_embeds"}
    known = {*parameters, "attention_mask", "token_type_ids"} if _takes_keywords(parameters) else parameters
    # A forward pass of the user's own may insist on its labels.
    left_out = [
        key for key in leave_out if key not in parameters or parameters[key].default is not inspect.Parameter.empty
    ]
    inputs = {key: value for key, value in batch.items() if key not in left_out and (takes_any or key in known)}
    return send_to_device(inputs, next(model.parameters()).device)


def _takes_keywords(parameters: Mapping[str, inspect.Parameter]) -> bool:
    return any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())


def frozen_backbone(model: Any) -> Any:
    """A copy of the model's backbone that training will not change."""
    if getattr(without_adapter(model), "is_quantized", False) or not all(
        weight.is_floating_point() for weight in model.parameters()
    ):
        raise UsageError(
            "The encoder embedder copies the model's weights, and cannot read quantized ones. "
            "Use embedder='word_embeddings' or 'tfidf', or give the plan its groups."
        )
    if without_adapter(model) is not model:
        model = copy.deepcopy(model).merge_and_unload()
    return rebuilt_backbone(copy.deepcopy(model.config), backbone_of(model).state_dict()).to(model.device)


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
        if child is not backbone_of(model) and any(True for _ in child.parameters())
    ]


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
