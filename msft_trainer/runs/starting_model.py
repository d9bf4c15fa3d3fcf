"""Loads the model that a run starts from, and fits its head to the run's target."""

import logging
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate.utils import parse_flag_from_env
from peft import LoraConfig
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_TARGETS
from transformers import TrainingArguments, set_seed
from transformers.pytorch_utils import Conv1D
from transformers.quantizers import AutoHfQuantizer

from msft_trainer.data.label_names import some
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.adapter import is_adapter, with_adapter
from msft_trainer.models.device import vacate
from msft_trainer.models.head import mix_outputs
from msft_trainer.models.loading import BORROWED_KEY, COLUMNS_KEY, configured_target, explaining_faults, has_head
from msft_trainer.models.saved_model import is_quantized, load_model, saved_config, saved_tokenizer
from msft_trainer.models.tokens import agree_on_padding, choose_max_length, padding_side
from msft_trainer.plan import Plan
from msft_trainer.runs.arguments import ModelArguments
from msft_trainer.targets import Binary, Preference, Regression, Target
from msft_trainer.targets.choice import continued, known_places

logger = logging.getLogger(__name__)

_DROPOUT = re.compile("dropout|pdrop")


@dataclass
class StartingModel:
    model: Any
    """Ready for a Trainer, and already in its adapter if it trains one. It has not been run."""
    tokenizer: Any
    max_length: int


def starting_config(name_or_path: str) -> Any:
    """Returns the config of a model or an adapter. One that cannot be trained is refused."""
    config = saved_config(name_or_path)
    if is_quantized(config) and not is_adapter(name_or_path):
        with explaining_faults("quantization", name_or_path, ValueError):
            is_trainable = AutoHfQuantizer.from_config(config.quantization_config, pre_quantized=True).is_trainable
        if not is_trainable:
            raise UsageError(
                f"{name_or_path} is quantized in a way that cannot be trained, even with an adapter. "
                "Give the model that it was quantized from."
            )
    return config


def starting_problem_type(name_or_path: str, resume: str | None = None) -> str | None:
    """Returns the kind of target that the checkpoint or the model was trained on, if it says."""
    if resume is not None:
        return Plan.load(resume).target.kind
    return getattr(starting_config(name_or_path), COLUMNS_KEY, {}).get("problem_type")


def starting_target(name_or_path: str, target: Target, table: Table, resume: str | None = None) -> Target:
    """Returns the table's target, with each label on the output that the checkpoint or the model has it on."""
    if resume is not None:
        return continued(target, table, Plan.load(resume).target, resume)
    trained = _trained_target(name_or_path, starting_config(name_or_path), target)
    if trained is None:
        return target
    return continued(target, table, trained, name_or_path)


def load_starting_model(
    arguments: ModelArguments,
    target: Target,
    args: TrainingArguments,
    *,
    columns: dict[str, Any] | None = None,
    starting_logits: np.ndarray | None = None,
    max_length: int | None = None,
) -> StartingModel:
    """Loads a classifier to train, or a reward model if the target is a `Preference`.

    A trained head keeps its weights and its names for the labels that it knows, and gains an output for each other.

    Args:
        arguments: The model's name, its dropout and the settings of LoRA. A quantized model always trains an adapter.
        target: What it is to predict.
        args: They give the seed, the device and the precision.
        columns: How the rows were read, to note in the config for `msft predict`.
        starting_logits: The best constant answer, at which new outputs start.
        max_length: Where to cut texts. By default the model's limit.
    """
    name = arguments.model_name_or_path
    config = starting_config(name)
    tokenizer = saved_tokenizer(name)
    agree_on_padding(tokenizer, config, model_decides=False)
    if arguments.dropout is not None:
        _set_dropout(config, arguments.dropout)

    trained = _trained_target(name, config, target)
    places = None if trained is None else known_places(trained, target)
    if places is None:
        _name_outputs(config, target)

    needs_adapter = not is_adapter(name) and (arguments.use_peft or is_quantized(config))
    if needs_adapter and not arguments.use_peft:
        logger.info("%s is quantized, so a LoRA adapter is trained over it.", name)
    keep_dtype = (needs_adapter or is_adapter(name)) and _can_freeze_in_half_precision(args)
    vacate()
    set_seed(args.seed)
    model, new_weights = load_model(
        name,
        config,
        device=args.device,
        keep_dtype=keep_dtype,
        for_training=True,
        check_base=args.process_index == 0,  # Under FSDP the other processes hold no weights yet.
        **_attention_options(args),
    )
    if trained is not None and places is not None:
        target = _continue_head(model, trained, target, places, starting_logits)
    elif starting_logits is not None:
        _start_at(model, new_weights, starting_logits)
    _note_target(model.config, target, columns)

    tokenizer.padding_side = padding_side(model.config)
    # Saved with the tokenizer, this makes `msft predict` and `pipeline` cut texts where training did.
    tokenizer.model_max_length = choose_max_length(max_length, tokenizer, model)
    if needs_adapter:
        set_seed(args.seed)
        model = with_adapter(model, _lora_config(arguments, model))
    for weight in model.parameters():
        if keep_dtype and weight.requires_grad:
            weight.data = weight.data.float()  # In half precision, small steps would be rounded away.
    return StartingModel(model, tokenizer, tokenizer.model_max_length)


