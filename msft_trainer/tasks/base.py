"""The interface of a task: how to give its texts, edit one, ask a model, and compare two answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.models.predictor import Replies
from msft_trainer.shortcuts.base import Edit, Row, Shortcut
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.targets import Target


def generator_for(seed: int, row: int) -> np.random.Generator:
    """Returns a row's own draws. They are the same for every edit, so that most edited texts are predicted once."""
    return np.random.default_rng([seed, row])


@dataclass
class Moves:
    """What an edit did to a model's replies, row by row.

    Attributes:
        outputs: The move of each score, from -1 to 1, of shape (rows, columns). A value's is in the model's `unit`.
        answers: 1 where the answer moved towards a column, and -1 where it moved away.
        changed: Whether the answer changed.
        failed: Whether the row lost its answer. It then has no move.
        falls_short: Whether the model minded the edit, in a pair that may be too far apart for any edit to turn.
    """

    outputs: np.ndarray
    answers: np.ndarray
    changed: np.ndarray
    failed: np.ndarray
    falls_short: np.ndarray


class CheckedModel(ABC):
    """A model as a check sees it. It is asked about each distinct row once, or twice to measure its noise."""

    target: Target
    """Models that are set side by side share one."""
    unit: float = 1.0
    """The size of a full move of its outputs."""

    @property
    @abstractmethod
    def predictions(self) -> int:
        """How many predictions it has made."""

    @property
    def columns(self) -> list[str]:
        """What each column of its `Moves` stands for."""
        return self.target.names

    @property
    def own_suspects(self) -> list[Shortcut]:
        """Cues to test whatever else is named, because of the way in which this model is asked."""
        return []

    @abstractmethod
    def ask(self, rows: Sequence[Row], *, again: bool = False) -> None:
        """Gets the model's replies to these rows in one go, and keeps them."""

    @abstractmethod
    def replies(self, *row_lists: Sequence[Row], again: bool = False) -> list[Replies]:
        """Returns its replies to each list of rows. With `again`, those that it gives when asked a second time."""

    @abstractmethod
    def compare(self, before: Replies, after: Replies, *, may_worsen: bool = False) -> Moves:
        """Returns how its replies moved. `may_worsen` is that of the edit."""

    @abstractmethod
    def tells_apart(self, first: Replies, second: Replies) -> np.ndarray:
        """Returns whether each two replies differ by more than rounding."""

    @abstractmethod
    def varies(self, replies: Replies) -> bool:
        """Returns whether these replies to unedited rows show that its answer depends on the text."""

    @abstractmethod
    def contrasts(self, rows: Sequence[Row], side: int) -> Iterator[tuple[Row, Row]]:
        """Yields two rows that get different answers, and differ in one text column alone, made of the first `rows`."""

    @abstractmethod
    def classes_of(self, replies: Replies) -> np.ndarray:
        """Returns each row's answer as one number."""

    @abstractmethod
    def labels(self) -> np.ndarray:
        """Returns the true labels of the task's rows. What an unlabelled row gets means nothing."""

    @abstractmethod
    def predicted(self, replies: Replies) -> np.ndarray:
        """Returns its answers in the form of the `labels`."""

    @abstractmethod
    def spelt(self, replies: Replies) -> list[str]:
        """Returns its answers in words."""

    @abstractmethod
    def example(self, before: Row, after: Row) -> tuple[list[str], list[str], str, str]:
        """Returns an edit as a report shows it: the texts before and after, and the answers before and after."""

    @abstractmethod
    def notes(self, unedited: Replies) -> list[str]:
        """Returns what a report should say of this model, given its replies to the first rows of the task."""


