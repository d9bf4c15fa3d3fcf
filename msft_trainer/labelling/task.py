"""What is being labelled, and how a label is spelt in a file and in the record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import pandas as pd

from msft_trainer.data.label_names import label_key
from msft_trainer.data.production import SOURCE, Label, LabelForm, labels_of, with_labels
from msft_trainer.data.table import Table
from msft_trainer.targets import Target

Texts = tuple[str, ...]
"""A row: its one text, or the two of a pair."""
_EXAMPLES = 50
_FEWEST_SHARED_EXAMPLES, _LEAST_AGREEMENT = 10, 0.8


def digest_of(*parts: str) -> str:
    """Returns a short name for exactly these strings. It starts with a letter, so a spreadsheet leaves it alone."""
    return "r" + blake2b("\0".join(parts).encode(), digest_size=6).hexdigest()


@dataclass
class Task:
    """The question that labels answer. One folder may hold the labels of several."""

    target: Target
    text_columns: list[str]
    form: LabelForm
    examples: dict[str, Label | None] = field(default_factory=dict)
    """The labels of a few training rows, by their digests. They tell apart two tasks whose columns are alike."""

    @classmethod
    def of(cls, train: Table, target: Target) -> Self:
        """Returns the task of these training rows."""
        digests = [digest_of(*row) for row in zip(*train.texts, strict=True)]
        labels = dict(zip(digests, labels_of(train), strict=True))
        examples = {digest: labels[digest] for digest in sorted(labels)[:_EXAMPLES]}
        form = LabelForm(train.label_columns, target.kind, target.names, train.label_delimiter)
        return cls(target, train.text_columns, form, examples)

    def description(self) -> dict[str, Any]:
        """Returns what the record keeps, by which `is_described_by` knows the task again."""
        labels = [] if self.target.is_continuous else self.target.names
        return {"label_columns": self.form.columns, "labels": labels, "examples": self.examples}

    def is_described_by(self, stored: dict[str, Any]) -> bool:
        """Returns whether a stored task is this one, perhaps with other training rows or a few more labels."""
        own = self.description()
        if not _overlap(own["label_columns"], stored["label_columns"]) or not _overlap(own["labels"], stored["labels"]):
            return False
        shared = self.examples.keys() & stored["examples"].keys()
        if len(shared) < _FEWEST_SHARED_EXAMPLES:
            return True
        agreeing = sum(is_same(self.examples[row], stored["examples"][row]) for row in shared)
        return agreeing >= _LEAST_AGREEMENT * len(shared)

    def table(self, rows: Sequence[Texts], labels: Sequence[Label | None] | None = None) -> Table:
        """Returns rows in the form of the training rows."""
        frame = pd.DataFrame(list(rows), columns=self.text_columns, dtype=object)
        table = Table(frame, self.text_columns, None, SOURCE)
        return with_labels(table, [None] * len(rows) if labels is None else labels, self.form)

    def cells(self, label: Label | None) -> list[Any]:
        """Returns a label as the training file would spell it, with one cell for each label column."""
        if not isinstance(label, list):
            return [label] * len(self.form.columns)
        if len(self.form.columns) > 1:
            return [int(name in label) for name in self.form.columns]
        if self.form.delimiter and label:
            return [self.form.delimiter.join(label)]
        return [label]

    def answers_of(self, outputs: np.ndarray) -> list[Label]:
        """Returns a model's answers as labels."""
        answers = self.target.spelt(self.target.from_outputs(outputs))
        return [list(answer) if isinstance(answer, list) else str(answer) for answer in answers]


def is_same(first: Label | None, second: Label | None) -> bool:
    """Returns whether two labels differ at most in their spelling."""
    return _keys(first) == _keys(second)


def _keys(label: Label | None) -> set[object]:
    names = label if isinstance(label, list) else [str(label)]
    return {label_key(name) for name in names}


def _overlap(first: list[str], second: list[str]) -> bool:
    """Returns whether most names of the shorter list are in the other."""
    if not first or not second:
        return first == second
    return 2 * len(_keys(first) & _keys(second)) > min(len(first), len(second))
