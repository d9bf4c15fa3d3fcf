"""A user's function from texts to labels, probabilities or values, as a `Predictor`."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.labels import LabelSet
from msft_trainer.errors import UsageError
from msft_trainer.models.predictor import Replies
from msft_trainer.targets import Binary, MultiLabel, Regression, SingleLabel, Target

_EXPECTED = "Return one label for each text, or a dict from each label to its probability."
_ROUNDING = 0.02
_NO_AND_YES = (("0", "1"), ("false", "true"))


class Function:
    """What it returns is read from its first answers. `target` gains a name whenever it gives a new label."""

    def __init__(self, function: Callable[[list[Any]], Any], expected: Target | None) -> None:
        """`expected` is the target of the rows' labels, with its names in the order of the function's columns."""
        self._function, self._expected = function, expected
        self._read: Callable[[list[Any]], Replies] | None = None
        self._columns: dict[Any, int] = {}
        self.target: Target = SingleLabel([]) if expected is None else type(expected)(expected.names)
        self._row_labels = LabelSet(self.target.names)

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        return self.replies(texts).scores

    def replies(self, texts: Sequence[Sequence[str]]) -> Replies:
        answers = list(map(self._plain, as_list(self._function(as_inputs(texts)), len(texts[0]))))
        rows = [row for row, answer in enumerate(answers) if answer is not None]
        if self._read is None:
            if not rows:
                raise UsageError(f"The model returned None or an empty text for all {len(answers)} texts. {_EXPECTED}")
            self._read = self._reader([answers[row] for row in rows])
        read = self._read([answers[row] for row in rows]) if rows else None
        outputs, marks = np.zeros((2, len(answers), len(self.target.names)))
        failed = np.ones(len(answers), dtype=bool)
        if read is not None:
            outputs[rows], marks[rows], failed[rows] = read
        return Replies(outputs, marks, failed)

    def _plain(self, answer: Any) -> Any:
        """None, a label, a number, a list of either, or a dict from labels to scores."""
        if isinstance(answer, Mapping):
            if "labels" in answer and "scores" in answer:
                return dict(zip(answer["labels"], answer["scores"], strict=True))
            return {answer["label"]: answer.get("score", 1.0)} if "label" in answer else answer or None
        if not isinstance(answer, list | tuple | set):
            return None if isinstance(answer, str) and not answer.strip() else answer
        items = list(answer)
        if items and all(isinstance(item, Mapping) for item in items):
            return {label: score for item in items for label, score in (self._plain(item) or {}).items()}
        is_single = self._expected is not None and not isinstance(self._expected, MultiLabel)
        if len(items) == 1 and (is_single or not isinstance(items[0], str | list)):
            return self._plain(items[0])
        return None if is_single and not items else items

    def _reader(self, answers: list[Any]) -> Callable[[list[Any]], Replies]:
        first, expected = answers[0], self._expected
        if isinstance(expected, Regression):
            return self._values
        if isinstance(first, Mapping):
            totals = _numbers([sum(_numbers(list(each.values()), 1)) for each in map(_as_dict, answers)], 1)
            is_single = all(len(each) == 1 for each in answers) or np.allclose(totals, 1, atol=_ROUNDING)
            self.target = self.target if expected else (SingleLabel if is_single else MultiLabel)([])
            return self._checked(self._named_scores, answers)
        if isinstance(first, list):
            if not all(isinstance(item, str) for answer in answers for item in _as_labels(answer)):
                return self._columns_reader(_numbers(answers, 2))
            self.target = self.target if expected else MultiLabel([])
        elif isinstance(expected, MultiLabel):
            raise UsageError(f"The rows have several labels each, and the model returned {first!r:.80}. {_EXPECTED}")
        elif any(isinstance(answer, float) for answer in answers) and (reader := self._score_reader(answers)):
            return reader
        return self._checked(self._labels, answers)

    def _checked(self, read: Callable[[list[Any]], Replies], answers: list[Any]) -> Callable[[list[Any]], Replies]:
        """A model may have a label that the rows lack, but it must know most of theirs."""
        read(answers)
        names = self._row_labels.names
        shared = {column for column in self._columns.values() if column < len(names)}
        if names and len(self.target.names) > len(names) and 2 * len(shared) <= len(names):
            raise UsageError(
                f"The model answers {some(self.target.names[len(names) :])}, but the rows' labels are {some(names)}. "
                "Have it return the rows' own labels."
            )
        return read

    def _score_reader(self, answers: list[Any]) -> Callable[[list[Any]], Replies] | None:
        """For one number a text. None if the numbers are the rows' labels."""
        names, values = self._row_labels.names, _numbers(answers, 1)
        keys = set(map(label_key, names))
        pair = next((pair for pair in _NO_AND_YES if keys <= set(map(label_key, pair))), None)
        if pair and _are_chances(values) and (names or isinstance(self._expected, Binary)):
            self.target = SingleLabel(names if len(names) == 2 else pair)
            return lambda chances: self._probabilities([[1 - each, each] for each in _numbers(chances, 1)])
        if names and all(self._row_labels.find(str(value)) is not None for value in set(values.tolist())):
            return None
        if not names or (len(names) > 2 and all(isinstance(key, Decimal) for key in keys)):
            self.target = Regression(["value"])
            return self._values
        raise UsageError(
            f"The model returns one number a text, such as {values[0]:.3g}, which does not say when its answer is "
            f"{some(names[:1])} and when {some(names[1:2]) or 'another label'}. {_EXPECTED} To test the number itself, "
            "leave the label column out."
        )

    def _columns_reader(self, values: np.ndarray) -> Callable[[list[Any]], Replies]:
        numbers, names = list(map(str, range(values.shape[1]))), self.target.names
        if not names:
            is_single = np.allclose(values.sum(axis=1), 1, atol=_ROUNDING)
            kind = type(self._expected) if self._expected else SingleLabel if is_single else MultiLabel
            self.target = kind(numbers)
        elif len(names) < len(numbers) and (len(names) == 1 or {*names} <= {*numbers}):
            self.target = type(self.target)(numbers)
        return self._probabilities

    def _values(self, answers: list[Any]) -> Replies:
        scores = [next(iter(each.values())) if isinstance(each, dict) and len(each) == 1 else each for each in answers]
        return Replies.of(self.target, _numbers(scores, 1)[:, None])

    def _probabilities(self, answers: list[Any]) -> Replies:
        values, names = _numbers(answers, 2), self.target.names
        if values.shape[1] != len(names):
            raise UsageError(
                f"The model returned an array of shape {values.shape}, but there are {len(names)} labels: "
                f"{some(names)}. Return one column for each, in that order, or a dict from each label to its "
                "probability."
            )
        if self.target.is_exclusive and not np.allclose(values.sum(axis=1), 1, atol=_ROUNDING):
            raise _not_probabilities(values[0].round(3).tolist())
        return self._scored(values)

    def _named_scores(self, answers: list[Any]) -> Replies:
        return self._scored(self._table(list(map(_as_dict, answers))))

    def _scored(self, values: np.ndarray) -> Replies:
        if not _are_chances(values) or (self.target.is_exclusive and values.sum(axis=1).max() > 1 + _ROUNDING):
            raise _not_probabilities(values[np.abs(values).sum(axis=1).argmax()].round(3).tolist())
        # Equal scores for every label are what a wrapper returns when its call has failed.
        is_blank = (np.ptp(values, axis=1) == 0) & (self.target.is_exclusive and values.shape[1] > 1)
        return Replies.of(self.target, np.where(is_blank[:, None], np.nan, values))

    def _labels(self, answers: list[Any]) -> Replies:
        listed = list(map(_as_labels, answers))
        if self.target.is_exclusive and (several := [each for each in listed if len(each) != 1]):
            raise UsageError(
                f"The model returned {several[0]!r:.80} for a text, but the rows have one label each. Return one "
                "label, or add --problem_type multi_label_classification."
            )
        marks = self._table([{_label(label): 1 for label in each} for each in listed])
        return Replies(marks, marks, np.zeros(len(marks), dtype=bool))

    def _table(self, answers: list[Mapping[Any, Any]]) -> np.ndarray:
        rows = [row for row, answer in enumerate(answers) for _ in answer]
        columns = [self._column(label) for answer in answers for label in answer]
        table = np.zeros((len(answers), len(self.target.names)))
        table[rows, columns] = _numbers([score for answer in answers for score in answer.values()], 1)
        return table

    def _column(self, label: Any) -> int:
        if label not in self._columns:
            spellings = [str(label), str(int(label)) if isinstance(label, bool) else str(label).removeprefix("LABEL_")]
            found = next((column for column in map(self._row_labels.find, spellings) if column is not None), None)
            # "Spam" and "spam" are one answer, among labels that the rows lack too.
            key = ("new", label_key(str(label)))
            if found is None and key not in self._columns:
                self._columns[key] = len(self.target.names)
                self.target.names.append(str(label))
            self._columns[label] = self._columns[key] if found is None else found
        return self._columns[label]


