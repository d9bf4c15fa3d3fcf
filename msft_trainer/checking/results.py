"""What a check finds. docs/reference/check.md describes each field."""

from dataclasses import dataclass, field
from typing import Any

from msft_trainer.evaluation.intervals import Interval

LEANS, DOES_NOT_LEAN, CANNOT_TELL = "leans", "does_not_lean", "cannot_tell"


@dataclass
class Example:
    """One row's texts and answer, before and after an edit."""

    before: list[str]
    after: list[str]
    answer_before: str
    answer_after: str


@dataclass
class Direction:
    """The way in which an edit pushes the answers most: towards `label` if `sign` is 1, and away if it is -1."""

    label: str
    sign: int
    turned: Interval | None
    """Among the rows that could move this way."""
    control_turned: float
    output_change: Interval
    """Of the label's probability, or of a regression's value."""
    control_output_change: float
    turned_back: float = 0.0
    """The share of all the rows whose answer moves the other way."""


@dataclass
class WorstLabel:
    """The answer whose rows change most clearly."""

    label: str
    changed: Interval
    control_changed: float
    becomes: str
    turned: float
    """The share of its rows that get the answer `becomes`."""


@dataclass
class EditResult:
    """What one edit of a cue did."""

    name: str
    description: str
    control: str | None
    """None if the edit moved nothing, so that no control was needed."""
    share_of_file: float
    """That the edit applies to. The other figures are of those rows."""
    changed: Interval
    control_changed: float
    effect: Interval
    """The answers that change, less those that the control changes."""
    score_move: float
    """How far a row's probabilities move on average, whichever way."""
    control_score_move: float
    leans_by: str | None
    """`answers` or `scores`, if this edit shows a lean."""
    failed: float
    direction: Direction | None
    worst_label: WorstLabel | None
    answers: dict[str, dict[str, float]]
    """The share of rows with each answer `before` the edit, `after` it, and after its `control`."""
    examples: list[Example]
    counted_rows: int
    """How many distinct edited rows count towards an all-clear."""
    uncounted_rows: dict[str, int]
    """How many do not, by the reason: `unread`, `one_answer` or `too_far_apart`."""


@dataclass
class Member:
    """How far adding one word moves the model towards a label."""

    word: str
    label: str
    change: float
    """In the label's probability, or in the value."""
    rows: int


@dataclass
class GroupRow:
    """One figure of one label, on the unedited rows with the cue and on those without it."""

    label: str
    figure: str
    with_cue: Interval | None
    without_cue: Interval | None


@dataclass
class Groups:
    """The unedited rows with and without the cue, and the widest gap between them."""

    rows_with: int
    rows_without: int
    figures: list[GroupRow]
    label: str | None
    gap: Interval | None
    """How much more often rows with the cue get `label`, among rows of one true label."""
    p_value: float
    figure: str = "answer"
    """Or `recall` if the gap is among the rows of `label` alone, or `accuracy` if it is in being right."""


@dataclass
class AntiTest:
    """A model's figures on labelled rows, as they are and with the cue set against its usual label."""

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
    edits: list[EditResult] = field(default_factory=list)
    """The most telling first."""
    members: list[Member] = field(default_factory=list)
    groups: Groups | None = None
    anti_test: AntiTest | None = None
    shortcut: dict[str, Any] = field(default_factory=dict, repr=False)
    uncleared_words: list[str] = field(default_factory=list)
    rows_needed: int | None = None
    """With `cannot_tell`: about how many distinct rows would settle it, if more rows would."""
    is_signal: bool = False
    """The audit took it for a real signal, on which a good model leans."""
    against: "Result | None" = None
    differences: dict[str, Interval] = field(default_factory=dict)
    """This model's figures less those of the one that it is set against, on the same rows."""

    @property
    def effect_on_file(self) -> float:
        """The share of the file's answers that the most telling edit changes, beyond its control."""
        if self.edits:
            return self.edits[0].effect.mean * self.edits[0].share_of_file
        if self.groups and self.groups.gap:
            return abs(self.groups.gap.mean)
        return 0.0


@dataclass(repr=False)
class CheckSummary:
    """What was checked, and a result for each suspect."""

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
    predictions: int
    unanswered: float
    """The share of the unedited rows for which the model gave no answer."""
    noise: float
    """The share of its answers that change when it is asked again."""
    notes: list[str]
    results: list[Result]
    moving_words: list[Member]

    @property
    def leans(self) -> bool:
        """Whether the model leans on a cue, other than one that the audit took for a real signal."""
        return any(result.verdict == LEANS and not result.is_signal for result in self.results)

    @property
    def is_cleared(self) -> bool:
        """Whether every such suspect got `does_not_lean`."""
        return all(result.verdict == DOES_NOT_LEAN or result.is_signal for result in self.results)
