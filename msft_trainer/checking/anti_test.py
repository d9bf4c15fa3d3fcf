"""Labelled rows with a cue set against its usual label. They fill the pairs of cue and label that data never holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from msft_trainer.checking.results import AntiTest, EditResult
from msft_trainer.checking.sample import Sample
from msft_trainer.data.labels import LabelSet
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.shortcuts.base import Row, Shortcut
from msft_trainer.targets import Target
from msft_trainer.tasks import CheckedModel
from msft_trainer.tasks.rows import reversed_rows

_MOST_ROWS = 500
_FIGURES = ("accuracy", "macro_f1", "majority_accuracy", "mae", "constant_mae")


def stored_leaning(shortcut: Shortcut, target: Target) -> np.ndarray | None:
    """Returns the cue's leaning as an audit found it, if that audit had these labels."""
    if not shortcut.leaning or not target.is_exclusive:
        return None
    names = LabelSet(target.names)
    columns = [names.find(label) for label in shortcut.leaning]
    if None in columns:
        return None
    return np.bincount(np.array(columns), list(shortcut.leaning.values()), len(target.names))


def leaning_of_edits(edits: Sequence[EditResult], target: Target) -> np.ndarray | None:
    """Returns the leaning towards the label to which adding the cue pushes a model most."""
    for edit in sorted(edits, key=lambda edit: -edit.effect.mean):
        if edit.direction and edit.name in ("add", "swap"):
            return (np.array(target.names) == edit.direction.label) * edit.direction.sign
    return None


@dataclass
class ReversedRows:
    """Rows of a sample that every model answers, both as they are and with the cue reversed."""

    numbers: np.ndarray
    unedited: list[Row]
    edited: list[Row]
    leaning: np.ndarray

    @classmethod
    def of(cls, suspect: Shortcut, leaning: np.ndarray, sample: Sample, models: Sequence[CheckedModel]) -> Self | None:
        """Returns the sample's first labelled rows. None if it has none, or if no edit reverses the cue in them."""
        is_usable = (sample.task.is_labelled & sample.is_evidence)[: sample.size]
        numbers = np.flatnonzero(is_usable)[:_MOST_ROWS]
        if not len(numbers):
            return None
        edited = reversed_rows(suspect, sample.task.table, models[0].target, leaning, numbers.tolist(), sample.seed)
        if edited is None:
            return None
        unedited = [sample.rows[number] for number in numbers]
        failures = [replies.failed for model in models for replies in model.replies(unedited, edited)]
        kept = np.flatnonzero(~np.any(failures, axis=0))
        if not len(kept):
            return None
        return cls(numbers[kept], [unedited[row] for row in kept], [edited[row] for row in kept], leaning)

    def scored(self, model: CheckedModel) -> AntiTest:
        """Returns a model's figures on the rows, as they are and edited."""
        labels = model.labels()[self.numbers]

        def figures(rows: list[Row]) -> dict[str, float]:
            scores = model.target.score(labels, model.predicted(*model.replies(rows)))
            return {name: scores[name] for name in _FIGURES if name in scores}

        return AntiTest(
            rows=len(self.numbers),
            edited_rows=sum(old != new for old, new in zip(self.unedited, self.edited, strict=True)),
            usual_labels=[name for name, share in zip(model.target.names, self.leaning, strict=False) if share > 0],
            unedited=figures(self.unedited),
            edited=figures(self.edited),
        )

    def difference(self, model: CheckedModel, other: CheckedModel) -> Interval:
        """Returns one model's mean score on the edited rows, less that of the other."""
        labels = model.labels()[self.numbers]
        own, others = (
            model.target.row_scores(labels, each.predicted(*each.replies(self.edited))) for each in (model, other)
        )
        return mean_interval(own.astype(float) - others, model.unit)
