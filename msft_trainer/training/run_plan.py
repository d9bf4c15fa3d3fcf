"""Gets the plan for a Trainer: made from its data, or restored from a checkpoint."""

import hashlib
import json
import logging
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import DataCollatorWithPadding, PreTrainedTokenizerBase, Trainer, default_data_collator

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method
from msft_trainer.methods.context import Source, label_keys, on_main_process
from msft_trainer.models.parts import embedding_table, frozen_backbone, gathered_word_embeddings
from msft_trainer.plan import Plan, PlanConfig, TokenRows, make_plan
from msft_trainer.plan.dataset_rows import group_names, read_column, read_rows
from msft_trainer.training.checkpoint import RunState
from msft_trainer.training.rewriter import Rewriter

logger = logging.getLogger(__name__)

_SPECIAL_TOKENS = ("pad", "bos", "eos", "cls", "sep")


@dataclass
class Planned:
    plan: Plan
    state: RunState
    rewriter: Rewriter | None


def plan_run(
    trainer: Trainer, model: Any, source: Source, methods: list[Method[Any]], config: PlanConfig, resume: Path | None
) -> Planned:
    _check_task(getattr(model, "config", None))
    _check_sharding(trainer, methods, config, is_resuming=resume is not None)
    once = partial(on_main_process, trainer, seed=config.seed)
    tokenizer = _tokenizer(trainer)
    rows, group_values, fingerprint = once(lambda: _read(trainer, source, config))
    state = RunState(_settings(methods, config), fingerprint)
    rewriter = next(
        (Rewriter.of(method, rows, tokenizer, trainer.args.seed) for method in methods if method.uses("text_edit")),
        None,
    )

    def restore(checkpoint: Path) -> tuple[Plan, RunState]:
        saved = RunState.load(checkpoint)
        saved.check_resumable_as(state, checkpoint)
        return Plan.load(checkpoint), saved

    def make(embeddings: Any) -> Plan:
        plan = make_plan(
            rows if rewriter is None else rewriter.rewrite_rows(rows),
            config,
            table=embedding_table(embeddings),
            label_names=_label_names(model, rows),
            tokenizer=tokenizer,
            special_ids=_special_ids(model, tokenizer),
            group_values=group_values,
            frozen_backbone=partial(frozen_backbone, model),
        )
        print(plan)
        if any(method.name in ("stretch", "drop") for method in methods):
            _warn_of_missing_labels(plan, config)
        return plan

    if resume is not None:
        plan, state = once(partial(restore, resume))
    else:
        plan = once(partial(make, gathered_word_embeddings(model)))
    plan._collate = source.collate
    return Planned(plan, state, rewriter)


def is_sharded(trainer: Trainer) -> bool:
    at_loading = getattr(trainer, "is_distributed_loading_by_transformers", False)  # Not in transformers 4.
    return trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled or at_loading


def _check_task(config: Any) -> None:
    problem = getattr(config, "problem_type", None)
    if problem == "regression" or getattr(config, "num_labels", None) == 1:
        raise UsageError(
            "The model is set up for regression, or for a single class. Methods need two classes or more: "
            "bin the targets, and load the model with that num_labels."
        )
    if problem == "multi_label_classification":
        raise UsageError(
            "Multi-label targets are not supported. Give each row one class, or train one model per label."
        )


def _check_sharding(trainer: Trainer, methods: list[Method[Any]], config: PlanConfig, *, is_resuming: bool) -> None:
    needy = [method.name for method in methods if method.needs_whole_model]
    if config.embedder == "encoder" and not is_resuming:
        needy.append("the encoder embedder")
    if needy and is_sharded(trainer):
        raise UsageError(f"As set, {needy[0]} needs the whole model on each process. Use DDP, not FSDP or DeepSpeed.")


def _read(trainer: Trainer, source: Source, config: PlanConfig) -> tuple[TokenRows, np.ndarray | None, str]:
    collator = trainer.data_collator
    only_pads = type(collator) is DataCollatorWithPadding or collator is default_data_collator
    rows = read_rows(
        source.dataset,
        None if only_pads else source.collate,
        label_keys=label_keys(trainer),
        progress=not trainer.args.disable_tqdm,
    )
    if config.groups is None:
        return rows, None, rows.fingerprint()
    is_column = isinstance(config.groups, str)
    values = read_column(trainer.train_dataset, str(config.groups)) if is_column else group_names(config.groups)
    return rows, values, hashlib.sha256(json.dumps([rows.fingerprint(), values.tolist()]).encode()).hexdigest()


def _settings(methods: list[Method[Any]], config: PlanConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {"method": [method.name for method in methods]}
    for prefix, options in [("plan", config), *((method.name, method.config) for method in methods)]:
        # The groups are part of the data's fingerprint.
        settings |= {f"{prefix}.{f.name}": getattr(options, f.name) for f in fields(options) if f.name != "groups"}
    return json.loads(json.dumps(settings, default=lambda number: number.item()))


def _tokenizer(trainer: Trainer) -> Any:
    holders = (trainer.processing_class, trainer.data_collator)
    candidates = (getattr(holder, "tokenizer", holder) for holder in holders)
    return next((candidate for candidate in candidates if isinstance(candidate, PreTrainedTokenizerBase)), None)


def _special_ids(model: Any, tokenizer: Any) -> list[int]:
    if tokenizer is not None:
        return tokenizer.all_special_ids
    ids = (getattr(getattr(model, "config", None), f"{name}_token_id", None) for name in _SPECIAL_TOKENS)
    return [token for token in ids if isinstance(token, int)]


def _label_names(model: Any, rows: TokenRows) -> list[str]:
    assert rows.labels is not None
    if names := getattr(getattr(model, "config", None), "id2label", None):
        return [str(names[number]).removeprefix("LABEL_") for number in sorted(names)]
    return [str(number) for number in range(rows.labels.max() + 1)]


def _warn_of_missing_labels(plan: Plan, config: PlanConfig) -> None:
    counts = plan.counts[:, plan.counts.any(axis=0)]
    lacking = counts[~counts.all(axis=1)].sum()
    if lacking and config.missing_label == "excess":
        logger.warning(
            "%.0f%% of the rows are in clusters that lack a label, which makes all of them excess. "
            "Set missing_label to 'ignore' to balance only the labels that a cluster has.",
            100 * lacking / counts.sum(),
        )
