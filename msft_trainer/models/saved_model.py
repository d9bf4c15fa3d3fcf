"""The one loader of sequence classifiers: whole, quantized or an adapter, whoever saved them."""

import copy
import logging
from typing import Any

import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from transformers import AutoConfig, BitsAndBytesConfig
from transformers.utils import is_bitsandbytes_available

from msft_trainer.errors import UsageError
from msft_trainer.models.adapter import BASE_CONFIG_FOLDER, changed_weights, is_adapter
from msft_trainer.models.head import dequantize, keep_head_in_full_precision
from msft_trainer.models.loading import (
    BORROWED_KEY,
    explaining_faults,
    has_head,
    load_config,
    load_quietly,
    load_tokenizer,
)
from msft_trainer.models.parts import head_module_names

logger = logging.getLogger(__name__)

_ADAPTER_PREFIX = "base_model.model."


def saved_config(name_or_path: str) -> Any:
    """Returns the config of a model. That of an adapter describes its base model, with the adapter's own head."""
    if not is_adapter(name_or_path):
        return load_config(name_or_path)
    config = _config_in(name_or_path, BASE_CONFIG_FOLDER)
    if config is None:
        return _config_of_foreign_adapter(name_or_path)
    return config


def saved_tokenizer(name_or_path: str) -> Any:
    """Returns a model's tokenizer. An adapter that has none uses that of its base model."""
    if not is_adapter(name_or_path):
        return load_tokenizer(name_or_path)
    return load_tokenizer(name_or_path, fallback=_base_of(name_or_path))


def is_quantized(config: Any) -> bool:
    return getattr(config, "quantization_config", None) is not None


def load_model(
    name_or_path: str,
    config: Any,
    *,
    device: torch.device,
    keep_dtype: bool,
    for_training: bool = False,
    check_base: bool = True,
    **options: Any,
) -> tuple[Any, set[str]]:
    """Returns the model, which has not been run, and the names of the weights that its files lacked.

    Args:
        name_or_path: A folder or a Hub name. An adapter comes back as a `PeftModel`.
        config: What `saved_config` returned, with any changes.
        device: Where the model will run. Only a quantized model is put there now; any other stays on the CPU.
        keep_dtype: Whether the backbone keeps its stored dtype. Otherwise it is fp32, as the head always is.
        for_training: Leaves an adapter trainable, and starts a head afresh if `config` gives it another size.
        check_base: Whether to refuse an adapter whose base is not the one that it was trained over.
        **options: More arguments of `from_pretrained`.
    """
    has_adapter = is_adapter(name_or_path)
    source = _base_of(name_or_path) if has_adapter else name_or_path
    stored = load_config(source)

    # In a config, this setting says that the files are quantized. Those of a QLoRA adapter's base are not.
    config = copy.deepcopy(config)
    trained_with = vars(config).pop("quantization_config", None)
    if is_quantized(stored):
        config.quantization_config = stored.quantization_config
        options["device_map"] = {"": device}
    elif trained_with is not None:
        options |= _quantizing_options(name_or_path, trained_with, device)

    dtype = (stored.dtype or "auto") if keep_dtype else torch.float32
    model, missing = load_quietly(
        source, config=config, dtype=dtype, ignore_mismatched_sizes=for_training or has_adapter, **options
    )
    dequantize(model, head_module_names(model))
    if keep_dtype:
        keep_head_in_full_precision(model)
    if not has_adapter:
        return model, missing

    dequantize(model, getattr(_adapter_config(name_or_path), "modules_to_save", None) or [])
    weights = _adapter_weights(name_or_path)
    _make_room_for_added_tokens(model, weights)
    adapted = PeftModel.from_pretrained(
        model, name_or_path, is_trainable=for_training, torch_device="cpu", ignore_mismatched_sizes=for_training
    )
    if check_base:
        unsaved = [name for name in sorted(missing) if _ADAPTER_PREFIX + name not in weights]
        _refuse_other_base(name_or_path, source, unsaved or changed_weights(name_or_path, adapted))
    return adapted, set()


def _adapter_config(adapter: str) -> PeftConfig:
    with explaining_faults("adapter", adapter):
        return PeftConfig.from_pretrained(adapter)


def _base_of(adapter: str) -> str:
    base = _adapter_config(adapter).base_model_name_or_path
    if not base:
        raise UsageError(f"The adapter {adapter} names no base model. Save it with merge_and_unload().")
    return base


def _adapter_weights(adapter: str) -> dict[str, torch.Tensor]:
    with explaining_faults("adapter", adapter):
        return load_peft_weights(adapter, device="cpu")


def _config_in(adapter: str, subfolder: str) -> Any:
    """Returns None if there is no config there."""
    try:
        return AutoConfig.from_pretrained(adapter, subfolder=subfolder)
    except (OSError, ValueError):
        return None


def _config_of_foreign_adapter(adapter: str) -> Any:
    """An adapter from elsewhere may tell its number of labels only by the shape of its head."""
    weights = _adapter_weights(adapter)
    base = _base_of(adapter)
    config = load_config(base)
    heights = [len(weight) for name, weight in weights.items() if weight.ndim == 2 and "lora_" not in name]
    if not heights:
        if has_head(config):
            return config
        raise UsageError(f"The adapter {adapter} has no classification head. Train it as SEQ_CLS.")

    outputs = min(heights)
    beside = _config_in(adapter, "")
    if beside is not None and beside.num_labels == outputs:
        return beside
    describes_head = has_head(config) and config.num_labels == outputs
    if config.num_labels != outputs:
        config = load_config(base, num_labels=outputs, problem_type=None)
    setattr(config, BORROWED_KEY, not describes_head)
    return config


def _quantizing_options(adapter: str, settings: Any, device: torch.device) -> dict[str, Any]:
    """Returns the arguments that quantize a base model as it was while its adapter trained."""
    if not isinstance(settings, dict):
        settings = settings.to_dict()
    if settings.get("quant_method") == "bitsandbytes" and is_bitsandbytes_available():
        return {"quantization_config": BitsAndBytesConfig.from_dict(settings), "device_map": {"": device}}
    logger.warning(
        "%s was trained over a quantized base, and now runs over the unquantized one, so its answers may differ a "
        "little. Only bitsandbytes, if it is installed, quantizes a base again.",
        adapter,
    )
    return {}


def _make_room_for_added_tokens(model: Any, weights: dict[str, torch.Tensor]) -> None:
    """An adapter whose trainer added a token, such as one for padding, holds a longer table than its base."""
    table = model.get_input_embeddings()
    name = next(name for name, module in model.named_modules() if module is table)
    for key in (f"{_ADAPTER_PREFIX}{name}.weight", f"{_ADAPTER_PREFIX}{name}.base_layer.weight"):
        if key in weights and len(weights[key]) != table.num_embeddings:
            model.resize_token_embeddings(len(weights[key]), mean_resizing=False)


def _refuse_other_base(adapter: str, base: str, lost_weights: list[str]) -> None:
    if lost_weights:
        raise UsageError(
            f"The adapter {adapter} was trained over a {lost_weights[0]} that neither it nor {base} holds, so it would "
            "not predict as it did. Train it with that module in modules_to_save, or save the whole model with "
            "merge_and_unload()."
        )
