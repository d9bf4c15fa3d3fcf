"""Builds the model, the data sets and the trainer that a recipe describes."""

import json
import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import DataCollatorWithPadding, EvalPrediction, TrainingArguments

from msft_trainer.errors import UsageError
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.tokens import tokenize
from msft_trainer.runs.recipe import GROUP_COLUMN, Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.starting_model import load_starting_model
from msft_trainer.targets import SingleLabel, Target
from msft_trainer.trainer import MitigationTrainer

logger = logging.getLogger(__name__)

# Fewer distinct shapes let the CPU reuse its kernels, and suit tensor cores.
_PAD_MULTIPLE = 8


class RecipeTrainer(MitigationTrainer):
    _owns_batches = True


def build_trainer(
    recipe: Recipe, splits: Splits, args: TrainingArguments
) -> tuple[MitigationTrainer, dict[str, Dataset]]:
    target = splits.target
    if args.label_smoothing_factor and not isinstance(target, SingleLabel):
        raise UsageError(f"--label_smoothing_factor is for single labels, and this is {target.title}. Leave it out.")
    start = load_starting_model(
        recipe.model,
        target,
        args,
        columns=saved_columns(splits),
        starting_logits=target.starting_logits(splits.labels("train")),
        max_length=recipe.data.max_seq_length,
    )
    model, tokenizer, max_length = start.model, start.tokenizer, start.max_length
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
    )
    return trainer, encoded


def saved_columns(splits: Splits) -> dict[str, Any]:
    target, table = splits.target, splits.tables["train"]
    columns: dict[str, Any] = {"text": table.text_columns, "label": table.label_column or table.label_columns}
    if not isinstance(target, SingleLabel):
        columns |= {"problem_type": target.kind, "delimiter": table.label_delimiter}
    return columns | ({"classes": target.names} if target.names != target.output_names else {})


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


def _predictions(target: Target, logits: Any, _labels: Any) -> torch.Tensor:
    return target.from_logits(logits[0] if isinstance(logits, tuple) else logits)


def _figures(target: Target, evaluated: EvalPrediction) -> dict[str, float]:
    predictions = np.asarray(evaluated.predictions)
    scores = target.score(np.reshape(evaluated.label_ids, predictions.shape), predictions)
    return {name: value for name, value in scores.items() if not name.startswith(("majority_", "constant_"))}
