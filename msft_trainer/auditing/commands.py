"""Each finding's treatment, and the `msft train` command that applies it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.suspects import Suspect
from msft_trainer.data.table import ReadOptions, Table, TargetOptions
from msft_trainer.shortcuts.audit_file import Treatment
from msft_trainer.stats.contingency import explained_share

AUDIT_FILE = "audit.json"
GROUPS_FILE = "train_with_groups.jsonl"
_MAX_PHRASES_TYPED = 30


@dataclass
class TrainingData:
    table: Table
    options: TargetOptions
    path: str | None
    """None for data that came from memory."""

    def group_column(self, number: int) -> str:
        name = f"finding_{number}"
        return f"{name}_groups" if name in (*self.table.text_columns, *self.table.label_columns) else name

    def with_groups(self, commands: Sequence["Command"]) -> pd.DataFrame | None:
        """The rows with a column for each finding that needs one, or None if the user's own file serves them all."""
        frame = self.table.frame[[*self.table.text_columns, *self.table.label_columns]].copy()
        needing = {number: command for number, command in enumerate(commands, start=1) if self.needs_copy(command)}
        for number, command in needing.items():
            if command.groups is not None:
                frame[self.group_column(number)] = command.groups
        return frame if needing else None

    def needs_copy(self, command: "Command") -> bool:
        return self.path is None or (command.groups is not None and command.column is None)

    def flags(self, copy: Path | None) -> list[str]:
        flags = _flag("train_file", str(copy or self.path))
        if self.table.text_columns != ["text"]:
            flags += _flag("text_column_names", *self.table.text_columns)
        if (columns := self.table.label_columns) != ["label"]:
            flags += _flag("label_column_name" + "s" * (len(columns) > 1), *columns)
        for name in ("problem_type", "label_delimiter"):
            flags += _flag(name, value) if (value := getattr(self.options, name)) else []
        for name in () if copy else ("encoding", "encoding_errors"):
            if getattr(self.options, name) != getattr(ReadOptions, name):
                flags += _flag(name, getattr(self.options, name))
        return flags


@dataclass
class Command:
    treatment: Treatment
    groups: np.ndarray | None = None
    column: str | None = None
    """The user's own column that holds `groups`."""

    @classmethod
    def of(cls, suspect: Suspect, labels: np.ndarray) -> "Command":
        cue, treatment = suspect.cue, _treatment(suspect, labels)
        if treatment.phrases or treatment.num_clusters:
            return cls(treatment)
        return cls(treatment, np.array(cue.group_names, dtype=object)[cue.groups], cue.column)

    def line(self, number: int, data: TrainingData, folder: Path, *, saved: bool) -> str:
        copied, treatment = data.needs_copy(self), self.treatment
        words = ["msft", "train", *data.flags(folder / GROUPS_FILE if copied else None), "--method", treatment.method]
        if saved and len(treatment.phrases) > _MAX_PHRASES_TYPED:
            words += [*_flag("shortcuts_file", str(folder / AUDIT_FILE)), "--findings", str(number)]
        elif treatment.phrases:
            words += _flag("shortcuts", *treatment.phrases)
        elif treatment.num_clusters:
            words += ["--embedder", "tfidf", "--num_clusters", str(treatment.num_clusters)]
        else:
            words += _flag("group_column_name", data.group_column(number) if copied else str(self.column))
        return shlex.join([*words, *_flag("output_dir", str(folder / f"model-{number}"))])


def _treatment(suspect: Suspect, labels: np.ndarray) -> Treatment:
    cue = suspect.cue
    if suspect.is_wording:
        return Treatment("erase", _phrases_to_erase(suspect, labels))
    if cue.kind == "word_list":
        return Treatment("scatter+prior", cue.shortcuts)
    if cue.kind == "punctuation" and cue.removability:
        return Treatment("erase", cue.words)
    if cue.kind == "topic_content":
        return Treatment("swap", cue.shortcuts)
    return Treatment("prior", num_clusters=len(cue.group_names) if cue.kind == "style" else None)


def _phrases_to_erase(suspect: Suspect, labels: np.ndarray) -> list[str]:
    """Its own phrases, and those of a merged twin or opposite, which would take over if they were left in."""
    leader, phrases = suspect.cue, list(suspect.cue.shortcuts)
    for other in sorted(suspect.merged, key=lambda cue: -cue.rows.sum()):
        if (
            other.kind in ("phrase", "family")
            and leader.kind != "category"
            and _is_twin_or_opposite(other, leader, labels)
        ):
            known = [f" {phrase} " for phrase in phrases]
            phrases += [
                new for new in other.shortcuts if not any(f" {new} " in old or old in f" {new} " for old in known)
            ]
    return phrases


def _is_twin_or_opposite(cue: Cue, leader: Cue, labels: np.ndarray) -> bool:
    # Beside a cue that all but equals the label, the real signal marks the same rows too, and must not be erased.
    if explained_share(labels, cue.groups) > explained_share(leader.groups, cue.groups):
        return False
    # Most of one side of the leader's split, and next to nothing of the other.
    sides = (leader.rows, ~leader.rows)
    return any(side[cue.rows].mean() > 0.9 and cue.rows[side].mean() > 0.5 for side in sides)


def _flag(name: str, *values: str) -> list[str]:
    # argparse would take a value that starts with a dash for a flag.
    has_dash = any(value.startswith("-") for value in values)
    can_join = len(values) == 1 or name.endswith("column_names")
    return [f"--{name}={','.join(values)}"] if has_dash and can_join else [f"--{name}", *values]
