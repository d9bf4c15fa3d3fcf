"""What an audit returns."""

from dataclasses import dataclass, field

from msft_trainer.evaluation.intervals import Interval
from msft_trainer.shortcuts import Shortcut

HOLDS, WEAKENS, BREAKS, TOO_FEW_ROWS = "holds", "weakens", "breaks", "too_few_rows"
VERDICTS = {
    "shortcut": "looks like a shortcut",
    "unclear": "may or may not be a shortcut",
    "signal": "looks like a real signal",
}
CAUTION = (
    "A cue is something in the text that goes with the label. It is a real signal if it will go with the same labels "
    "where the model is used, and a shortcut if not. Training data alone cannot prove which, so judge each cue "
    "yourself."
)


@dataclass
class Group:
    """The rows that share one value of a cue, and their labels."""

    name: str
    rows: int
    labels: dict[str, int]


@dataclass
class Excerpt:
    """Part of one text, with the start and the end of each place that has the cue."""

    column: str
    text: str
    highlights: list[tuple[int, int]]


@dataclass
class Example:
    """A row that shows a cue, or goes against it. That of a preference pair has both answers."""

    label: str
    has_cue: bool
    texts: list[Excerpt]


@dataclass
class Reliance:
    """How much a trained model leans on a cue. A figure is None where no row, or no edit, can give it."""

    accuracy_with_cue: float | None
    rows_with_cue: int
    accuracy_against_cue: float | None
    rows_against_cue: int
    flips_when_removed: float | None = None
    rows_removed: int = 0
    flips_when_added: float | None = None
    rows_added: int = 0


@dataclass
class InProduction:
    """How a cue stands in the rows from where the model is used."""

    verdict: str
    share: float
    """Of the production rows, labelled or not, that have the cue."""
    kept: Interval | None
    """The part of its tie to the label that the labelled ones keep."""
    verdict_before: str
    """The finding's, going by the training rows alone."""


@dataclass
class Treatment:
    """The training method for a cue, and the phrases that it edits."""

    method: str
    phrases: list[str]


@dataclass
class Finding:
    """One suspect. docs/reference/audit.md describes each field."""

    number: int
    kind: str
    title: str
    words: list[str]
    shortcuts: list[str]
    verdict: str
    signs: list[str]
    marked_group: str
    rows: int
    share: float
    labels_with: dict[str, int]
    labels_without: dict[str, int]
    groups: list[Group]
    accuracy_alone: float
    balanced_accuracy_alone: float
    strength: float
    score: float
    p_value: float
    merged: list[str]
    examples: list[Example]
    counter_examples: list[Example]
    shortcut: Shortcut = field(repr=False)
    treatment: Treatment
    meaning: float | None
    reliance: Reliance | None = None
    production: InProduction | None = None
    command: str = ""


@dataclass
class ClusterMap:
    """A sample of rows on the two principal axes of their TF-IDF vectors."""

    groups: list[Group]
    points: list[tuple[float, float]]
    clusters: list[int]
    labels: list[int]


@dataclass(repr=False)
class AuditSummary:
    """What was audited, and the findings."""

    source: str
    rows: int
    text_columns: list[str]
    label_column: str
    labels: dict[str, int]
    majority_accuracy: float
    model: str | None
    notes: list[str]
    findings: list[Finding]
    cluster_map: ClusterMap | None
    source_cues: list[str]
    """The titles of the cues which show that each label has a source of its own. Empty if none do."""
    production_rows: int = 0
    labelled_production_rows: int = 0
    is_of_pairs: bool = False
    """Whether the rows are preference pairs."""
