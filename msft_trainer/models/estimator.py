"""A fitted scikit-learn or SetFit model. Its `predict` gives the answers, and its probabilities only go beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function, as_inputs, as_list
from msft_trainer.models.predictor import Predictor, Replies, as_marks
from msft_trainer.targets import MultiLabel, Regression, SingleLabel, Target


def fitted_model(model: Any, table: Table, expected: Target | None) -> Predictor:
    columns = _input_columns(model, table)
    try:
        first = as_list(model.predict(_inputs([side[:1] for side in table.texts], columns)), 1)[0]
    except Exception as error:  # Each step of a pipeline has its own way to refuse its input.
        raise UsageError(
            f"This {type(model).__name__} cannot predict from texts alone ({str(error)[:200]}). Wrap it in a function "
            "that takes a list of texts, builds its input and returns its answers."
        ) from error
    classes = _classes(model)
    if np.size(first) > 1 and not isinstance(first, str):
        is_alike = isinstance(expected, MultiLabel) and len(expected.names) == len(first)
        numbered = MultiLabel(list(map(str, range(len(first)))))
        return _Estimator(model, expected if expected and is_alike else numbered, columns)
    if classes:
        return _Estimator(model, SingleLabel(classes), columns)
    return Function(
        lambda rows: model.predict(_inputs(list(zip(*rows, strict=True)) if len(table.texts) > 1 else [rows], columns)),
        Regression(["value"]) if hasattr(model, "__sklearn_tags__") and is_regressor(model) else expected,
    )


class _Estimator:
    def __init__(self, model: Any, target: Target, columns: list[str] | None) -> None:
        self._model, self.target, self._input_columns = model, target, columns
        self._classes = LabelSet(target.names)

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        return self.replies(texts).outputs

    def replies(self, texts: Sequence[Sequence[str]]) -> Replies:
        inputs, count = _inputs(texts, self._input_columns), len(texts[0])
        answers = np.array(as_list(self._model.predict(inputs), count))
        if self.target.is_exclusive:
            names, answers = np.unique(answers.ravel(), return_inverse=True)
            answers = np.array([self._classes.find(str(name)) for name in names])[answers]
        outputs = marks = as_marks(self.target, answers)
        if marks.shape != (count, len(self.target.names)) or not np.isin(marks, (0, 1)).all() or None in answers:
            raise UsageError("The model's answers are not among its classes. Wrap it in a function that gives labels.")
        if hasattr(self._model, "predict_proba"):
            chances = self._model.predict_proba(inputs)
            # With one classifier for each label, each has its own two columns.
            chances = np.array([each[:, -1] for each in chances]).T if isinstance(chances, list) else chances
            chances = np.array(as_list(chances, count), dtype=float)
            outputs = chances if chances.shape == marks.shape and np.isfinite(chances).all() else marks
        return Replies(outputs, marks, np.zeros(count, dtype=bool))


def _classes(model: Any) -> list[str]:
    """In the order of the columns of `predict_proba`. SetFit's head may know them only by number."""
    classes = list(getattr(getattr(model, "model_head", model), "classes_", []))
    names = getattr(model, "labels", None) if hasattr(model, "model_head") else None
    if names and all(isinstance(each, int | np.integer) and 0 <= each < len(names) for each in classes):
        classes = [names[number] for number in classes] if isinstance(names[0], str) else classes
        classes = classes or names
    return list(map(str, classes))


def _input_columns(model: Any, table: Table) -> list[str] | None:
    """For a model that was fitted on a DataFrame."""
    names = list(getattr(model, "feature_names_in_", []))
    if len(names) == len(table.text_columns) and not {*table.text_columns} <= {*names}:
        return names
    return table.text_columns if names else None


def _inputs(texts: Sequence[Sequence[str]], columns: list[str] | None) -> Any:
    return as_inputs(texts) if columns is None else pd.DataFrame(dict(zip(columns, map(list, texts), strict=True)))
