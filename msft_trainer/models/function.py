"""A user's function from texts to labels, probabilities or values, as a `Predictor`."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.labels import LabelSet
from msft_trainer.errors import UsageError
from msft_trainer.targets import MultiLabel, Regression, SingleLabel, Target

_EXPECTED = "Return one label for each text, or an array with a row of probabilities for each."
_ROUNDING = 0.02


class Function:
    """What it returns is read from its first answers. `target` gains a name whenever it gives a new label."""

    def __init__(self, function: Callable[[list[Any]], Any], expected: Target | None) -> None:
        """`expected` is the target of the rows' labels, with its names in the order of the function's columns."""
        self._function, self._expected = function, expected
        self._read: Callable[[Any], np.ndarray] | None = None
        self.target: Target = expected or SingleLabel([])

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        returned = self._function(list(texts[0]) if len(texts) == 1 else list(zip(*texts, strict=True)))
        answers = _as_list(returned, len(texts[0]))
        self._read = self._read or self._reader(answers)
        return self._read(answers)

    def _reader(self, answers: list[Any]) -> Callable[[Any], np.ndarray]:
        names = self._expected.names if self._expected else []
        if all(isinstance(answer, list | tuple | set) for answer in answers):
            if all(isinstance(item, str) for answer in answers for item in answer):
                self.target = MultiLabel(names)
                return self._label_lists
            return self._columns_reader(_numbers(answers, ndim=2))
        are_fractions = all(isinstance(answer, float) for answer in answers)
        are_labels = all(LabelSet(names).find(str(answer)) is not None for answer in set(map(str, answers)))
        if isinstance(self._expected, Regression) or (
            are_fractions and not are_labels and (names or np.mod(answers, 1).any())
        ):
            values = _numbers(answers, ndim=1)
            if not isinstance(self._expected, Regression) and len(names) <= 2 and _are_chances(values):
                self.target = SingleLabel(names if len(names) == 2 else "01")
                return lambda chances: self._probabilities([[1 - each, each] for each in _numbers(chances, ndim=1)])
            if all(isinstance(label_key(name), Decimal) for name in names) or isinstance(self._expected, Regression):
                self.target = Regression(["value"])
                return lambda values: _numbers(values, ndim=1)[:, None]
        if isinstance(self._expected, MultiLabel):
            raise UsageError(
                f"The rows have several labels each, and the model returned {answers[0]!r:.80}. {_EXPECTED}"
            )
        self.target = SingleLabel(names)
        given = self._labels(answers).max(axis=0)
        if len(self.target.names) > len(names) and not given[: len(names)].all():
            raise UsageError(
                f"The model answers {some(self.target.names[len(names) :])}, but the rows' labels are {some(names)}. "
                "Have it return the rows' own labels."
            )
        return self._labels

    def _columns_reader(self, values: np.ndarray) -> Callable[[Any], np.ndarray]:
        expected, width = self._expected, values.shape[1]
        if width == 1:
            read = self._reader(values[:, 0].tolist())
            return lambda column: read(_numbers(column, ndim=2)[:, 0].tolist())
        if expected is not None and len(expected.names) > 1:
            self.target = expected
        else:
            is_single = np.allclose(values.sum(axis=1), 1, atol=_ROUNDING)
            self.target = (SingleLabel if is_single else MultiLabel)(list(map(str, range(width))))
        return self._probabilities

    def _probabilities(self, answers: list[Any]) -> np.ndarray:
        values, names = _numbers(answers, ndim=2), self.target.names
        if values.shape[1] != len(names):
            raise UsageError(
                f"The model returned an array of shape {values.shape}, but there are {len(names)} labels: "
                f"{some(names)}. Return one column for each, in that order, or return the labels themselves."
            )
        sums_to_one = isinstance(self.target, MultiLabel) or np.allclose(values.sum(axis=1), 1, atol=_ROUNDING)
        if not (_are_chances(values) and sums_to_one):
            raise UsageError(
                f"The model returned rows such as {values[0].round(3).tolist()}, which are not probabilities. "
                "Apply a softmax to logits, or a sigmoid if a text can have several labels."
            )
        return values

    def _labels(self, answers: list[Any]) -> np.ndarray:
        return self._label_lists([[answer] for answer in answers])

    def _label_lists(self, answers: list[Any]) -> np.ndarray:
        columns: dict[Any, int] = {}
        for label in (label for answer in answers for label in answer):
            if not isinstance(label, str | int | float) or label != label:
                what = "NaN" if isinstance(label, float) else repr(label)[:80]
                raise UsageError(f"The model returned {what} for a text. {_EXPECTED}")
            if label not in columns:
                known = LabelSet(self.target.names)
                spellings = [str(label), str(int(label))] if isinstance(label, bool) else [str(label)]
                found = next((column for column in map(known.find, spellings) if column is not None), None)
                columns[label] = len(known) if found is None else found
                self.target.names += [str(label)] if found is None else []
        marks = np.zeros((len(answers), len(self.target.names)))
        for row, answer in enumerate(answers):
            marks[row, [columns[label] for label in answer]] = 1
        return marks


def _as_list(returned: Any, count: int) -> list[Any]:
    returned = returned.to_numpy() if hasattr(returned, "to_numpy") else returned
    answers = returned.tolist() if hasattr(returned, "tolist") else returned
    if not isinstance(answers, list | tuple) or len(answers) != count:
        shape = getattr(returned, "shape", None)
        size = (
            f" of shape {tuple(shape)}" if shape else f" of length {len(answers)}" if isinstance(answers, list) else ""
        )
        raise UsageError(f"For {count} texts the model returned a {type(returned).__name__}{size}. {_EXPECTED}")
    return [answer.tolist() if hasattr(answer, "tolist") else answer for answer in answers]


def _numbers(answers: list[Any], ndim: int) -> np.ndarray:
    try:
        values = np.array(answers, dtype=float)
    except (TypeError, ValueError):
        values = np.array(0.0)
    if values.ndim != ndim:
        raise UsageError(f"The model's answers, such as {answers[0]!r:.80}, have the wrong shape. {_EXPECTED}")
    if bad := int((~np.isfinite(values)).reshape(len(values), -1).any(axis=1).sum()):
        raise UsageError(f"The model returned NaN or infinity for {bad} of {len(values)} texts. Mend it, or its input.")
    return values


def _are_chances(values: np.ndarray) -> bool:
    return bool(((values > -_ROUNDING) & (values < 1 + _ROUNDING)).all())