def as_inputs(texts: Sequence[Sequence[str]]) -> list[Any]:
    return list(texts[0]) if len(texts) == 1 else list(zip(*texts, strict=True))


def without_arrays(value: Any) -> Any:
    """Returns the value with each tensor or array in it as Python numbers, whatever its device, dtype and gradient."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {without_arrays(key): without_arrays(item) for key, item in value.items()}
    if isinstance(value, list | set):
        return [without_arrays(item) for item in value]
    if isinstance(value, tuple):
        return tuple(without_arrays(item) for item in value)
    return value


def as_list(returned: Any, count: int) -> list[Any]:
    if isinstance(returned, pd.DataFrame):
        is_named = returned.shape[1] > 1 and not isinstance(returned.columns, pd.RangeIndex)
        returned = returned.to_dict("records") if is_named else returned.to_numpy()
    returned = returned.toarray() if hasattr(returned, "toarray") else returned
    answers = without_arrays(returned)
    answers = [answers] if count == 1 and isinstance(answers, Mapping) else answers
    if not isinstance(answers, list | tuple) or len(answers) != count:
        shape = getattr(returned, "shape", None)
        size = (
            f" of shape {tuple(shape)}" if shape else f" of length {len(answers)}" if isinstance(answers, list) else ""
        )
        raise UsageError(f"For {count} texts the model returned a {type(returned).__name__}{size}. {_EXPECTED}")
    return list(answers)


def _as_labels(answer: Any) -> list[Any]:
    return answer if isinstance(answer, list) else [answer]


def _as_dict(answer: Any) -> Mapping[Any, Any]:
    if not isinstance(answer, Mapping):
        raise UsageError(f"The model returned a dict for some texts, and {answer!r:.80} for another. {_EXPECTED}")
    return answer


def _label(label: Any) -> Any:
    if not isinstance(label, str | int | float) or label != label:
        what = "NaN" if isinstance(label, float) else repr(label)[:80]
        raise UsageError(f"The model returned {what} for a text. {_EXPECTED} Return None where it has no answer.")
    return label


def _numbers(answers: list[Any], ndim: int) -> np.ndarray:
    try:
        values = np.array(answers, dtype=float)
    except (TypeError, ValueError):
        values = np.array(0.0)
    if values.ndim != ndim:
        raise UsageError(f"The model's answers, such as {answers[0]!r:.80}, have the wrong shape. {_EXPECTED}")
    if bad := int((~np.isfinite(values)).any(axis=tuple(range(1, ndim))).sum()):
        raise UsageError(
            f"The model returned NaN or infinity for {bad} of {len(values)} texts. Mend it, or return None for those."
        )
    return values


def _are_chances(values: np.ndarray) -> bool:
    return bool(((values > -_ROUNDING) & (values < 1 + _ROUNDING)).all())


def _not_probabilities(row: list[float]) -> UsageError:
    return UsageError(
        f"The model returned rows such as {row!r:.80}, which are not probabilities. "
        "Apply a softmax to logits, or a sigmoid if a text can have several labels."
    )
