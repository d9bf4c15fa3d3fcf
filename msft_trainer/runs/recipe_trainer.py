"""Builds the model, the data sets and the trainer that a recipe describes."""

import json
import logging
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import LoraConfig, PeftConfig, PeftModel
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_TARGETS
from transformers import DataCollatorWithPadding, EvalPrediction, TrainingArguments, set_seed
from transformers.pytorch_utils import Conv1D

from msft_trainer.errors import UsageError
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.adapter import is_adapter
from msft_trainer.models.loading import COLUMNS_KEY, load_quietly, load_tokenizer
from msft_trainer.models.tokens import agree_on_padding, choose_max_length, padding_side, tokenize
from msft_trainer.runs.arguments import ModelArguments
from msft_trainer.runs.recipe import GROUP_COLUMN, Recipe, starting_config
from msft_trainer.runs.splits import Splits
from msft_trainer.targets import SingleLabel, Target
from msft_trainer.trainer import MitigationTrainer

logger = logging.getLogger(__name__)

# Fewer distinct shapes let the CPU reuse its kernels, and suit tensor cores.
_PAD_MULTIPLE = 8
_DROPOUT = re.compile("dropout|pdrop")


class RecipeTrainer(MitigationTrainer):
    _owns_batches = True


def build_trainer(
    recipe: Recipe, splits: Splits, args: TrainingArguments
) -> tuple[MitigationTrainer, dict[str, Dataset]]:
    name, target = recipe.model.model_name_or_path, splits.target
    if args.label_smoothing_factor and not isinstance(target, SingleLabel):
        raise UsageError(f"--label_smoothing_factor is for single labels, and this is {target.title}. Leave it out.")
    config = _config(recipe.model, splits)
    tokenizer = load_tokenizer(name)
    agree_on_padding(tokenizer, config, model_decides=False)

    set_seed(args.seed)
    attention = attention_options(args)
    model = _model(name, splits, config=config, ignore_mismatched_sizes=True, dtype=torch.float32, **attention)
    tokenizer.padding_side = padding_side(model, tokenizer)
    # Saved with the tokenizer, this makes `msft predict` and `pipeline` cut texts where training did.
    tokenizer.model_max_length = max_length = choose_max_length(recipe.data.max_seq_length, tokenizer, model)
    encoded = {split: _encode(splits, split, tokenizer, max_length) for split in splits.tables}
    if args.remove_unused_columns:  # Methods read these, and the model never does.
        table, named = splits.tables["train"], [getattr(each, "column", None) for each in recipe.method.configs()]
        for name in filter(None, named):
            encoded["train"] = encoded["train"].add_column(name, table.column(name).map(_as_json).tolist())
        for split in encoded.keys() & {"train", "production"}:
            for side, texts in enumerate(splits.tables[split].texts):
                encoded[split] = encoded[split].add_column(f"msft_text_{side}", texts)
    methods = [
        replace(each, dataset=encoded.get("production")) if isinstance(each, AdaptConfig) else each
        for each in recipe.method.configs()
    ]
    args.label_names = ["labels"]  # Qwen3.5 takes them without naming them, so the Trainer would drop the column.
    trainer = RecipeTrainer(
        model,
        args,
        DataCollatorWithPadding(tokenizer, pad_to_multiple_of=None if max_length % _PAD_MULTIPLE else _PAD_MULTIPLE),
        encoded["train"],
        encoded.get("validation"),
        tokenizer,
        compute_metrics=partial(_figures, target),
        preprocess_logits_for_metrics=partial(_predictions, target),
        method=methods,
        plan=recipe.plan_config(),
        peft_config=lora_config(recipe.model, model) if recipe.model.use_peft and not is_adapter(name) else None,
    )
    return trainer, encoded


def attention_options(args: TrainingArguments) -> dict[str, str]:
    """On a CPU the fused attention trains in fp32 whatever it is given, and the plain one is faster."""
    return {"attn_implementation": "eager"} if args.use_cpu and args.bf16 else {}