def _trained_target(name_or_path: str, config: Any, target: Target) -> Target | None:
    """Returns what the model's head predicts, if it has one. Where its config leaves that open, `target` settles it."""
    if isinstance(target, Preference) or not (has_head(config) or is_adapter(name_or_path)):
        return None
    kind = config.problem_type or target.kind
    if kind == Regression.kind and config.num_labels > 1:
        return None
    return configured_target(config, kind)


def _name_outputs(config: Any, target: Target) -> None:
    config.id2label = dict(enumerate(target.output_names))
    config.label2id = {name: number for number, name in config.id2label.items()}


def _note_target(config: Any, target: Target, columns: dict[str, Any] | None) -> None:
    config.problem_type = None if isinstance(target, Preference) else target.problem_type
    vars(config).pop(BORROWED_KEY, None)
    vars(config).pop(COLUMNS_KEY, None)
    if columns is None:
        return
    if isinstance(target, Binary):
        columns = columns | {"classes": target.names}
    setattr(config, COLUMNS_KEY, columns)


def _continue_head(
    model: Any, trained: Target, target: Target, places: list[int | None], starting_logits: np.ndarray | None
) -> Target:
    """Lays a trained head out as the target is. Returns the target under the model's own names."""
    if type(trained) is type(target) and places == list(range(len(trained.names))):
        return trained

    known = torch.eye(len(trained.names))
    if isinstance(trained, Binary):
        known = torch.tensor([[-0.5], [0.5]])  # Under a softmax, these two give the probabilities of the one logit.
    # The mean of the known logits is never the highest, so the model answers as before until it is trained.
    new = known.mean(dim=0) if target.is_exclusive else torch.zeros(known.shape[1])
    mixture = torch.stack([new if place is None else known[place] for place in places])
    offsets = torch.zeros(len(places))
    names = list(target.names)
    for output, place in enumerate(places):
        if place is not None:
            names[output] = trained.names[place]
        elif starting_logits is not None:
            offsets[output] = float(starting_logits[output])
    if isinstance(target, Binary):
        mixture = mixture[1:] - mixture[:1]
        offsets = offsets[1:]
    mix_outputs(model, mixture, offsets)

    added = [name for name, place in zip(names, places, strict=True) if place is None]
    if added:
        logger.info("The model keeps its outputs, and gains %s.", some(added))
    renamed = type(target)(names)
    _name_outputs(model.config, renamed)
    return renamed


@torch.no_grad()
def _start_at(model: Any, new_weights: set[str], logits: np.ndarray) -> None:
    """A new head that first has to learn how rare each label is flattens the backbone, and may never get further."""
    biases = [weight for name, weight in model.named_parameters() if name in new_weights and name.endswith("bias")]
    if biases and biases[-1].shape == logits.shape:
        biases[-1].copy_(torch.as_tensor(logits))


def _set_dropout(config: Any, rate: float) -> None:
    for each in (config, getattr(config, "text_config", config)):
        rates = [key for key, value in each.to_dict().items() if _DROPOUT.search(key) and type(value) in (int, float)]
        each.update(dict.fromkeys(rates, rate))


def _can_freeze_in_half_precision(args: TrainingArguments) -> bool:
    """Trained fp32 weights mix with frozen half-precision ones only under autocast, and sharding wants one dtype."""
    is_launched_sharded = parse_flag_from_env("ACCELERATE_USE_FSDP") or parse_flag_from_env("ACCELERATE_USE_DEEPSPEED")
    is_sharded = bool(args.fsdp or args.deepspeed) or is_launched_sharded
    return args.device.type != "cpu" and (args.bf16 or args.fp16) and not is_sharded


def _attention_options(args: TrainingArguments) -> dict[str, Any]:
    """On a CPU the fused attention trains in fp32 whatever it is given, and the plain one is faster."""
    if args.use_cpu and args.bf16:
        return {"attn_implementation": "eager"}
    return {}


def _lora_config(arguments: ModelArguments, model: Any) -> LoraConfig:
    targets: Any = arguments.lora_target_modules or USUAL_TARGETS.get(model.config.model_type, ["all-linear"])
    modules = dict(model.named_modules())
    if targets == ["all-linear"]:
        targets = "all-linear"
    elif not any(f".{name}".endswith(f".{target}") for name in modules for target in targets):
        linear = [name for name, module in modules.items() if isinstance(module, torch.nn.Linear | Conv1D)]
        choices = sorted({name.rpartition(".")[2] for name in linear})
        raise UsageError(
            f"The model has none of the --lora_target_modules {targets}. Choose from {choices}, or all-linear."
        )
    return LoraConfig(
        r=arguments.lora_r,
        lora_alpha=arguments.lora_alpha,
        lora_dropout=arguments.lora_dropout,
        target_modules=targets,
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in modules.values()),
    )
