"""Wraps a classifier in a peft adapter, and saves beside it what loading needs to know of its base."""

import copy
import logging
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel, TaskType, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel
from transformers.utils import cached_file, find_adapter_config_file

from msft_trainer.errors import UsageError
from msft_trainer.models.head import dequantize
from msft_trainer.models.loading import load_quietly
from msft_trainer.models.parts import head_module_names, separate_random_state

logger = logging.getLogger(__name__)

BASE_CONFIG_FOLDER = "base_config"
"""Beside an adapter, this holds what `adapter_config.json` lacks: the labels and the padding token."""
_SAMPLE_FILE = "frozen_sample.safetensors"
_SAMPLE_SIZE = 16


def with_adapter(model: Any, config: PeftConfig) -> PeftModel:
    if isinstance(model, PeftModel):
        raise UsageError("The model already has an adapter. Pass either a PeftModel or peft_config, not both.")
    config = copy.deepcopy(config)
    config.task_type = config.task_type or TaskType.SEQ_CLS
    if hasattr(config, "modules_to_save"):
        # peft knows `classifier` and `score`. DeBERTa's `pooler` and BART's head would stay random, and unsaved.
        saved = [*(config.modules_to_save or []), *head_module_names(model)]
        config.modules_to_save = list(dict.fromkeys([*saved, *_modules_not_in_checkpoint(model)]))
        dequantize(model, config.modules_to_save)
    return get_peft_model(model, config)


def save_base(model: PeftModel, folder: Path, *, is_sharded: bool = False) -> None:
    """Saves the base model's config, and a few values of each frozen weight, by which loading knows the same base."""
    model.config.save_pretrained(folder / BASE_CONFIG_FOLDER)
    sample = {} if is_sharded else _frozen_sample(model)
    save_file(sample, folder / BASE_CONFIG_FOLDER / _SAMPLE_FILE, {"format_version": "1"})


def is_adapter(name_or_path: str) -> bool:
    try:
        return find_adapter_config_file(name_or_path) is not None
    except (OSError, ValueError):
        return False  # load_config says what is wrong with the name.


def changed_weights(name_or_path: str, loaded: PeftModel) -> list[str]:
    """Returns the names of the frozen weights that are not those which the adapter was trained over."""
    try:
        trained_over = load_file(cached_file(name_or_path, _SAMPLE_FILE, subfolder=BASE_CONFIG_FOLDER))
    except OSError:
        return []
    sample = _frozen_sample(loaded)
    changed = []
    for name, then in trained_over.items():
        now = sample.get(name)
        if now is None or now.shape != then.shape:
            continue
        rounding = max(torch.finfo(then.dtype).eps, torch.finfo(now.dtype).eps, 1e-5)
        if not torch.allclose(then.float(), now.float(), rtol=rounding, atol=1e-6):
            changed.append(name.removeprefix("base_model.model."))
    return changed


def _modules_not_in_checkpoint(model: Any) -> list[str]:
    """Returns the backbone's modules that each load draws anew, such as BERT's pooler after masked-LM training."""
    if not isinstance(model, PreTrainedModel) or not model.name_or_path:
        return []
    config = copy.deepcopy(model.config)
    vars(config).pop("quantization_config", None)
    try:
        with separate_random_state(0, torch.device("cpu")):
            options = {"config": config, "device_map": "meta", "use_kernels": False, "ignore_mismatched_sizes": True}
            _, missing = load_quietly(model.name_or_path, type(model), **options)
    except (ValueError, TypeError, RuntimeError) as error:
        logger.warning(
            "Cannot tell which weights %s lacks, so the adapter may not reload: %s", model.name_or_path, error
        )
        return []
    heads = head_module_names(model)
    return sorted({name.rpartition(".")[0] for name in missing if name.partition(".")[0] not in heads})


def _frozen_sample(model: PeftModel) -> dict[str, torch.Tensor]:
    sample = {}
    for name, weight in model.named_parameters():
        # Quantized and sharded weights are not what loading the base would give.
        is_plain = type(weight) is torch.nn.Parameter and weight.is_floating_point() and not weight.is_meta
        is_replaced = "original_module" in name
        if is_plain and not weight.requires_grad and not is_replaced:
            stride = max(weight.numel() // _SAMPLE_SIZE, 1)
            sample[name] = weight.detach().flatten()[::stride].cpu().contiguous().clone()
    return sample
