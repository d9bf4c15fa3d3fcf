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

Reader = Callable[[list[Any]], Replies]
"""Turns a function's answers into replies."""


class Function:
    """What it returns is read from its first answers. `target` gains a name whenever it gives a new label."""

    def __init__(self, function: Callable[[list[Any]], Any], expected: Target | None) -> None:
        """`expected` is the target of the rows' labels, with its names in the order of the function's columns."""
        self._function = function
        self._expected = expected
        self._read: Reader | None = None
        self._columns: dict[Any, int] = {}
        self.target: Target = SingleLabel([]) if expected is None else type(expected)(expected.names)
        self._row_labels = LabelSet(self.target.names)

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        return self.replies(texts).scores

    def replies(self, texts: Sequence[Sequence[str]]) -> Replies:
        returned = as_list(self._function(as_inputs(texts)), len(texts[0]))
        answers = [self._plain(answer) for answer in returned]
        failed = np.array([answer is None for answer in answers], dtype=bool)
        given = [answer for answer in answers if answer is not None]
        if self._read is None:
            if not given:
                raise UsageError(f"The model returned None or an empty text for all {len(answers)} texts. {_EXPECTED}")
            self._read = self._reader(given)
        read = self._read(given) if given else None  # This comes first, since it can add names to the target.
        outputs, marks = np.zeros((2, len(answers), len(self.target.names)))
        if read is not None:
            rows = np.flatnonzero(~failed)
            outputs[rows], marks[rows], failed[rows] = read
        return Replies(outputs, marks, failed)

    def _plain(self, answer: Any) -> Any:
        """Returns the answer as None, a label, a number, a list of either, or a dict from labels to scores."""
        if isinstance(answer, Mapping):
            return _scores_by_label(answer)
        if isinstance(answer, str) and not answer.strip():
            return None
        if not isinstance(answer, list | tuple):
            return answer

        items = list(answer)
        if items and all(isinstance(item, Mapping) for item in items):
            return {label: score for item in items for label, score in (_scores_by_label(item) or {}).items()}
        is_single = self._expected is not None and not isinstance(self._expected, MultiLabel)
        if len(items) == 1 and (is_single or not isinstance(items[0], str | list)):
            return self._plain(items[0])
        if is_single and not items:
            return None
        return items

    def _reader(self, answers: list[Any]) -> Reader:
        """Returns the way to read answers like these, and settles the target if the rows did not."""
        first = answers[0]
        if isinstance(self._expected, Regression):
            return self._values

        if isinstance(first, Mapping):
            dicts = [_as_dict(answer) for answer in answers]
            totals = [_numbers(list(scores.values()), 1).sum() for scores in dicts]
            is_single = all(len(scores) == 1 for scores in dicts) or np.allclose(totals, 1, atol=_ROUNDING)
            if self._expected is None:
                self.target = SingleLabel([]) if is_single else MultiLabel([])
            return self._checked(self._named_scores, answers)

        if isinstance(first, list):
            if not all(isinstance(item, str) for answer in answers for item in _as_labels(answer)):
                return self._columns_reader(_numbers(answers, 2))
            if self._expected is None:
                self.target = MultiLabel([])
            return self._checked(self._labels, answers)

        if isinstance(self._expected, MultiLabel):
            raise UsageError(f"The rows have several labels each, and the model returned {first!r:.80}. {_EXPECTED}")
        if any(isinstance(answer, float) for answer in answers) and (reader := self._score_reader(answers)):
            return reader
        return self._checked(self._labels, answers)

    def _checked(self, read: Reader, answers: list[Any]) -> Reader:
        """Returns the reader once tried. A model may have labels that the rows lack, but must know most of theirs."""
        read(answers)
        names = self._row_labels.names
        strangers = self.target.names[len(names) :]
        shared = {column for column in self._columns.values() if column < len(names)}
        if names and strangers and 2 * len(shared) <= len(names):
            raise UsageError(
                f"The model answers {some(strangers)}, but the rows' labels are {some(names)}. "
                "Have it return the rows' own labels."
            )
        return read

    def _score_reader(self, answers: list[Any]) -> Reader | None:
        """Returns the reader of one number a text, or None if the numbers are the rows' labels."""
        names = self._row_labels.names
        values = _numbers(answers, 1)
        keys = set(map(label_key, names))
        pair = next((pair for pair in _NO_AND_YES if keys <= set(map(label_key, pair))), None)
        if pair and _are_chances(values) and (names or isinstance(self._expected, Binary)):
            self.target = SingleLabel(names if len(names) == 2 else pair)
            return self._chances_of_yes
        if names and all(self._row_labels.find(str(value)) is not None for value in set(values.tolist())):
            return None
        is_scale = len(names) > 2 and all(isinstance(key, Decimal) for key in keys)
        if not names or is_scale:
            self.target = Regression(["value"])
            return self._values
        raise UsageError(
            f"The model returns one number a text, such as {values[0]:.3g}, which does not say when its answer is "
            f"{some(names[:1])} and when {some(names[1:2]) or 'another label'}. {_EXPECTED} To test the number itself, "
            "leave the label column out."
        )

    def _columns_reader(self, values: np.ndarray) -> Reader:
        """Returns the reader of rows of probabilities. Columns that the rows' labels do not name get numbers."""
        numbers = [str(column) for column in range(values.shape[1])]
        names = self.target.names
        if not names and self._expected is None:
            is_single = np.allclose(values.sum(axis=1), 1, atol=_ROUNDING)
            self.target = SingleLabel(numbers) if is_single else MultiLabel(numbers)
        elif len(names) < len(numbers) and (len(names) == 1 or set(names) <= set(numbers)):
            self.target = type(self.target)(numbers)
        return self._probabilities

    def _values(self, answers: list[Any]) -> Replies:
        values: list[Any] = []
        for answer in answers:
            if isinstance(answer, dict) and len(answer) == 1:
                values.extend(answer.values())
            else:
                values.append(answer)
        return Replies.of(self.target, _numbers(values, 1)[:, None])

    def _chances_of_yes(self, answers: list[Any]) -> Replies:
        return self._probabilities([[1 - chance, chance] for chance in _numbers(answers, 1)])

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
        """Returns the column of a label that the function gave, and adds one to the target if the label is new."""
        if label not in self._columns:
            self._columns[label] = self._find_or_add(label)
        return self._columns[label]

    def _find_or_add(self, label: Any) -> int:
        as_number = str(int(label)) if isinstance(label, bool) else str(label).removeprefix("LABEL_")
        for spelling in (str(label), as_number):
            column = self._row_labels.find(spelling)
            if column is not None:
                return column
        # "Spam" and "spam" are one answer, among labels that the rows lack too.
        key = ("new", label_key(str(label)))
        if key not in self._columns:
            self._columns[key] = len(self.target.names)
            self.target.names.append(str(label))
        return self._columns[key]


