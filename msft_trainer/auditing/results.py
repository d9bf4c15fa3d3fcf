"""What an audit returns."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.auditing.commands import AUDIT_FILE, GROUPS_FILE, Command, TrainingData
from msft_trainer.data.output import write_json, written_whole
from msft_trainer.data.table_writer import refuse_to_overwrite, write_table
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import AUDIT_FORMAT_VERSION, Treatment

VERDICTS = {"shortcut": "looks like a shortcut", "unclear": "could be either", "signal": "looks like a real signal"}
CAUTION = (
    "These are suspects for you to judge. Data alone cannot prove that a cue is a shortcut: ask whether it would "
    "still go with the same labels where the model will be used."
)


@dataclass
class Group:
    name: str
    rows: int
    labels: dict[str, int]


@dataclass
class Excerpt:
    column: str
    text: str
    highlights: list[tuple[int, int]]


@dataclass
class Example:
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
    reliance: Reliance | None = None
    command: str = ""
    shortcut: Shortcut = field(default_factory=Shortcut, repr=False)
    treatment: Treatment = field(default_factory=lambda: Treatment("none"))
    meaning: float | None = None


@dataclass
class ClusterMap:
    """A sample of rows on the two principal axes of their TF-IDF vectors."""

    groups: list[Group]
    points: list[tuple[float, float]]
    clusters: list[int]
    labels: list[int]


@dataclass(repr=False)
class Audit:
    """The findings, strongest first. Shown as a table in a notebook."""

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
    _commands: list[Command] = field(compare=False)
    _training_data: TrainingData = field(compare=False)

    def __post_init__(self) -> None:
        self._write_commands(Path("audit"), saved=False)

    def to_frame(self) -> pd.DataFrame:
        """One row per finding."""
        columns = ["kind", "title", "verdict", "share", "accuracy_alone", "strength", "command"]
        records = [{name: getattr(finding, name) for name in columns} for finding in self.findings]
        frame = pd.DataFrame(records, columns=columns, index=pd.RangeIndex(1, len(records) + 1, name="finding"))
        if self.model is not None:
            for name in ("accuracy_with_cue", "accuracy_against_cue", "flips_when_removed", "flips_when_added"):
                frame.insert(frame.shape[1] - 1, name, [getattr(finding.reliance, name) for finding in self.findings])
        return frame

    def save(self, output_dir: str | PathLike[str] = "audit") -> None:
        """Write `audit.json` and, if a command needs it, the rows with their groups. The commands then name these."""
        folder = Path(output_dir).expanduser()
        self._write_commands(folder, saved=True)
        grouped = self._training_data.with_groups(self._commands)
        names = [AUDIT_FILE] if grouped is None else [AUDIT_FILE, GROUPS_FILE]
        refuse_to_overwrite(filter(None, [self._training_data.path]), [folder / name for name in names])
        with ExitStack() as files:
            write_json(files.enter_context(written_whole(folder / AUDIT_FILE)), self._to_json())
            if grouped is not None:
                write_table(grouped, files.enter_context(written_whole(folder / GROUPS_FILE)), for_spreadsheet=False)

    def __repr__(self) -> str:
        if not self.findings:
            return self._caption()
        return f"{self._caption()}\n{self.to_frame().drop(columns='command').round(3).to_string()}"

    def _repr_html_(self) -> str:
        table = self.to_frame().style.format(precision=3, na_rep="", escape="html")
        # Without these classes, a notebook would typeset the text between two dollar signs as a formula.
        table.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
        return table.set_caption(self._caption()).to_html()

    def _caption(self) -> str:
        if not self.findings:
            return f"No findings in {self.rows:,} rows."
        return f"{CAUTION} save() writes the files that the commands read."

    def _write_commands(self, folder: Path, *, saved: bool) -> None:
        for finding, command in zip(self.findings, self._commands, strict=True):
            finding.command = command.line(finding.number, self._training_data, folder, saved=saved)

    def _to_json(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        public["findings"] = [asdict(finding) | {"shortcut": finding.shortcut.to_json()} for finding in self.findings]
        public["cluster_map"] = self.cluster_map and asdict(self.cluster_map)
        return {"format_version": AUDIT_FORMAT_VERSION, **public}
