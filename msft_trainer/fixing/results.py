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
_LEAST_FALL = 0.05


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
    precision_gain: Interval | None = None
    fresh_rows: int | None = None
    """In a round of proof, those of its rows that judge the treated model."""

    @property
    def clearly_worse(self) -> list[str]:
        """Those of `recall` and `precision` that fall by five points or more, with an interval below zero."""
        gains = {"recall": self.recall_gain, "precision": self.precision_gain}
        return [name for name, gain in gains.items() if gain and gain.high < 0 and gain.mean <= -_LEAST_FALL]


@dataclass
class Curve:
    """One model's trade of precision against recall for one label, from a high threshold to a low one."""

    label: str
    model: str
    rows: int
    """The labelled rows that have the label."""
    recalls: list[float]
    precisions: list[float]
    operating_point: tuple[float, float] | None
    """The recall and the precision of its answers. None if it never gives this answer."""


@dataclass
class Band:
    """How often one model's answers with a score from `low` to `high` were right."""

    model: str
    answer: str | None
    """None where the answers of all labels are counted together."""
    low: float
    high: float
    right: Interval


@dataclass
class FloorResult:
    """A least recall or precision that the user asked for, and what the delivered model has."""

    label: str
    figure: str
    least: float
    found: Interval | None
    is_shown: bool
    """Whether the whole interval is at or above the least figure."""
    model: str = "treated"
    """The one that it was measured for, which is the one that the labelled rows favour."""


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
    curves: list[Curve] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)


@dataclass
class EarlierReport:
    """An earlier fix in the same folder, and what it found in production."""

    page: str
    outcome: str
    difference: Difference
    is_proof: bool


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
    earlier_reports: list[EarlierReport] = field(default_factory=list)