class Task(ABC):
    """The rows that a model is asked about, with their labels. A row of preferences is one pair.

    Cues are found in `table`, and edited there. It has `texts_per_row` consecutive lines for each row.
    """

    is_paired: ClassVar[bool] = False
    """Whether a row is two answers to one prompt, which mean something only beside each other."""
    texts_per_row: ClassVar[int] = 1
    table: Table

    def __len__(self) -> int:
        return len(self.table.frame) // self.texts_per_row

    @property
    def source(self) -> str:
        """The file's name, or words for rows from memory."""
        return self.table.source

    @property
    @abstractmethod
    def target(self) -> Target:
        """What a model of this task predicts."""

    @property
    def table_target(self) -> Target:
        """What reads the labels of `table`."""
        return self.target

    @property
    @abstractmethod
    def is_labelled(self) -> np.ndarray:
        """Whether each row has a label."""

    @property
    @abstractmethod
    def families(self) -> np.ndarray:
        """A number for each row. Rows with one number count as one piece of evidence."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """Returns the task with these rows alone."""

    def sample(self, size: int | None, seed: int = 0) -> Self:
        """Returns the task with at most so many random rows, in their own order."""
        drawn = np.random.default_rng(seed).permutation(len(self))[:size]
        return self.take(np.sort(drawn))

    # Its texts

    @property
    @abstractmethod
    def rows(self) -> list[Row]:
        """What a model is asked, row by row. Only the task knows what is in one."""

    @property
    def shown_columns(self) -> list[str]:
        """The names of the texts in a check's examples."""
        return self.table.text_columns

    @abstractmethod
    def texts_in(self, row: Row, side: int | None = None) -> Sequence[str]:
        """Returns the texts of a row that an edit may change: all, or those of one text column of `table`."""

    def prompt_of(self, row: Row) -> str:
        """Returns what a model reads before the texts of a row."""
        return ""

    @abstractmethod
    def cue_groups(self, shortcut: Shortcut) -> tuple[np.ndarray, np.ndarray]:
        """Returns whether each row has the cue, and whether it lacks it. A row may do neither."""

    # Editing them

    @abstractmethod
    def rewritten(self, row: Row, side: int, rewrite: Callable[[str], str]) -> Row:
        """Returns the row with each of its texts in one text column rewritten."""

    @abstractmethod
    def row_edit(self, edit: Edit) -> Edit:
        """Returns an edit of the lines of `table` as an edit of `rows`."""

    @abstractmethod
    def edits(self, shortcut: Shortcut, classes: np.ndarray) -> list[Edit]:
        """Returns the edits of `rows` that test a cue. `classes` has each row's label, or -1 if that is not known."""

    @abstractmethod
    def leaning(self, shortcut: Shortcut) -> np.ndarray | None:
        """Returns how much more of each label the texts with the cue have. None if it goes with no label."""

    @abstractmethod
    def with_cue_reversed(self, shortcut: Shortcut, leaning: np.ndarray, seed: int) -> Self | None:
        """Returns the rows, edited so that the cue points to the wrong label. None if no edit does that."""

    def in_editing_order(self, shortcuts: Sequence[Shortcut]) -> list[Shortcut]:
        """Returns the cues in the order in which to reverse them."""
        return list(shortcuts)

    # Asking a model

    @abstractmethod
    def checked_model(self, model: Any, first_rows: int, seed: int, like: CheckedModel | None = None) -> CheckedModel:
        """Returns the model, ready for a check.

        Args:
            model: A `Predictor` for rows, and a `Judge` for pairs.
            first_rows: It is asked about so many rows at once, to learn what its answers are like.
            seed: Seeds any choice of how a row is shown to it.
            like: A model that it is to be set beside.
        """

    @abstractmethod
    def usual_suspects(self) -> list[Shortcut]:
        """Returns the cues that a check tries when it is told none."""

    # Auditing

    @abstractmethod
    def evidence(self, seed: int) -> Evidence:
        """Returns `table` with the tests by which an audit sets a cue against its labels."""

    def searched_kinds(self, kinds: Sequence[type[Shortcut]]) -> list[type[Shortcut]]:
        """Returns those of the registered kinds that an audit asks for cues."""
        return list(kinds)

    def own_candidates(self, evidence: Evidence) -> list[Candidate]:
        """Returns the cues that only this task has."""
        return []

    def recount(self, candidate: Candidate) -> None:
        """Finishes a candidate's shortcut, and takes its rows and groups from that."""
        candidate.recount()

    def title_of(self, candidate: Candidate) -> str:
        """Returns the title of a candidate's finding."""
        return candidate.shortcut.title

    def lines_shown_with(self, line: int) -> list[int]:
        """Returns the lines of `table` that make up an example of this one."""
        return [line]
