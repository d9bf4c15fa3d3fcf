"""Builds the model, the data sets and the trainer that a recipe describes."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from peft import LoraConfig
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_TARGETS
from transformers import DataCollatorWithPadding, EvalPrediction, TrainingArguments, set_seed
from transformers.pytorch_utils import Conv1D

from msft_trainer.errors import UsageError
from msft_trainer.experiment.directory import saving_to
from msft_trainer.experiment.recipe import GROUP_COLUMN, ModelArguments, Recipe
from msft_trainer.experiment.splits import Splits
from msft_trainer.models.classifier import (
    COLUMNS_KEY,
    choose_max_length,
    load_config,
    load_quietly,
    load_tokenizer,
    tokenize,
)
from msft_trainer.models.parts import head_module_names
from msft_trainer.targets.metrics import score
from msft_trainer.trainer import MitigationTrainer

# Fewer distinct shapes let the CPU reuse its kernels, and suit tensor cores.
_PAD_MULTIPLE = 8
_DROPOUT = re.compile("dropout|pdrop")


class RecipeTrainer(MitigationTrainer):
    _owns_batches = True

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        with saving_to(Path(str(self.args.output_dir))):
            super()._save_checkpoint(*args, **kwargs)


def build_trainer(
    recipe: Recipe, splits: Splits, args: TrainingArguments
) -> tuple[MitigationTrainer, dict[str, Dataset]]:
    name, labels = recipe.model.model_name_or_path, splits.labels.names
    config = load_config(name)
    tokenizer = load_tokenizer(name)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: number for number, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    table = splits.tables["train"]
    setattr(config, COLUMNS_KEY, {"text": table.text_columns, "label": table.label_column})
    if recipe.model.dropout is not None:
        rates = [key for key, value in config.to_dict().items() if _DROPOUT.search(key) and type(value) in (int, float)]
        config.update(dict.fromkeys(rates, recipe.model.dropout))
    config.pad_token_id = tokenizer.pad_token_id
    # Saved with the tokenizer, this makes `msft predict` and `pipeline` cut texts where training did.
    tokenizer.model_max_length = max_length = choose_max_length(recipe.data.max_seq_length, tokenizer, config)
    encoded = {split: _encode(splits, split, tokenizer, max_length) for split in splits.tables}

    set_seed(args.seed)
    # On a CPU the fused attention trains in fp32 whatever it is given, and the plain one is faster.
    attention = {"attn_implementation": "eager"} if args.use_cpu and args.bf16 else {}
    model, untrained = load_quietly(name, config=config, ignore_mismatched_sizes=True, dtype=torch.float32, **attention)
    trainer = RecipeTrainer(
        model,
        args,
        DataCollatorWithPadding(tokenizer, pad_to_multiple_of=None if max_length % _PAD_MULTIPLE else _PAD_MULTIPLE),
        encoded["train"],
        encoded.get("validation"),
        tokenizer,
        compute_metrics=_accuracy_and_f1,
        preprocess_logits_for_metrics=_predicted_class,
        method=recipe.method.configs(),
        plan=recipe.plan_config(),
        peft_config=_lora_config(recipe.model, model, untrained) if recipe.model.use_peft else None,
    )
    return trainer, encoded


def _encode(splits: Splits, name: str, tokenizer: Any, max_length: int) -> Dataset:
    columns: dict[str, Any] = tokenize(tokenizer, splits.tables[name].texts, max_length)
    columns["labels"] = splits.label_ids(name)
    if (groups := splits.groups(name)) is not None:
        columns[GROUP_COLUMN] = groups.tolist()
    return Dataset.from_dict(columns)


def _lora_config(arguments: ModelArguments, model: Any, untrained: set[str]) -> LoraConfig:
    targets: Any = arguments.lora_target_modules or USUAL_TARGETS.get(model.config.model_type, ["all-linear"])
    modules = [name for name, _ in model.named_modules()]
    if targets != ["all-linear"] and not any(f".{name}".endswith(f".{t}") for name in modules for t in targets):
        linear = sorted({name.rpartition(".")[2] for name, module in model.named_modules() if _is_linear(module)})
        raise UsageError(
            f"The model has none of the --lora_target_modules {targets}. Choose from {linear}, or all-linear."
        )
    # A weight that the checkpoint lacks, such as BERT's pooler, is random on each load unless the adapter holds it.
    heads = head_module_names(model)
    fresh = {name.rpartition(".")[0] for name in untrained if name.partition(".")[0] not in heads}
    return LoraConfig(
        r=arguments.lora_r,
        lora_alpha=arguments.lora_alpha,
        lora_dropout=arguments.lora_dropout,
        target_modules="all-linear" if targets == ["all-linear"] else targets,
        modules_to_save=sorted(fresh),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in model.modules()),
    )


def _is_linear(module: torch.nn.Module) -> bool:
    return isinstance(module, torch.nn.Linear | Conv1D)


def _predicted_class(logits: Any, _labels: Any) -> torch.Tensor:
    return (logits[0] if isinstance(logits, tuple) else logits).argmax(dim=-1)


def _accuracy_and_f1(evaluated: EvalPrediction) -> dict[str, float]:
    scores = score(np.asarray(evaluated.label_ids), np.asarray(evaluated.predictions))
    return {name: scores[name] for name in ("accuracy", "macro_f1", "weighted_f1")}
