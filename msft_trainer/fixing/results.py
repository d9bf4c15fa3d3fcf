"""What a fix returns. docs/reference/fix.md describes each field."""

from dataclasses import dataclass, field

from msft_trainer.auditing.results import InProduction
from msft_trainer.checking.results import Result
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.labelling.production import Sheet
from msft_trainer.shortcuts import Shortcut

BETTER, UNPROVEN, NO_CLEAR_GAIN, NOTHING_TREATED = "better", "unproven", "no_clear_gain", "nothing_treated"
PRODUCTION, HELD_OUT, SEEN, REVERSED, AGAINST = "production", "held_out", "seen", "built_anti", "against"
"""`SEEN` stands for `HELD_OUT` where the user's own model may have trained on those rows."""
WITH, BOTH = "with", "with_and_against"
"""The preference pairs whose chosen answer the cues favour, and the mean of those and the pairs `AGAINST` them."""


@dataclass(eq=False)
class Suspect:
    title: str
    kind: str
    words: list[str]
    verdict: str
    """The audit's, or `named`."""
    finding: int | None
    method: str
    is_named: bool
    shortcut: Shortcut
    production: InProduction | None = None
    before: Result | None = None
    after: Result | None = None


@dataclass
class Difference:
    """Two models on the same rows, with every label weighing the same."""

    plain: float
    treated: float
    gain: Interval
    """Above zero if the treated model is the better one, for an error too."""


@dataclass
class ChangedRow:
    texts: list[str]
    label: str
    plain: str
    treated: str
    is_better: bool


@dataclass(repr=False)
class FixSummary:
    data: str
    model: str
    target: str
    labels: list[str]
    text_columns: list[str]
    rows: dict[str, int]
    outcome: str
    method: str
    tried_method: str | None
    """That of the treated model, whether or not it was kept."""
    kept: str
    model_dir: str
    treated: list[Suspect]
    tried: list[Suspect]
    left: list[Suspect]
    figures: dict[str, dict[str, float]]
    differences: dict[str, Difference]
    source_cues: list[str]
    sheet: Sheet | None = None
    labels_to_settle: int | None = None
    changed_rows: list[ChangedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
