from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from msft_trainer.data.table import TargetOptions
from msft_trainer.errors import UsageError
from msft_trainer.targets import MultiLabel, Target


class Predictor(Protocol):
    """A model to be tested: texts in, and probabilities or values out."""

    target: Target

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """One row per example, and one column per name of the target. `texts` holds one list per text column."""
        ...


class Remembering:
    """Asks its model for each distinct text once."""

    def __init__(self, model: Predictor) -> None:
        self._model, self._known = model, dict[tuple[str, ...], np.ndarray]()
        self.target = model.target

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        rows = list(zip(*texts, strict=True))
        if new := [row for row in dict.fromkeys(rows) if row not in self._known]:
            self._known.update(zip(new, self._model.outputs(list(zip(*new, strict=True))), strict=True))
        return np.array([self._known[row] for row in rows])


def options_for(model: Predictor, options: TargetOptions) -> tuple[TargetOptions, TargetOptions]:
    """How to read rows for this model, and the columns that it was trained on."""
    target, columns = model.target, getattr(model, "columns", {})
    if options.problem_type not in (None, target.kind):
        raise UsageError(f"The flags ask for {options.problem_type}, but the model is {target.title}. Leave them out.")
    label = columns.get("label", target.names if isinstance(target, MultiLabel) else [])
    saved = TargetOptions(columns.get("text"), label_column_names=[label] if isinstance(label, str) else label)
    delimiter = options.label_delimiter or columns.get("delimiter")
    return replace(options, problem_type=target.kind, label_delimiter=delimiter), saved
