"""Makes a `Predictor` of whatever a user calls a model."""

from collections.abc import Sequence
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from msft_trainer.data.label_names import label_key
from msft_trainer.data.labels import every_label
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.predictor import Predictor
from msft_trainer.targets import MultiLabel, Regression, SingleLabel, Target
from msft_trainer.targets.choice import target_of

_PIPELINE_BATCH_SIZE = 32


def with_own_target(model: Any) -> Predictor | None:
    """For a model that knows its labels. None for one that takes them from the rows."""
    if isinstance(model, str | PathLike):
        from msft_trainer.models.classifier import Classifier  # Brings in torch, which a function does not need.

        return Classifier(str(model))
    if isinstance(getattr(model, "target", None), Target):
        return model
    if hasattr(model, "task") and hasattr(model, "tokenizer"):
        return _Pipeline(model)
    if hasattr(model, "state_dict") or not (callable(model) or hasattr(model, "predict")):
        raise UsageError(
            f"A {type(model).__name__} cannot be given texts. Pass a model's folder or Hub name, a transformers "
            "pipeline, a fitted scikit-learn pipeline, or a function from a list of texts to labels or probabilities."
        )
    return None


def with_target_of(table: Table, model: Any, problem_type: str | None) -> Predictor:
    """For a function or a scikit-learn pipeline."""
    expected = _expected(table, problem_type)
    if not (hasattr(model, "predict") and hasattr(model, "fit")):
        return Function(model if callable(model) else model.predict, expected)
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        return Function(model.predict, Regression(["value"]))
    classes = getattr(model, "classes_", None)
    if classes is None or not hasattr(model, "predict_proba"):
        return Function(model.predict, expected)
    if isinstance(classes, list):  # One classifier for each label, each with its own two columns.
        return Function(lambda texts: np.array(model.predict_proba(texts))[:, :, -1].T, expected)
    if (
        np.ndim(model.predict(table.texts[0][:1] if len(table.texts) == 1 else [next(zip(*table.texts, strict=True))]))
        > 1
    ):
        return Function(model.predict_proba, expected or MultiLabel(list(map(str, classes))))
    return Function(model.predict_proba, SingleLabel(list(map(str, classes))))


def _expected(table: Table, problem_type: str | None) -> Target | None:
    if not table.is_labelled.any():
        return Regression(["value"]) if problem_type == Regression.kind else None
    if len(set(map(label_key, labels := sorted(set(every_label(table)))))) == 1 and table.label_lists is None:
        return SingleLabel(labels[:1])
    target = target_of(table, Regression.kind if problem_type == Regression.kind else None)
    is_ordered = table.class_names or (table.label_lists and table.label_lists.names)
    if is_ordered or all(isinstance(label_key(name), Decimal) for name in target.names):
        return type(target)(table.class_names or target.names)
    return type(target)(sorted(target.names))


class _Pipeline:
    def __init__(self, pipeline: Any) -> None:
        from msft_trainer.models.loading import COLUMNS_KEY, configured_target
        from msft_trainer.models.tokens import choose_max_length

        if not type(pipeline.model).__name__.endswith("SequenceClassification") or "zero-shot" in pipeline.task:
            raise UsageError(f"This is a {pipeline.task} pipeline. Wrap it in a function from texts to labels.")
        self._pipeline, config = pipeline, pipeline.model.config
        self._max_length = choose_max_length(None, pipeline.tokenizer, pipeline.model)
        self._labels = [config.id2label[number] for number in range(config.num_labels)]
        self.target, self.columns = configured_target(config), getattr(config, COLUMNS_KEY, {})

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        pipeline, rows = self._pipeline, list(zip(*texts, strict=True))
        order = np.argsort([sum(map(len, row)) for row in rows])
        can_pad = (
            pipeline.tokenizer.pad_token is not None
            and getattr(pipeline.model.config, "pad_token_id", None) is not None
        )
        answers = pipeline(
            [dict(zip(("text", "text_pair"), rows[number], strict=False)) for number in order],
            top_k=None,
            function_to_apply="none",
            truncation=True,
            max_length=self._max_length,
            batch_size=_PIPELINE_BATCH_SIZE if can_pad else 1,
        )
        scores = [{each["label"]: each["score"] for each in answer} for answer in answers]
        logits = np.array([[row[label] for label in self._labels] for row in scores])
        if not np.isfinite(logits).all():
            raise UsageError(
                "The pipeline returned NaN or infinity. Load its model in fp32 or bf16, or train it again."
            )
        return self.target.outputs(logits[np.argsort(order)])


class OnEveryProcess:
    """Under `accelerate launch`: every process is asked for the same texts, and predicts its share of them."""

    def __init__(self, model: Predictor, rank: int, count: int) -> None:
        self.model, self._rank, self._count = model, rank, count
        self.target, self.columns = model.target, getattr(model, "columns", {})

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        from accelerate.utils import gather_object

        share = [side[self._rank :: self._count] for side in texts]
        outputs = np.empty((len(texts[0]), len(self.target.names)))
        for rank, part in enumerate(gather_object([self.model.outputs(share) if share[0] else outputs[:0]])):
            outputs[rank :: self._count] = part
        return outputs
