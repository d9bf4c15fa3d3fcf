"""What a person is shown to label a sheet's rows. A model's answers are no part of it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from msft_trainer.data.production import LabelForm, labels_of
from msft_trainer.data.table import Table
from msft_trainer.labelling.pool import Pool
from msft_trainer.labelling.record import Record
from msft_trainer.labelling.task import Task, Texts

_EXAMPLES_OF_A_LABEL, _EXAMPLES_OF_VALUES = 3, 9
_ROWS_SEARCHED = 50_000


@dataclass
class Question:
    """One row of a sheet."""

    id: str
    texts: Texts
    other_cells: dict[str, str]
    is_answered: bool


@dataclass
class Questions:
    """The rows of a sheet, and the labels that they may have."""

    sheet: Path
    text_columns: list[str]
    form: LabelForm
    rows: list[Question]
    examples: dict[str, list[Texts]]
    """A few training rows for each label or, of a regression, for values from the lowest to the highest."""

    @classmethod
    def of(cls, sheet: Path, record: Record, pool: Pool, train: Table | None) -> Self:
        """Returns the questions of a sheet that the record knows."""
        other_cells = dict(zip(pool.rows, pool.other_cells, strict=True))
        rows = [
            Question(record.id_of(texts), texts, other_cells.get(texts, {}), record.is_answered(texts))
            for texts in record.sheets[sheet.name]
        ]
        examples = {} if train is None else _examples(train.sample(_ROWS_SEARCHED), record.task)
        return cls(sheet, record.task.text_columns, record.task.form, rows, examples)


def _examples(train: Table, task: Task) -> dict[str, list[Texts]]:
    rows = list(zip(*train.texts, strict=True))
    if task.target.is_continuous:
        values = task.target.encode(train)
        places = np.linspace(0, len(rows) - 1, _EXAMPLES_OF_VALUES).astype(int)
        return {f"{values[row]:g}": [rows[row]] for row in np.argsort(values, kind="stable")[places]}

    labels = labels_of(train)
    examples: dict[str, list[Texts]] = defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(rows)):
        label = labels[row]
        for name in label if isinstance(label, list) else [str(label)]:
            if len(examples[name]) < _EXAMPLES_OF_A_LABEL and rows[row] not in examples[name]:
                examples[name].append(rows[row])
    return dict(sorted(examples.items()))