def _model(name: str, splits: Splits, **options: Any) -> Any:
    if is_adapter(name):
        base, _ = load_quietly(PeftConfig.from_pretrained(name).base_model_name_or_path, **options)
        return PeftModel.from_pretrained(base, name, is_trainable=True)
    model, missing = load_quietly(name, **options)
    _start_at_base_rates(model, missing, splits)
    return model


def saved_columns(splits: Splits) -> dict[str, Any]:
    target, table = splits.target, splits.tables["train"]
    columns: dict[str, Any] = {"text": table.text_columns, "label": table.label_column or table.label_columns}
    if not isinstance(target, SingleLabel):
        columns |= {"problem_type": target.kind, "delimiter": table.label_delimiter}
    return columns | ({"classes": target.names} if target.names != target.output_names else {})


def _config(arguments: ModelArguments, splits: Splits) -> Any:
    config, target = starting_config(arguments.model_name_or_path), splits.target
    config.id2label = dict(enumerate(target.output_names))
    config.label2id = {label: number for number, label in config.id2label.items()}
    config.problem_type = target.problem_type
    setattr(config, COLUMNS_KEY, saved_columns(splits))
    for each in (config, getattr(config, "text_config", config)) if arguments.dropout is not None else ():
        rates = [key for key, value in each.to_dict().items() if _DROPOUT.search(key) and type(value) in (int, float)]
        each.update(dict.fromkeys(rates, arguments.dropout))
    return config


@torch.no_grad()
def _start_at_base_rates(model: Any, new_weights: set[str], splits: Splits) -> None:
    """A new head that first has to learn how rare each label is flattens the backbone, and may never get further."""
    start = splits.target.starting_logits(splits.labels("train"))
    biases = [weight for name, weight in model.named_parameters() if name in new_weights and name.endswith("bias")]
    if start is not None and biases and biases[-1].shape == start.shape:
        biases[-1].copy_(torch.as_tensor(start))


def _encode(splits: Splits, name: str, tokenizer: Any, max_length: int) -> Dataset:
    columns: dict[str, Any] = tokenize(tokenizer, splits.tables[name].texts, max_length)
    if full := sum(len(tokens) == max_length for tokens in columns["input_ids"]):
        logger.info(
            "%d of %d %s texts reach max_seq_length (%d tokens) and end there.",
            full,
            len(columns["input_ids"]),
            name,
            max_length,
        )
    columns["labels"] = splits.target.to_values(splits.labels(name))
    if (groups := splits.groups(name)) is not None:
        columns[GROUP_COLUMN] = groups.tolist()
    return Dataset.from_dict(columns)


def _as_json(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(np.asarray(cell).tolist())


def lora_config(arguments: ModelArguments, model: Any) -> LoraConfig:
    targets: Any = arguments.lora_target_modules or USUAL_TARGETS.get(model.config.model_type, ["all-linear"])
    modules = [name for name, _ in model.named_modules()]
    if targets != ["all-linear"] and not any(f".{name}".endswith(f".{t}") for name in modules for t in targets):
        linear = sorted({name.rpartition(".")[2] for name, module in model.named_modules() if _is_linear(module)})
        raise UsageError(
            f"The model has none of the --lora_target_modules {targets}. Choose from {linear}, or all-linear."
        )
    return LoraConfig(
        r=arguments.lora_r,
        lora_alpha=arguments.lora_alpha,
        lora_dropout=arguments.lora_dropout,
        target_modules="all-linear" if targets == ["all-linear"] else targets,
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in model.modules()),
    )


def _is_linear(module: torch.nn.Module) -> bool:
    return isinstance(module, torch.nn.Linear | Conv1D)


def _predictions(target: Target, logits: Any, _labels: Any) -> torch.Tensor:
    return target.from_logits(logits[0] if isinstance(logits, tuple) else logits)


def _figures(target: Target, evaluated: EvalPrediction) -> dict[str, float]:
    predictions = np.asarray(evaluated.predictions)
    scores = target.score(np.reshape(evaluated.label_ids, predictions.shape), predictions)
    return {name: value for name, value in scores.items() if not name.startswith(("majority_", "constant_"))}
