"""What the one driver of a fix needs from a classifier or a reward model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.checking.results import Result
from msft_trainer.checking.search import Effort
from msft_trainer.fixing.figures import Figures, ScoredRows
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.results import ChangedRow, ProductionFigures, Suspect
from msft_trainer.labelling.evidence import Sheet
from msft_trainer.labelling.questions import Questions
from msft_trainer.runs.recipe import Recipe
from msft_trainer.shortcuts import Shortcut
from msft_trainer.targets import Target


@dataclass
class Attempt:
    """A treated model, and what is known of it before it is scored."""

    model: Model
    suspects: list[Suspect]
    """The cues that it was treated for."""
    watched: list[Suspect] = field(default_factory=list)
    """Other cues that the report shows it on, since they break in production."""
    is_favoured: bool = False
    """Whether labelled production rows favour it."""
    ranks_worse: bool = False
    changed_rows: list[ChangedRow] = field(default_factory=list)


class Subject(ABC):
    """The rows or pairs of a fix, and its models. Building one reads and checks every input."""

    recipe: Recipe
    target: Target
    train: Any
    """The rows or pairs that are audited and trained on. None if there is no training file."""
    text_columns: list[str]
    metric_name: str
    unit: float = 1.0
    """The standard deviation of a regression's labels."""
    sheet: Sheet | None = None
    """The sheet that waits for labels."""
    production_figures: ProductionFigures | None = None

    @abstractmethod
    def plain_model(self) -> Model:
        """Returns the user's own model, or else one that is trained without any treatment."""

    @abstractmethod
    def audit(self) -> AuditSummary | None:
        """Returns the audit of the training rows, if there are any."""

    @abstractmethod
    def check(self, model: Model, shortcuts: Sequence[Shortcut], efforts: Sequence[Effort]) -> list[Result]:
        """Returns how far a model leans on each cue in the held-out rows."""

    @abstractmethod
    def treat(self, plain: Model, suspects: list[Suspect]) -> Model:
        """Returns a model that is trained past these cues, without any production rows."""

    @abstractmethod
    def scored_rows(self, treated_cues: Sequence[Shortcut]) -> dict[str, ScoredRows]:
        """Returns each set of rows to score by its name, with those in which the treated cues mislead."""

    @abstractmethod
    def row_counts(self) -> dict[str, int]:
        """Returns the size of each set of rows."""

    @abstractmethod
    def is_sound(self, figures: Figures) -> bool:
        """Returns whether the treated model has learnt the task, and not just the opposite of the cues."""

    def is_favoured(self, attempt: Attempt, figures: Figures) -> bool:
        """Returns whether production favours the treated model."""
        return attempt.is_favoured

    def ask_for_labels(self) -> None:  # noqa: B027
        """Writes the sheet of production rows to label, if one is wanted."""

    def questions(self) -> Questions | None:
        """Returns what a person is shown to label the sheet, if one waits."""
        return None

    @property
    def has_labels(self) -> bool:
        """Whether there are enough labelled production rows to mend the model with."""
        return False

    @property
    def has_earlier_labels(self) -> bool:
        """Whether the output folder holds the labels of an earlier log."""
        return False

    def mend(self, plain: Model, wanted: list[Suspect], others: list[Suspect], figures: Figures) -> Attempt:
        """Returns the best model that the labelled production rows give, and adds its figures on those.

        `wanted` are the cues to treat in any case, and `others` those to treat if they break in production.
        """
        raise NotImplementedError

    def prepare_next_round(self, unproven: Attempt | None) -> None:  # noqa: B027
        """Writes a sheet that would prove an unproven model, and does what can be done while a person labels."""
