"""Reads rows for a model. Where its config leaves the meaning of its outputs open, flags or labels settle it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msft_trainer.data.label_names import label_key
from msft_trainer.data.labels import every_label
from msft_trainer.data.table import Table, TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.models.predictor import Predictor
from msft_trainer.targets import Binary, MultiLabel, Regression, SingleLabel

Reader = Callable[[TargetOptions, TargetOptions | None], Table]
"""Takes the user's options, and the columns that the model was trained on."""


def read_for(
    model: Predictor, options: TargetOptions, read: Reader, *, one_score: str = Binary.kind
) -> tuple[Predictor, Table]:
    """`one_score` is the problem type of a model with one output, if nothing else tells."""
    model = _settled(model, options, read, one_score)
    target, columns = model.target, getattr(model, "columns", {})
    if options.problem_type not in (None, target.kind):
        raise UsageError(f"The flags ask for {options.problem_type}, but the model is {target.title}. Leave them out.")
    label = columns.get("label", target.names if isinstance(target, MultiLabel) else [])
    saved = TargetOptions(columns.get("text"), label_column_names=[label] if isinstance(label, str) else label)
    delimiter = options.label_delimiter or columns.get("delimiter")
    return model, read(replace(options, problem_type=target.kind, label_delimiter=delimiter), saved)


def _settled(model: Any, options: TargetOptions, read: Reader, one_score: str) -> Predictor:
    config: Any = getattr(model, "config", None)
    if not hasattr(config, "problem_type"):
        return model
    from msft_trainer.models.loading import BORROWED_KEY, configured_target  # Brings in transformers.

    kind, is_borrowed = options.problem_type, getattr(config, BORROWED_KEY, False)
    if config.problem_type or getattr(model, "columns", None) or not (kind or is_borrowed or config.num_labels == 1):
        return model
    if kind is None:
        table = read(options, None)
        labels = set(map(label_key, every_label(table))) if table.is_labelled.any() else set()
        if config.num_labels == 1:
            kind = Binary.kind if len(labels) == 2 else Regression.kind if len(labels) > 2 else one_score
        elif labels:
            kind = SingleLabel.kind if table.label_lists is None else MultiLabel.kind
        else:
            raise UsageError(
                "The adapter does not say whether a text gets one label or several, and the rows have no labels that "
                f"would tell. Add --problem_type {SingleLabel.kind} or {MultiLabel.kind}."
            )
    settled = copy.copy(model)
    settled.target = configured_target(config, kind)
    settled.is_threshold_guessed = options.problem_type is None and kind == Binary.kind
    return settled
