"""Sets the plain model and the treated one side by side on each set of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from msft_trainer.evaluation.estimator import LEVEL
from msft_trainer.evaluation.metrics import Metric
from msft_trainer.evaluation.scoring import LabelledRows, gain, score
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.results import Difference


@dataclass
class Answered:
    """One model on one set of rows."""

    answers: np.ndarray
    """As marks."""
    figures: dict[str, float]


@dataclass
class ScoredRows:
    """Labelled rows or pairs, and how to ask a model about them."""

    rows: LabelledRows
    metric: Metric
    ask: Callable[[Model], Answered]


@dataclass
class Figures:
    """The figures of the models, under names such as `test_accuracy`, and their differences by the set's name."""

    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)

    def add(self, name: str, scored: ScoredRows, plain: Model, treated: Model | None) -> None:
        """Scores the plain model on a set of rows, and the treated one if there is one."""
        before = scored.ask(plain)
        self.note("plain", name, before.figures)
        if treated is not None:
            after = scored.ask(treated)
            self.note("treated", name, after.figures)
            self.differences[name] = difference(scored.metric, scored.rows, before.answers, after.answers)

    def note(self, model: str, name: str, figures: dict[str, float]) -> None:
        self.scores.setdefault(model, {}).update({f"{name}_{key}": value for key, value in figures.items()})

    def of(self, model: str, name: str) -> dict[str, float]:
        """Returns one model's figures on one set of rows."""
        prefix = f"{name}_"
        return {key.removeprefix(prefix): value for key, value in self.scores[model].items() if key.startswith(prefix)}


def difference(
    metric: Metric, rows: LabelledRows, plain: np.ndarray, treated: np.ndarray, level: float = LEVEL
) -> Difference:
    """Returns the figures of two models' answers, and the gain of the second with its interval."""
    before = score(metric, rows, plain).mean
    after = score(metric, rows, treated).mean
    return Difference(before, after, gain(metric, rows, plain, treated, level=level), level)
