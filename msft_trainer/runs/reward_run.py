"""Trains one reward model from a recipe, with TRL's trainer, and scores it."""

import logging
import math
import time
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from datasets import Dataset
from transformers import TrainingArguments

from msft_trainer.data.output import write_json
from msft_trainer.data.preferences import (
    Preferences,
    preferences_in,
    read_preferences,
)
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import stratified_split
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.judge import Judge
from msft_trainer.models.reward import RewardModel, check_chat_template
from msft_trainer.runs.directory import RESULTS_FILE, UNSCORED_MARKER, checkpoint_to_resume
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.starting_model import load_starting_model
from msft_trainer.runs.training import train_and_save
from msft_trainer.shortcuts.answer_cues import length_sides
from msft_trainer.targets import Preference
from msft_trainer.training import compat
from msft_trainer.training.mixin import MitigationMixin

logger = logging.getLogger(__name__)

PREFIXES = {"validation": "eval", "test": "test", "anti": "anti"}
_FEWEST_PROMPTS = 10
_FILES = {
    "validation": "validation_file",
    "test": "test_file",
    "anti": "anti_test_file",
    "production": "production_file",
}


@dataclass
class PairSplits:
    """No prompt that is scored is among the training pairs."""

    pairs: dict[str, Preferences]

    @classmethod
    def of(cls, recipe: Recipe) -> Self | None:
        """None if the training file is a classifier's."""
        data = recipe.data
        if (train := preferences_in(data.train_file, data, "the training data")) is None:
            return None
        _check_setting(recipe)
        given = {name: rows for name, flag in _FILES.items() if (rows := getattr(data, flag)) is not None}
        others = {name: read_preferences(rows, data, f"the {name} data") for name, rows in given.items()}
        for name, pairs in others.items():
            if type(pairs.pairs[0][0].prompt) is not type(train.pairs[0][0].prompt):
                raise UsageError(
                    f"Of {train.source} and {pairs.source}, one holds messages and one strings. Use one form."
                )
            train = train if name == "production" else train.without_prompts_of(pairs)
        scored = {name: others[name].sample(data.max_predict_samples) for name in others.keys() & {"test", "anti"}}
        return cls({"train": train.sample(data.max_train_samples), **others, **scored})


def split_by_prompt(pairs: Preferences, seed: int) -> tuple[Preferences, Preferences]:
    """Returns the pairs kept and those held out. No prompt is on both sides."""
    count = pairs.prompt_ids.max() + 1
    if count < _FEWEST_PROMPTS:
        raise UsageError(f"{pairs.source} has {count} prompts, and holding some out takes {_FEWEST_PROMPTS}.")
    kept, held_out = stratified_split(np.zeros(len(pairs)), seed, ids=pairs.prompt_ids)
    return pairs.take(kept), pairs.take(held_out)


def train_reward_model(recipe: Recipe, splits: PairSplits) -> dict[str, Any] | None:
    """Returns what it wrote to `all_results.json`; on all processes but the main one, nothing."""
    output_dir, methods = recipe.output_dir, recipe.method.method or []
    recipe.method.check_target(Preference())
    if "adapt" in methods and "production" not in splits.pairs:
        raise UsageError("adapt needs labelled pairs from where the model is used. Give them as --production_file.")
    resume = checkpoint_to_resume(output_dir, recipe.training.get("resume_from_checkpoint"))
    trainer = _trainer(recipe.able_to_read(splits.pairs["train"].responses), splits)
    args, started = trainer.args, time.perf_counter()
    loss = train_and_save(trainer, resume)
    if not trainer.is_world_process_zero():
        return None
    results = {
        **Preference().stamp(),
        "method": "+".join(methods),
        "seed": args.seed,
        "train_samples": len(trainer.train_dataset),
        "train_loss": loss if math.isfinite(loss) else None,
        "train_seconds": time.perf_counter() - started,
    }
    del trainer
    scored = {prefix: splits.pairs[name] for name, prefix in PREFIXES.items() if name in splits.pairs}
    judge = Judge(RewardModel(str(output_dir), use_cpu=args.use_cpu)) if scored else None
    for prefix, pairs in scored.items():
        assert judge is not None
        read = judge.read_pairs(pairs)
        results |= {f"{prefix}_{key}": value for key, value in figures(read, pair_scores(judge, read)).items()}
    write_json(output_dir / RESULTS_FILE, results)
    (output_dir / UNSCORED_MARKER).unlink()
    return results