def as_inputs(texts: Sequence[Sequence[str]]) -> list[Any]:
    """Returns the texts as a function takes them: strings, or tuples if there are several columns."""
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
    """Returns one answer for each of `count` texts, from the list, array, tensor or table that a model returned."""
    if isinstance(returned, pd.DataFrame):
        is_named = returned.shape[1] > 1 and not isinstance(returned.columns, pd.RangeIndex)
        returned = returned.to_dict("records") if is_named else returned.to_numpy()
    if hasattr(returned, "toarray"):
        returned = returned.toarray()
    answers = without_arrays(returned)
    if count == 1 and isinstance(answers, Mapping):
        return [answers]
    if isinstance(answers, list | tuple) and len(answers) == count and not isinstance(returned, set):
        return list(answers)

    size = ""
    if getattr(returned, "shape", None):
        size = f" of shape {tuple(returned.shape)}"
    elif isinstance(answers, list):
        size = f" of length {len(answers)}"
    raise UsageError(f"For {count} texts the model returned a {type(returned).__name__}{size}. {_EXPECTED}")


def _scores_by_label(answer: Mapping[Any, Any]) -> Mapping[Any, Any] | None:
    """Reads the dicts of transformers' pipelines. Any other is taken to go from labels to scores already."""
    if "labels" in answer and "scores" in answer:
        return dict(zip(answer["labels"], answer["scores"], strict=True))
    if "label" in answer:
        return {answer["label"]: answer.get("score", 1.0)}
    return answer or None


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
    is_finite = np.isfinite(values).all(axis=tuple(range(1, ndim)))
    if bad := int((~is_finite).sum()):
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
