"""Trains one classifier on rows in memory. A recipe's run comes here, and so does each short run of a fix."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import DataCollatorWithPadding, EvalPrediction, Trainer, TrainingArguments

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.methods import AdaptConfig
from msft_trainer.models.hardware import keep_freed_memory
from msft_trainer.models.logits import logits_of
from msft_trainer.models.tokens import tokenize
from msft_trainer.plan import PlanConfig
from msft_trainer.runs.arguments import ModelArguments
from msft_trainer.runs.directory import UNSCORED_MARKER, saving_to
from msft_trainer.runs.starting_model import StartingModel, load_starting_model
from msft_trainer.targets import Binary, SingleLabel, Target
from msft_trainer.training import compat
from msft_trainer.training.mixin import MitigationMixin

logger = logging.getLogger(__name__)

GROUP_COLUMN = "msft_group"
_PAD_MULTIPLE = 8
"""Fewer distinct shapes let the CPU reuse its kernels, and suit tensor cores."""


@dataclass
class Rows:
    """Labelled rows to train on or to evaluate."""

    table: Table
    groups: np.ndarray | None = None
    soft_labels: np.ndarray | None = None
    """Each label's probability in each row. The loss takes these in place of the table's labels."""
    weights: np.ndarray | None = None
    """Of each row's loss."""


@dataclass
class Training:
    """All that decides a trained classifier."""

    start: ModelArguments
    target: Target
    rows: dict[str, Rows]
    """`train`, and perhaps `production` for `adapt`, `validation`, and others to encode for a callback."""
    methods: Sequence[Any]
    args: TrainingArguments
    plan: PlanConfig = field(default_factory=PlanConfig)
    max_length: int | None = None


class _TakesSoftLabels(Trainer):
    """Returns one loss for each row, against its soft label, where the rows have those or weights."""

    soft_labels: torch.Tensor | None = None
    weights: torch.Tensor
    target: Target
    _run: Any

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if self.soft_labels is None or not model.training:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        rows = self._run.batch_rows
        outputs = model(**{name: value for name, value in inputs.items() if name != "labels"})
        losses = self.target.losses(logits_of(outputs), self.soft_labels[rows], self.args.label_smoothing_factor)
        losses = losses * self.weights[rows]
        return (losses, outputs) if return_outputs else losses


class RowTrainer(MitigationMixin, _TakesSoftLabels):
    """The trainer of every classifier that this package loads itself."""

    _owns_batches = True


def train_model(training: Training) -> None:
    """Trains a classifier and saves it in the arguments' output folder."""
    trainer, _ = build_trainer(training)
    train_and_save(trainer)
    trainer.accelerator.free_memory()
    (Path(training.args.output_dir) / UNSCORED_MARKER).unlink()


def build_trainer(training: Training) -> tuple[RowTrainer, dict[str, Dataset]]:
    """Returns the trainer, and each set of rows as it tokenized them."""
    target, args, train = training.target, training.args, training.rows["train"]
    if args.label_smoothing_factor and not isinstance(target, SingleLabel):
        raise UsageError(f"--label_smoothing_factor is for single labels, and this is {target.title}. Leave it out.")
    start = load_starting_model(
        training.start,
        target,
        args,
        columns=saved_columns(target, train.table),
        starting_logits=target.starting_logits(target.encode(train.table)),
        max_length=training.max_length,
    )
    encoded = {name: _encode(name, training, start) for name in training.rows}
    methods = [
        replace(method, dataset=encoded.get("production")) if isinstance(method, AdaptConfig) else method
        for method in training.methods
    ]
    args.label_names = ["labels"]  # Qwen3.5 takes them without naming them, so the Trainer would drop the column.
    multiple = None if start.max_length % _PAD_MULTIPLE else _PAD_MULTIPLE
    trainer = RowTrainer(
        start.model,
        args,
        DataCollatorWithPadding(start.tokenizer, pad_to_multiple_of=multiple),
        encoded["train"],
        encoded.get("validation"),
        start.tokenizer,
        compute_metrics=partial(_figures, target),
        preprocess_logits_for_metrics=partial(_predictions, target),
        method=methods,
        plan=training.plan,
    )
    _set_soft_labels(trainer, training)
    return trainer, encoded


