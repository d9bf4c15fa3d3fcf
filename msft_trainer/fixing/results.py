"""What a fix returns. docs/reference/fix.md describes each field."""

from dataclasses import dataclass, field

from msft_trainer.auditing.results import InProduction
from msft_trainer.checking.results import Result
from msft_trainer.evaluation.estimator import LEVEL
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.labelling.evidence import LabelCounts, Sheet
from msft_trainer.shortcuts import Shortcut

BETTER, UNPROVEN, NO_CLEAR_GAIN, NOTHING_TREATED = "better", "unproven", "no_clear_gain", "nothing_treated"
PRODUCTION, HELD_OUT, SEEN, REVERSED, AGAINST = "production", "held_out", "seen", "built_anti", "against"
"""`SEEN` stands for `HELD_OUT` where the user's own model may have trained on those rows."""
EARLIER = "earlier"
"""The labelled rows of earlier logs."""
WITH, BOTH = "with", "with_and_against"
"""The preference pairs whose chosen answer the cues favour, and the mean of those and the pairs `AGAINST` them."""


@dataclass(eq=False)
class Suspect:
    """A cue that a fix may treat, with what the two models make of it."""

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
    """Two models' figures on the same rows."""

    plain: float
    treated: float
    gain: Interval
    """Above zero if the treated model is the better one, for an error too."""
    level: float = LEVEL
    """That of the interval. Each further look at one log needs a higher one."""


@dataclass
class ChangedRow:
    """A labelled production row to which the two models give different answers."""

    texts: list[str]
    label: str
    plain: str
    treated: str
    is_better: bool


@dataclass
class LabelFigures:
    """How the models do on one label in production. Each figure is by model, and None where it has no meaning."""

    label: str
    rows: int
    share: float
    """Of the traffic that has this label."""
    recall: dict[str, float | None]
    precision: dict[str, float | None]
    answered: dict[str, float]
    """The share of the traffic that gets this label as its answer."""
    recall_gain: Interval | None


@dataclass
class FloorResult:
    """A least recall or precision that the user asked for, and what the delivered model has."""

    label: str
    figure: str
    least: float
    found: Interval | None
    is_shown: bool
    """Whether the whole interval is at or above the least figure."""


@dataclass
class Candidate:
    """One of the models that the labelled production rows chose among."""

    name: str
    method: str
    model_dir: str
    score: float
    auc: float | None


@dataclass
class ProductionFigures:
    """What the labelled production rows show."""

    counts: LabelCounts
    is_proof: bool = False
    """Whether the gain comes from rows that were drawn to judge the very model that was delivered."""
    candidates: list[Candidate] = field(default_factory=list)
    by_label: list[LabelFigures] = field(default_factory=list)
    floors: list[FloorResult] = field(default_factory=list)


@dataclass(repr=False)
class FixSummary:
    """The outcome of a fix, and all that it rests on."""

    data: str
    model: str
    target: str
    labels: list[str]
    text_columns: list[str]
    rows: dict[str, int]
    metric: str
    outcome: str
    method: str
    tried_method: str | None
    """That of the treated model, whether or not it was kept."""
    kept: str
    model_dir: str
    other_model_dir: str | None
    """Where the model that was not kept is."""
    treated: list[Suspect]
    tried: list[Suspect]
    left: list[Suspect]
    figures: dict[str, dict[str, float]]
    differences: dict[str, Difference]
    source_cues: list[str]
    production: ProductionFigures | None = None
    sheet: Sheet | None = None
    labels_to_settle: int | None = None
    changed_rows: list[ChangedRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
