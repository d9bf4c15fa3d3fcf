"""Trains one model from a recipe, saves it and scores it."""

import gc
import logging
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import Trainer, TrainerCallback, TrainingArguments

from msft_trainer.data.output import write_json
from msft_trainer.errors import UsageError
from msft_trainer.methods import build_methods
from msft_trainer.methods.base import no_better_than_constant
from msft_trainer.models.classifier import Classifier
from msft_trainer.plan import Plan
from msft_trainer.runs.directory import (
    PREDICTIONS_FILE,
    RESULTS_FILE,
    UNSCORED_MARKER,
    checkpoint_to_resume,
)
from msft_trainer.runs.last_epochs import LastEpochs
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.training import Rows, Training, build_trainer, train_and_save
from msft_trainer.targets import Target
from msft_trainer.text.phrases import Phrases
from msft_trainer.training.checkpoint import RunState

logger = logging.getLogger(__name__)

PREFIXES = {"validation": "eval", "held_out": "held_out", "test": "test", "anti": "anti"}


def train(
    recipe: Recipe,
    splits: Splits | None = None,
    *,
    scored: Sequence[str] = tuple(PREFIXES),
    callbacks: Sequence[TrainerCallback] = (),
) -> dict[str, Any] | None:
    """Returns what it wrote to `all_results.json`; on all processes but the main one, nothing."""
    started = time.perf_counter()
    output_dir = recipe.output_dir
    recipe.method.configs()
    recipe.plan_config()
    resume = checkpoint_to_resume(output_dir, recipe.training.get("resume_from_checkpoint"))
    splits = splits or Splits.of(recipe, resume)
    if resume is None or RunState.load(Path(resume)).format_version > 1:  # Version 1 took its model as it was named.
        recipe = recipe.able_to_read(splits.tables["train"])
    recipe.method.check_target(splits.target)
    if "adapt" in (recipe.method.method or []) and "production" not in splits.tables:
        raise UsageError("adapt needs labelled rows from where the model is used. Give them as --production_file.")
    args = recipe.training_arguments()
    if args.eval_strategy != "no" and "validation" not in splits.tables:
        raise UsageError("--eval_strategy needs rows to evaluate on. Give a --validation_file.")

    rows = {name: Rows(table, splits.groups(name)) for name, table in splits.tables.items()}
    methods = recipe.method.configs()
    training = Training(
        recipe.model, splits.target, rows, methods, args, recipe.plan_config(), recipe.data.max_seq_length
    )
    trainer, encoded = build_trainer(training)
    test_sets: dict[str, Any] = {name: encoded[name] for name in ("test", "anti") if name in encoded}
    last_epochs = LastEpochs(trainer, test_sets, recipe.method.average_last_epochs or 0)
    for callback in (last_epochs, *callbacks):
        trainer.add_callback(callback)
    training_started = time.perf_counter()
    loss = train_and_save(trainer, resume)
    train_seconds = time.perf_counter() - training_started
    # Pushing saves the model again, which takes every process.
    push = partial(_push, trainer) if args.push_to_hub else lambda: None
    if not trainer.is_world_process_zero():
        push()
        return None

    plan = trainer.plan
    assert plan is not None
    results: dict[str, Any] = {
        **splits.target.stamp(),
        "method": "+".join(recipe.method.method or []),
        "alpha": recipe.method.stretch_alpha,
        "seed": args.seed,
        "world_size": args.world_size,
        "bf16": args.bf16,
        "train_samples": len(plan.labels),
        "train_loss": loss if math.isfinite(loss) else None,
        "train_seconds": train_seconds,
        "num_clusters": plan.num_clusters,
        "excess_share": float(plan.excess.mean()),
        "label_information": plan.label_information,
        **last_epochs.means(),
    }
    # Scoring the saved model, as `msft predict` does, needs the trained one's memory.
    if not args.push_to_hub:
        trainer.accelerator.free_memory()
    del trainer, last_epochs, callback
    gc.collect()
    groups = {name: _groups(recipe, splits, name, plan, encoded[name]) for name in scored if name in encoded}
    results |= _score(output_dir, splits, groups, args)
    results["total_seconds"] = time.perf_counter() - started
    if weakness := weak_result(recipe, splits.target, results):
        logger.warning("The model is %s", weakness)
    write_json(output_dir / RESULTS_FILE, results)
    (output_dir / UNSCORED_MARKER).unlink()
    push()
    return results


def weak_result(recipe: Recipe, target: Target, results: Mapping[str, Any]) -> str | None:
    """What to say of a model that ordinary rows show to have learnt next to nothing."""
    for prefix in ("test_", "held_out_", "eval_"):
        if scores := {key.removeprefix(prefix): value for key, value in results.items() if key.startswith(prefix)}:
            is_weak = target.is_no_better_than_constant(scores)
            return no_better_than_constant(build_methods(recipe.method.configs())) if is_weak else None
    return None


def _push(trainer: Trainer) -> None:
    trainer.accelerator.wait_for_everyone()
    try:
        trainer.push_to_hub()
    except OSError as error:
        raise UsageError(
            f"The model and its results are saved in {trainer.args.output_dir}, but the Hub refused them ({error}). "
            "Check --hub_model_id and that your token may write to it, then send the folder with `hf upload`."
        ) from error


def _groups(recipe: Recipe, splits: Splits, name: str, plan: Plan, encoded: Any) -> np.ndarray | None:
    """Returns the groups to score by: the user's, or else the plan's clusters."""
    if splits.group_column is not None or splits.shortcuts:
        values = splits.groups(name)
        return None if values is None else np.unique(values, return_inverse=True)[1]
    if recipe.method.every_phrase:
        phrases = Phrases(recipe.method.every_phrase)
        return np.array([any(map(phrases.found_in, row)) for row in zip(*splits.tables[name].texts, strict=True)], int)
    return plan.assign(encoded)


def _score(
    output_dir: Path, splits: Splits, groups: dict[str, np.ndarray | None], args: TrainingArguments
) -> dict[str, float]:
    if not groups:
        return {}
    classifier, target = Classifier(str(output_dir), bf16=args.bf16, use_cpu=args.use_cpu), splits.target
    figures: dict[str, float] = {}
    record = {}
    for name, split_groups in groups.items():
        labels, outputs = splits.labels(name), classifier.outputs(splits.tables[name].texts)
        predictions = target.from_outputs(outputs)
        scores = target.score(labels, predictions, split_groups, outputs)
        figures |= {f"{PREFIXES[name]}_{key}": value for key, value in scores.items()}
        record[name] = {
            "labels": labels.tolist(),
            "predictions": predictions.tolist(),
            "groups": None if split_groups is None else split_groups.tolist(),
        }
    if "test" in groups and "anti" in groups:
        figures["delta"] = target.sign * (figures[f"test_{target.row_figure}"] - figures[f"anti_{target.row_figure}"])
    write_json(output_dir / PREDICTIONS_FILE, {**target.stamp(), "splits": record}, indent=None)
    return figures