def pair_scores(judge: Judge, pairs: Preferences) -> np.ndarray:
    """1 for a pair that it gets right, and a half for a tie."""
    return (1 + judge.preferences(pairs.pairs)) / 2


def figures(pairs: Preferences, scores: np.ndarray) -> dict[str, float]:
    sides = length_sides(pairs.responses)
    groups = {"accuracy": np.ones(len(pairs), bool), "longer_accuracy": sides > 0, "shorter_accuracy": sides < 0}
    return {name: float(scores[rows].mean()) for name, rows in groups.items() if rows.any()}


def _check_setting(recipe: Recipe) -> None:
    if find_spec("trl") is None:
        raise UsageError('Training on preference pairs needs TRL. Add it with: pip install "msft-trainer[reward]"')
    given = {
        "group_column_name": recipe.data.group_column_name,
        "average_last_epochs": recipe.method.average_last_epochs,
        **{name: recipe.training.get(name) for name in ("label_smoothing_factor", "push_to_hub")},
    }
    if unread := [name for name, value in given.items() if value]:
        raise UsageError(f"--{unread[0]} does not work with preference pairs. Leave it out.")


def _trainer(recipe: Recipe, splits: PairSplits) -> Any:
    import trl

    class RewardTrainer(MitigationMixin, trl.RewardTrainer):
        pass

    name, stock, train = recipe.model.model_name_or_path, recipe.training_arguments(), splits.pairs["train"]
    if stock.eval_strategy != "no" and "validation" not in splits.pairs:
        raise UsageError("--eval_strategy needs pairs to evaluate on. Give a --validation_file.")
    start = load_starting_model(recipe.model, Preference(), stock, max_length=recipe.data.max_seq_length)
    model, tokenizer, max_length = start.model, start.tokenizer, start.max_length
    if not isinstance(train.pairs[0][0].prompt, str):
        check_chat_template(tokenizer, name)
    tokenizer.eos_token = tokenizer.eos_token or tokenizer.sep_token  # TRL ends each text with one, and BERT has none.
    # TRL has defaults of its own for these, and the flags must mean what they do for a classifier.
    alike = (
        "output_dir",
        "use_cpu",
        "bf16",
        "learning_rate",
        "per_device_train_batch_size",
        "per_device_eval_batch_size",
        "logging_steps",
        "dataloader_pin_memory",
    )
    checkpointing = {each.name: False for each in fields(TrainingArguments) if each.name == "activation_checkpointing"}
    settings: dict[str, Any] = (
        (checkpointing or {"gradient_checkpointing": False})
        | recipe.training
        | {key: getattr(stock, key) for key in alike}
    )
    args = trl.RewardConfig(**settings, max_length=max_length, pad_to_multiple_of=None if max_length % 8 else 8)
    compat.use_one_gpu(args)

    datasets = {split: _dataset(pairs) for split, pairs in splits.pairs.items() if split not in ("test", "anti")}
    methods = [
        replace(each, dataset=datasets.get("production")) if isinstance(each, AdaptConfig) else each
        for each in recipe.method.configs()
    ]
    trainer = RewardTrainer(
        model,
        args,
        train_dataset=datasets["train"],
        eval_dataset=datasets.get("validation"),
        processing_class=tokenizer,
        method=methods,
        plan=replace(recipe.plan_config(), groups=None),
    )
    if not (kept := len(trainer.train_dataset)):
        raise UsageError(
            f"Every pair has an answer of over {max_length} tokens with its prompt. Raise --max_seq_length."
        )
    if kept < len(train):
        message = "Left out %d of %d training pairs, which are longer than --max_seq_length (%d tokens)."
        logger.warning(message, len(train) - kept, len(train), max_length)
    return trainer


def _dataset(pairs: Preferences) -> Dataset:
    return Dataset.from_list(pairs.training_records(), on_mixed_types="use_json")
