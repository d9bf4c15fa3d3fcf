"""Gets the plan for a Trainer: made from its data, or restored from a checkpoint."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import DataCollatorWithPadding, PreTrainedTokenizerBase, Trainer, default_data_collator

from msft_trainer.errors import UsageError
from msft_trainer.methods import build_methods, method_class
from msft_trainer.methods.base import Choice, Method, with_embedder_for
from msft_trainer.methods.context import Source, TrainingTexts, label_keys, on_main_process
from msft_trainer.models.parts import embedding_table, frozen_backbone, gathered_word_embeddings, text_config
from msft_trainer.plan import Plan, PlanConfig, TokenRows, make_plan
from msft_trainer.plan.dataset_rows import Joined, group_names, read_column, read_labelled_rows
from msft_trainer.plan.groups import GivenGroups
from msft_trainer.plan.plan import MIN_LABEL_INFORMATION
from msft_trainer.plan.texts import read_texts
from msft_trainer.shortcuts import Shortcut
from msft_trainer.targets import Preference, Target
from msft_trainer.training.checkpoint import RunState
from msft_trainer.training.compat import is_sharded
from msft_trainer.training.pairs import Responses, read_answers
from msft_trainer.training.rewriter import Rewriter
from msft_trainer.training.target import training_target

logger = logging.getLogger(__name__)

_SPECIAL_TOKENS = ("pad", "bos", "eos", "cls", "sep")


@dataclass
class Planned:
    methods: list[Method[Any]]
    plan: Plan
    state: RunState
    rewriter: Rewriter | None
    texts: Callable[[], TrainingTexts]


def plan_run(
    trainer: Trainer, model: Any, source: Source, methods: list[Method[Any]], config: PlanConfig, resume: Path | None
) -> Planned:
    _check_sharding(trainer, methods, config, is_resuming=resume is not None)
    once = partial(on_main_process, trainer, seed=config.seed)
    tokenizer = _tokenizer(trainer)
    rows, target, group_values, fingerprint = once(lambda: _read(trainer, model, source, config))
    for method in methods:
        method.check_target(target)

    @cache
    def texts() -> TrainingTexts:
        user = "+".join(method.name for method in methods)
        if isinstance(source.dataset, Responses):
            written, spans = read_answers(trainer.train_dataset, rows, tokenizer)
        else:
            written, spans = read_texts(trainer.train_dataset, rows, tokenizer, user), None
        return TrainingTexts(written, tokenizer, trainer.args.seed, once, None, Path(trainer.args.output_dir), spans)

    if resume and once(partial(_names_findings_by_their_words, resume, methods, config)):
        methods, config, fingerprint = once(partial(_as_version_1_saved_it, resume, rows))
    elif methods and methods[0].uses("choose"):
        assert rows.labels is not None
        choice = once(
            partial(_saved_choice, resume) if resume else partial(methods[0].choose, texts(), target, rows.labels)
        )
        methods = build_methods(choice.configs)
        if config.is_open and choice.groups:
            config = replace(choice.groups, missing_label=config.missing_label, seed=config.seed)
    for method in methods:
        if config.is_open and method.uses("default_groups") and (own := method.default_groups(texts())):
            config = replace(own, missing_label=config.missing_label, seed=config.seed)
    if config.embedder is None and resume is not None:  # A run goes on with the reading that it began with.
        config = replace(config, embedder=once(partial(RunState.load, resume)).settings.get("plan.embedder"))
    config = with_embedder_for(methods, config)
    state = RunState(_settings(methods, config) | _target_setting(target) | _optimizer_settings(trainer), fingerprint)
    editors = [method for method in methods if method.uses("text_edit")]
    edits = [method.text_edit(texts()) for method in editors if method.edits_before_planning]

    def restore(checkpoint: Path) -> tuple[Plan, RunState]:
        saved = RunState.load(checkpoint)
        saved.check_resumable_as(state, checkpoint)
        return Plan.load(checkpoint), saved

    def make(embeddings: Any) -> Plan:
        plan = make_plan(
            Rewriter.of(edits, texts(), rows).rewrite_rows(rows) if edits else rows,
            config,
            table=None if embeddings is None else embedding_table(embeddings),
            target=target,
            tokenizer=tokenizer,
            special_ids=_special_ids(model, tokenizer),
            padding_id=_padding_id(model, tokenizer),
            group_values=group_values,
            frozen_backbone=partial(frozen_backbone, model),
            texts=texts().table() if config.found else None,
        )
        print(plan)
        if any(method.uses_excess for method in methods):
            _warn_of_missing_labels(plan, config)
        # A rare word explains little of the label overall, and can still decide its own rows.
        are_named = (config.shortcuts and not config.found) or any(method.uses("default_groups") for method in methods)
        for method in () if are_named else methods:
            if method.needs_telling_groups and plan.label_information < MIN_LABEL_INFORMATION:
                logger.warning(
                    "The groups explain only %.1f%% of the label, so %s will do next to nothing. Run `msft audit` to "
                    "name the shortcut, or try a group column, more clusters or another embedder.",
                    100 * plan.label_information,
                    method.name,
                )
        return plan

    if resume is not None:
        plan, state = once(partial(restore, resume))
    else:
        plan = once(partial(make, gathered_word_embeddings(model)))
    plan._collate = source.collate
    if later := [method for method in editors if not method.edits_before_planning]:
        edited, earlier = texts().rows, Rewriter.of(edits, texts(), rows)
        edited = [earlier.edited(each, row, 0) for row, each in enumerate(edited)]
        edits = [*edits, *(method.text_edit(replace(texts(), rows=edited, plan=plan)) for method in later)]
    return Planned(methods, plan, state, Rewriter.of(edits, texts(), rows) if edits else None, texts)


def _saved_choice(checkpoint: Path) -> Choice:
    """An audit on another machine, with or without its encoder, might choose otherwise."""
    settings = RunState.load(checkpoint).settings

    def of(owner: str) -> dict[str, Any]:
        return {
            name.removeprefix(f"{owner}."): value for name, value in settings.items() if name.startswith(f"{owner}.")
        }

    return Choice(
        [method_class(name).config_class(**of(name)) for name in settings["method"]], PlanConfig(**of("plan"))
    )


def _names_findings_by_their_words(checkpoint: Path, methods: list[Method[Any]], config: PlanConfig) -> bool:
    """Version 1 saved a finding as phrases, clusters or a column of groups, and a run goes on with those."""
    given = [getattr(options, "shortcuts", None) for options in (config, *(method.config for method in methods))]
    has_findings = any(isinstance(each, Shortcut) for items in given if isinstance(items, list) for each in items)
    return has_findings and RunState.load(checkpoint).format_version == 1


def _as_version_1_saved_it(checkpoint: Path, rows: TokenRows) -> tuple[list[Method[Any]], PlanConfig, str]:
    choice, plan = _saved_choice(checkpoint), Plan.load(checkpoint)
    groups = np.array(plan.cluster_names)[plan.clusters] if isinstance(plan._grouping, GivenGroups) else None
    return build_methods(choice.configs), choice.groups or PlanConfig(), _fingerprint(rows, groups)


def _fingerprint(rows: TokenRows, groups: np.ndarray | None) -> str:
    if groups is None:
        return rows.fingerprint()
    return hashlib.sha256(json.dumps([rows.fingerprint(), groups.tolist()]).encode()).hexdigest()


def _check_sharding(trainer: Trainer, methods: list[Method[Any]], config: PlanConfig, *, is_resuming: bool) -> None:
    needy = [method.name for method in methods if method.needs_whole_model]
    if config.embedder == "encoder" and not is_resuming:
        needy.append("the encoder embedder")
    if needy and is_sharded(trainer):
        raise UsageError(f"As set, {needy[0]} needs the whole model on each process. Use DDP, not FSDP or DeepSpeed.")


def _read(
    trainer: Trainer, model: Any, source: Source, config: PlanConfig
) -> tuple[TokenRows, Target, np.ndarray | None, str]:
    collator = trainer.data_collator
    are_pairs = isinstance(source.dataset, Responses)
    only_pads = are_pairs or type(collator) is DataCollatorWithPadding or collator is default_data_collator
    rows, labels = read_labelled_rows(
        source.dataset,
        None if only_pads else source.collate,
        label_keys(trainer),
        progress=not trainer.args.disable_tqdm,
    )
    target = Preference() if are_pairs else training_target(trainer, model, labels, source)
    rows.labels = target.from_values(labels)
    values = None
    if isinstance(config.groups, str):
        values = read_column(trainer.train_dataset, config.groups)
    elif config.groups is not None:
        values = group_names([*config.groups, *[None] * _added_count(trainer.train_dataset)])
    if values is not None:
        values = values.repeat(target.rows_per_item)
    return rows, target, values, _fingerprint(rows, values)


def _added_count(dataset: Any) -> int:
    return len(dataset.parts[1]) if isinstance(dataset, Joined) else 0


def _settings(methods: list[Method[Any]], config: PlanConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {"method": [method.name for method in methods]}
    for prefix, options in [("plan", config), *((method.name, method.config) for method in methods)]:
        settings |= {f"{prefix}.{f.name}": getattr(options, f.name) for f in fields(options)}
    del settings["plan.groups"]  # They are part of the data's fingerprint.
    return json.loads(json.dumps(settings, default=_storable))


def _optimizer_settings(trainer: Trainer) -> dict[str, float]:
    """A resume takes these from the saved optimizer, so other values would be ignored in silence."""
    return {name: getattr(trainer.args, name) for name in ("learning_rate", "weight_decay", "adam_beta1", "adam_beta2")}


def _target_setting(target: Target) -> dict[str, str]:
    return {key: value for key, value in target.stamp().items() if key == "target"}


def _storable(value: Any) -> Any:
    """A function is known by its name, since its address changes from run to run."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Shortcut):
        return value.to_json()
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value) if isinstance(value, Path | Enum) else getattr(value, "__qualname__", type(value).__qualname__)


def _tokenizer(trainer: Trainer) -> Any:
    holders = (trainer.processing_class, trainer.data_collator)
    candidates = (getattr(holder, "tokenizer", holder) for holder in holders)
    return next((candidate for candidate in candidates if isinstance(candidate, PreTrainedTokenizerBase)), None)


def _special_ids(model: Any, tokenizer: Any) -> list[int]:
    if tokenizer is not None:
        return tokenizer.all_special_ids
    ids = (getattr(text_config(model), f"{name}_token_id", None) for name in _SPECIAL_TOKENS)
    return [token for token in ids if isinstance(token, int)]


def _padding_id(model: Any, tokenizer: Any) -> int | None:
    return getattr(tokenizer or text_config(model), "pad_token_id", None)


def _warn_of_missing_labels(plan: Plan, config: PlanConfig) -> None:
    counts = plan.counts[:, plan.counts.any(axis=0)]
    lacking = counts[~counts.all(axis=1)].sum()
    if lacking and config.missing_label == "excess":
        logger.warning(
            "%.0f%% of the rows are in clusters that lack a label, which makes all of them excess. "
            "Set missing_label to 'ignore' to balance only the labels that a cluster has.",
            100 * lacking / counts.sum(),
        )
