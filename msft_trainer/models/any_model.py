"""Makes a `Predictor` of whatever a user calls a model."""

import copy
from collections.abc import Sequence
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np
from scipy.special import softmax

from msft_trainer.data.label_names import label_key
from msft_trainer.data.labels import every_label
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.estimator import fitted_model
from msft_trainer.models.function import Function, as_inputs
from msft_trainer.models.predictor import Predictor
from msft_trainer.targets import Binary, MultiLabel, Regression, SingleLabel, Target
from msft_trainer.targets.choice import target_of


def with_own_target(model: Any) -> Predictor | None:
    """For a model that knows its labels. None for one that takes them from the rows."""
    if isinstance(model, str | PathLike):
        from msft_trainer.models.classifier import Classifier  # Brings in torch, which a function does not need.

        return Classifier(str(model))
    if isinstance(getattr(model, "target", None), Target):
        return model
    if type(model).__name__ == "TextClassificationPipeline":
        from msft_trainer.models.pipeline import Pipeline

        return Pipeline(model)
    if _is_a(model, "Pipeline") and hasattr(model, "task"):
        if not _is_a(model, "TextClassificationPipeline", "ZeroShotClassificationPipeline"):
            raise UsageError(f"This is a {model.task} pipeline. Wrap it in a function from texts to labels.")
    elif _is_a(model, "CrossEncoder"):
        return _CrossEncoder(model) if model.config.num_labels > 1 else None
    elif not hasattr(model, "predict") and (hasattr(model, "state_dict") or not callable(model)):
        raise UsageError(
            f"A {type(model).__name__} cannot be given texts. Pass a model's folder or Hub name, a transformers "
            "pipeline, a fitted scikit-learn pipeline, or a function from a list of texts to labels or probabilities."
        )
    return None


def with_target_of(table: Table, model: Any, problem_type: str | None) -> Predictor:
    """For a function, a zero-shot pipeline, or anything with `predict`."""
    expected = _expected(table, problem_type)
    if _is_a(model, "Pipeline") and hasattr(model, "task"):
        from msft_trainer.models.pipeline import other_pipeline

        return other_pipeline(model, expected)
    if _is_a(model, "CrossEncoder"):
        _check_pairs(table.texts)
        return Function(lambda pairs: model.predict(pairs, show_progress_bar=False), expected)
    if hasattr(model, "predict") and (hasattr(model, "fit") or hasattr(model, "model_head")):
        return fitted_model(model, table, expected)
    return Function(model.predict if hasattr(model, "state_dict") or not callable(model) else model, expected)


def _is_a(model: Any, *class_names: str) -> bool:
    """By name, so that no library is imported that the user does not use."""
    return any(each.__name__ in class_names for each in type(model).__mro__)


def _expected(table: Table, problem_type: str | None) -> Target | None:
    if not table.is_labelled.any():
        said = (Regression(["value"]), Binary([]), SingleLabel([]), MultiLabel([]))
        return next((each for each in said if each.kind == problem_type), None)
    if len(set(map(label_key, labels := sorted(set(every_label(table)))))) == 1 and table.label_lists is None:
        return SingleLabel(labels[:1])
    target = target_of(table, Regression.kind if problem_type == Regression.kind else None)
    is_ordered = table.class_names or (table.label_lists and table.label_lists.names)
    if is_ordered or all(isinstance(label_key(name), Decimal) for name in target.names):
        return type(target)(table.class_names or target.names)
    return type(target)(sorted(target.names))


def _check_pairs(texts: Sequence[Sequence[str]]) -> None:
    if len(texts) != 2:
        raise UsageError("A CrossEncoder reads pairs of texts. Give pairs, or name two --text_column_names.")


class _CrossEncoder:
    """With several outputs, of which the highest is its answer."""

    def __init__(self, model: Any) -> None:
        self._model, config = model, model.config
        self.target: Target = SingleLabel([str(config.id2label[number]) for number in range(config.num_labels)])

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        _check_pairs(texts)
        scores = np.asarray(self._model.predict(as_inputs(texts), show_progress_bar=False))
        return scores if (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1) else softmax(scores, axis=1)


class OnEveryProcess:
    """Under `accelerate launch`: every process is asked for the same texts, and predicts its share of them."""

    def __init__(self, model: Predictor, rank: int, count: int) -> None:
        self.model, self._rank, self._count = model, rank, count
        self.target, self.columns, self.config = (
            model.target,
            getattr(model, "columns", {}),
            getattr(model, "config", None),
        )

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        from accelerate.utils import gather_object

        model = copy.copy(self.model)
        model.target = self.target  # The rows may have settled what its outputs mean.
        share = [side[self._rank :: self._count] for side in texts]
        outputs = np.empty((len(texts[0]), len(self.target.names)))
        for rank, part in enumerate(gather_object([model.outputs(share) if share[0] else outputs[:0]])):
            outputs[rank :: self._count] = part
        return outputs
