"""What a check finds. docs/reference/check.md describes each field."""

from dataclasses import dataclass, field
from typing import Any

from msft_trainer.stats.intervals import Interval

LEANS, DOES_NOT_LEAN, CANNOT_TELL = "leans", "does_not_lean", "cannot_tell"


@dataclass
class Example:
    before: list[str]
    after: list[str]
    answer_before: str
    answer_after: str


@dataclass
class Direction:
    """Among the rows that could move this way."""

    label: str
    sign: int
    turned: Interval | None
    control_turned: float
    output_change: Interval
    """Of the label's probability, or of a regression's value."""
    control_output_change: float


@dataclass
class EditResult:
    name: str
    description: str
    control: str | None
    changed: Interval
    control_changed: float
    effect: Interval
    """The answers that change, less those that the control changes."""
    direction: Direction | None
    answers: dict[str, dict[str, float]]
    """The share of rows with each answer `before` the edit, `after` it, and after its `control`.

    A control that starts from other texts has its own `before_control`.
    """
    examples: list[Example]


@dataclass
class Member:
    word: str
    label: str
    change: float
    """In the label's probability or the value, beyond a neutral word's."""


@dataclass
class GroupRow:
    label: str
    figure: str
    with_cue: Interval | None
    without_cue: Interval | None


@dataclass
class Groups:
    rows_with: int
    rows_without: int
    figures: list[GroupRow]
    label: str | None
    gap: Interval | None
    """How much more often rows with the cue get `label`, among rows of one true label."""
    p_value: float


@dataclass
class AntiTest:
    rows: int
    edited_rows: int
    usual_labels: list[str]
    unedited: dict[str, float]
    edited: dict[str, float]


@dataclass
class Result:
    """One suspect."""

    title: str
    kind: str
    words: list[str]
    verdict: str
    finding: str
    reason: str
    edits: list[EditResult]
    """The most telling first."""
    members: list[Member]
    groups: Groups | None
    anti_test: AntiTest | None
    shortcut: dict[str, Any] = field(repr=False)
    is_signal: bool = False
    """The audit took it for a real signal, on which a good model leans."""
    against: "Result | None" = None
    differences: dict[str, Interval] = field(default_factory=dict)
    """This model's figures less those of the one that it is set against, on the same rows."""


@dataclass(repr=False)
class CheckSummary:
    source: str
    model: str
    against: str | None
    target: str
    labels: list[str]
    text_columns: list[str]
    rows: int
    sampled_rows: int
    min_effect: float
    seed: int
    notes: list[str]
    results: list[Result]
    moving_words: list[Member]

    @property
    def leans(self) -> bool:
        """Whether the model leans on a suspect, other than one that the audit took for a real signal."""
        return any(result.verdict == LEANS and not result.is_signal for result in self.results)
