"""Wraps a classifier in a peft adapter, and saves and loads one so that it predicts as the trained model did."""

import copy
import logging
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel, TaskType, get_peft_model, load_peft_weights
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, PreTrainedModel
from transformers.utils import cached_file, find_adapter_config_file

from msft_trainer.errors import UsageError
from msft_trainer.models.loading import BORROWED_KEY, explaining_faults, has_head, load_config, load_quietly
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
    return get_peft_model(model, config)


def save_base(model: PeftModel, folder: Path, *, is_sharded: bool = False) -> None:
    """The base model's config, and a few values of each frozen weight, by which loading knows the same base."""
    model.config.save_pretrained(folder / BASE_CONFIG_FOLDER)
    sample = {} if is_sharded else _frozen_sample(model)
    save_file(sample, folder / BASE_CONFIG_FOLDER / _SAMPLE_FILE, {"format_version": "1"})


def is_adapter(name_or_path: str) -> bool:
    try:
        return find_adapter_config_file(name_or_path) is not None
    except (OSError, ValueError):
        return False  # load_config says what is wrong with the name.


def load_adapter(name_or_path: str, *, is_reward_model: bool = False) -> Any:
    with explaining_faults("adapter", name_or_path):
        base = PeftConfig.from_pretrained(name_or_path).base_model_name_or_path
        weights = load_peft_weights(name_or_path, device="cpu")
        if not base:
            raise UsageError(f"The adapter {name_or_path} names no base model. Save it with merge_and_unload().")
        config = _base_config(name_or_path, base, weights, is_reward_model)
        model, missing = load_quietly(base, config=config, ignore_mismatched_sizes=True, dtype=torch.float32)
        adapted = PeftModel.from_pretrained(model, name_or_path)
    unsaved = [name for name in sorted(missing) if f"base_model.model.{name}" not in weights]
    if unsaved := unsaved or _changed_weights(name_or_path, adapted):
        raise UsageError(
            f"The adapter {name_or_path} was trained over a {unsaved[0]} that neither it nor {base} holds, so it would "
            "not predict as it did. Train it with that module in modules_to_save, or save the whole model with "
            "merge_and_unload()."
        )
    return adapted.merge_and_unload()


def _base_config(name_or_path: str, base: str, weights: dict[str, torch.Tensor], is_reward_model: bool) -> Any:
    try:
        return AutoConfig.from_pretrained(name_or_path, subfolder=BASE_CONFIG_FOLDER)
    except (OSError, ValueError):
        # An adapter from elsewhere tells its number of labels only by the shape of its head.
        heads = [len(weight) for name, weight in weights.items() if weight.ndim == 2 and "lora_" not in name]
        if not heads:
            raise UsageError(f"The adapter {name_or_path} has no classification head. Train it as SEQ_CLS.") from None
        config = load_config(base)
        if min(heads) == 1 and config.num_labels != 1 and not is_reward_model:
            raise UsageError(
                f"The adapter {name_or_path} has one output, and does not say whether that is a value or log-odds. "
                f"Save the model's config, with its problem_type, in the adapter's folder {BASE_CONFIG_FOLDER}."
            ) from None
        if config.num_labels != min(heads):
            config = load_config(base, num_labels=min(heads), problem_type=None)
        setattr(config, BORROWED_KEY, not has_head(config) or config.num_labels != load_config(base).num_labels)
        return config


def _modules_not_in_checkpoint(model: Any) -> list[str]:
    """Those of the backbone, such as BERT's pooler after masked-LM training. Each load draws them anew."""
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
    # Quantized and sharded weights are not what loading the base would give, and the adapter replaces an original.
    return {
        name: weight.detach().flatten()[:: max(weight.numel() // _SAMPLE_SIZE, 1)].cpu().contiguous().clone()
        for name, weight in model.named_parameters()
        if type(weight) is torch.nn.Parameter
        and weight.is_floating_point()
        and not (weight.requires_grad or weight.is_meta or "original_module" in name)
    }


def _changed_weights(name_or_path: str, loaded: PeftModel) -> list[str]:
    try:
        trained_over = load_file(cached_file(name_or_path, _SAMPLE_FILE, subfolder=BASE_CONFIG_FOLDER))
    except OSError:
        return []

    def differs(then: torch.Tensor, now: torch.Tensor) -> bool:
        rounding = max(torch.finfo(then.dtype).eps, torch.finfo(now.dtype).eps, 1e-5)
        return then.shape == now.shape and not torch.allclose(then.float(), now.float(), rtol=rounding, atol=1e-6)

    now = _frozen_sample(loaded)
    return [
        name.removeprefix("base_model.model.")
        for name, then in trained_over.items()
        if differs(then, now.get(name, then))
    ]