def train_and_save(trainer: Trainer, resume: str | None = None) -> float:
    """Runs a trainer of classifiers or reward models, saves the model, and returns the mean loss.

    It leaves a marker in the folder, which the caller removes once all else that belongs there is written.
    """
    folder = Path(trainer.args.output_dir)
    keep_freed_memory()
    with compat.around_checkpoints(trainer, partial(saving_to, folder)):
        loss = trainer.train(resume).training_loss
    with saving_to(folder):
        if trainer.args.should_save:
            (folder / UNSCORED_MARKER).touch()
        compat.save_without_pushing(trainer)
        trainer.save_state()
    trainer.accelerator.wait_for_everyone()
    return loss


def saved_columns(target: Target, table: Table) -> dict[str, Any]:
    """Returns how the rows were read, for the model's config, so that `msft predict` reads a file likewise."""
    columns: dict[str, Any] = {"text": table.text_columns, "label": table.label_column or table.label_columns}
    if not isinstance(target, SingleLabel):
        columns |= {"problem_type": target.kind, "delimiter": table.label_delimiter}
    if target.names != target.output_names:
        columns["classes"] = target.names
    return columns


def _encode(name: str, training: Training, start: StartingModel) -> Dataset:
    rows = training.rows[name]
    columns: dict[str, Any] = tokenize(start.tokenizer, rows.table.texts, start.max_length)
    cut = sum(len(tokens) == start.max_length for tokens in columns["input_ids"])
    if cut:
        message = "%d of %d %s texts reach max_seq_length (%d tokens) and end there."
        logger.info(message, cut, len(columns["input_ids"]), name, start.max_length)
    columns["labels"] = training.target.to_values(training.target.encode(rows.table))
    if rows.groups is not None:
        columns[GROUP_COLUMN] = rows.groups.tolist()
    if training.args.remove_unused_columns and name in ("train", "production"):  # Methods read these, not the model.
        columns |= {f"msft_text_{side}": texts for side, texts in enumerate(rows.table.texts)}
    if training.args.remove_unused_columns and name == "train":
        named = [method.column for method in training.methods if getattr(method, "column", None)]
        columns |= {column: rows.table.column(column).map(_as_json).tolist() for column in named}
    return Dataset.from_dict(columns)


def _set_soft_labels(trainer: RowTrainer, training: Training) -> None:
    """The trainer numbers the production rows after the training rows."""
    parts = [training.rows[name] for name in ("train", "production") if name in training.rows]
    if all(rows.soft_labels is None and rows.weights is None for rows in parts):
        return
    labels = np.concatenate([_soft_labels(rows, training.target) for rows in parts])
    weights = np.concatenate(
        [np.ones(len(rows.table.frame)) if rows.weights is None else rows.weights for rows in parts]
    )
    trainer.target = training.target
    trainer.soft_labels = torch.as_tensor(labels, dtype=torch.float32, device=training.args.device)
    trainer.weights = torch.as_tensor(weights, dtype=torch.float32, device=training.args.device)


def _soft_labels(rows: Rows, target: Target) -> np.ndarray:
    """Returns the rows' labels in the shape that the target's loss takes them."""
    if rows.soft_labels is not None:
        return rows.soft_labels[:, 1] if isinstance(target, Binary) else rows.soft_labels
    labels = target.encode(rows.table)
    return np.eye(len(target.names))[labels] if type(target) is SingleLabel else labels


def _as_json(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(np.asarray(cell).tolist())


def _predictions(target: Target, logits: Any, _labels: Any) -> torch.Tensor:
    return target.from_logits(logits[0] if isinstance(logits, tuple) else logits)


def _figures(target: Target, evaluated: EvalPrediction) -> dict[str, float]:
    predictions = np.asarray(evaluated.predictions)
    scores = target.score(np.reshape(evaluated.label_ids, predictions.shape), predictions)
    return {name: value for name, value in scores.items() if not name.startswith(("majority_", "constant_"))}
