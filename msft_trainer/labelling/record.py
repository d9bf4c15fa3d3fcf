"""`labels.jsonl`: every label that was ever given, and how its row was drawn. The file is only ever added to.

Each line is one entry: a `task`, a `log`, a `round` of drawn rows, a `sheet` that was written, or a `label`.
docs/reference/labels.md describes their fields.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from msft_trainer.data.output import written_whole
from msft_trainer.data.production import CANNOT_TELL, Label
from msft_trainer.errors import UsageError
from msft_trainer.labelling.task import Task, Texts, digest_of, is_same

RECORD_FILE = "labels.jsonl"
FORMAT_VERSION = 1
PERSON, FILE, MODEL = "person", "file", "model"
"""Who gave a label. Where they differ, the earlier of these is believed."""
_BY_TRUST = (PERSON, FILE, MODEL)


@dataclass
class Draw:
    """A row that was drawn to be labelled."""

    texts: Texts
    weight: float
    """How many rows of the log it stands for in the pool that it was drawn from."""
    chance: float
    """With which it was drawn from that pool, in its round."""
    had_label: bool = False
    """Whether it needed no person, since its label was known."""

    def __post_init__(self) -> None:
        self.texts = tuple(self.texts)


@dataclass
class Round:
    """Rows that were drawn together from one log."""

    number: int
    log: int
    draws: list[Draw]
    judges: dict[str, Any] | None = None
    """For a round that is to prove a gain: the two models that it was drawn for."""


@dataclass
class Given:
    """A label as one file gave it."""

    label: Label
    by: str
    file: str


@dataclass
class Record:
    """The entries of one task, and what follows from them."""

    path: Path
    task: Task
    task_id: str = ""
    logs: dict[int, dict[str, Any]] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)
    rows: dict[str, Texts] = field(default_factory=dict)
    """Every row that was drawn or labelled, by its id."""
    sheets: dict[str, list[Texts]] = field(default_factory=dict)
    """The rows of each sheet that was written."""
    ids_of_other_tasks: set[str] = field(default_factory=set)
    _standing: dict[Texts, list[Given]] = field(default_factory=lambda: defaultdict(list))
    """Each row's labels since its latest correction."""
    _last_seen: dict[str, dict[Texts, list[Label]]] = field(default_factory=lambda: defaultdict(dict))
    """What each file held for each row when it was last read or written."""
    _drawn: dict[Texts, tuple[int, float]] = field(default_factory=dict)
    _asked: set[Texts] = field(default_factory=set)
    _unsaved: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Path, task: Task) -> "Record":
        """Reads the folder's record, if it has one. Nothing is written until an entry is added."""
        record = cls(folder / RECORD_FILE, task)
        entries = read_entries(record.path)
        tasks = [entry for entry in entries if entry["entry"] == "task"]
        known = [entry["task"] for entry in tasks if task.is_described_by(entry)]
        if known:
            record.task_id = known[0]
        else:
            record.task_id = digest_of(json.dumps(task.description()))
            record._add("task", task.description())
        for entry in entries:
            if entry["task"] == record.task_id:
                record._apply(entry)
            elif entry["entry"] == "round":
                record.ids_of_other_tasks.update(digest_of(entry["task"], *row["texts"]) for row in entry["rows"])
        return record

    def id_of(self, texts: Texts) -> str:
        return digest_of(self.task_id, *texts)

    def rounds_of(self, log: int) -> list[Round]:
        return [each for each in self.rounds if each.log == log]

    def was_drawn(self, texts: Texts | None) -> bool:
        """Returns whether a row was drawn to go on a sheet."""
        return texts in self._asked

    def labels(self) -> dict[Texts, Given]:
        """Returns the label of each row that has one. A row whose labels disagree has none."""
        settled = {texts: self._most_trusted(texts) for texts in self._standing}
        return {texts: given[-1] for texts, given in settled.items() if _agree(given)}

    def disagreements(self) -> dict[Texts, list[Given]]:
        """Returns the rows that were given two labels, neither of which corrects the other."""
        settled = {texts: self._most_trusted(texts) for texts in self._standing}
        return {texts: given for texts, given in settled.items() if not _agree(given)}

    def is_answered(self, texts: Texts) -> bool:
        """Returns whether a person or a file has said anything of this row, even that they cannot tell."""
        return any(each.by != MODEL for each in self._standing.get(texts, []))

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Saves the entries that a block adds: all of them or, if the process is killed, none."""
        yield
        if all(entry["entry"] == "task" for entry in self._unsaved):
            return
        lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in self._unsaved)
        earlier = self.path.read_bytes() if self.path.exists() else b""
        if earlier and not earlier.endswith(b"\n"):
            earlier += b"\n"
        with written_whole(self.path) as scratch:
            scratch.write_bytes(earlier + lines.encode())
        self._unsaved = []

    def add_log(self, number: int, description: dict[str, Any]) -> None:
        self._add("log", {"number": number, **description})

    def add_round(self, log: int, draws: list[Draw], judges: dict[str, Any] | None = None) -> None:
        rows = [asdict(draw) for draw in draws]
        self._add("round", {"number": len(self.rounds) + 1, "log": log, "judges": judges, "rows": rows})

    def add_sheet(self, file: str, rows: list[Texts], shown: dict[Texts, Label]) -> None:
        """Notes the labels that a new sheet shows, so that reading them back undoes no correction."""
        self._add("sheet", {"file": file, "rows": {self.id_of(texts): shown.get(texts) for texts in rows}})

    def add_labels(self, file: str, by: str, labelled: Iterable[tuple[Texts, Label]]) -> int:
        """Adds what a file holds that it did not hold when it was last seen. Returns for how many rows that is so."""
        held: dict[Texts, list[Label]] = defaultdict(list)
        for texts, label in labelled:
            if not _is_among(label, held[texts]):
                held[texts].append(label)

        changed = 0
        for texts, labels in held.items():
            before = self._last_seen[file].get(texts, [])
            if len(before) == len(labels) and all(_is_among(label, before) for label in labels):
                continue
            changed += 1
            is_correction = bool(before) or self._has_only_lost_sheets(texts)
            for label in labels:
                self._add_label(texts, Given(label, by, file), is_correction=is_correction)
                is_correction = False
        return changed

    def _add_label(self, texts: Texts, given: Given, *, is_correction: bool) -> None:
        round_number, chance = self._drawn.get(texts, (None, None))
        drawing = {"round": round_number, "chance": chance}
        self._add(
            "label", {"id": self.id_of(texts), "texts": texts, **asdict(given), **drawing, "corrects": is_correction}
        )

    def _has_only_lost_sheets(self, texts: Texts) -> bool:
        """A sheet that is no longer there was renamed or sent on, so what it is now called may correct it."""
        sheets = [each.file for each in self._standing.get(texts, []) if each.by == PERSON]
        return bool(sheets) and not any((self.path.parent / sheet).exists() for sheet in sheets)

    def _most_trusted(self, texts: Texts) -> list[Given]:
        given = self._standing[texts]
        best = min((each.by for each in given), key=_BY_TRUST.index)
        trusted = [each for each in given if each.by == best]
        return [each for each in trusted if each.label != CANNOT_TELL] or trusted

    def _add(self, kind: str, fields: dict[str, Any]) -> None:
        entry = {"format_version": FORMAT_VERSION, "entry": kind, "task": self.task_id, **fields}
        self._unsaved.append(entry)
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        kind = entry["entry"]
        if kind == "log":
            self.logs[entry["number"]] = entry
        elif kind == "round":
            draws = [Draw(**row) for row in entry["rows"]]
            self.rounds.append(Round(entry["number"], entry["log"], draws, entry["judges"]))
            for draw in draws:
                self.rows[self.id_of(draw.texts)] = draw.texts
                self._drawn[draw.texts] = (entry["number"], draw.chance)
            if not self.logs[entry["log"]].get("whole"):
                self._asked.update(draw.texts for draw in draws)
        elif kind == "sheet":
            shown = {self.rows[row]: label for row, label in entry["rows"].items()}
            self.sheets[entry["file"]] = list(shown)
            self._last_seen[entry["file"]] = {texts: [label] for texts, label in shown.items() if label is not None}
        elif kind == "label":
            self._apply_label(entry)

    def _apply_label(self, entry: dict[str, Any]) -> None:
        texts = tuple(entry["texts"])
        given = Given(entry["label"], entry["by"], entry["file"])
        self.rows[self.id_of(texts)] = texts
        if entry["corrects"]:
            self._standing[texts] = [each for each in self._standing[texts] if each.by != given.by]
            self._last_seen[given.file].pop(texts, None)
        self._standing[texts].append(given)
        self._last_seen[given.file].setdefault(texts, []).append(given.label)


def read_entries(path: Path) -> list[dict[str, Any]]:
    """Returns the entries of every task in a record."""
    if not path.exists():
        return []
    entries = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            version, _, _ = entry["format_version"], entry["entry"], entry["task"]
        except (ValueError, LookupError, TypeError) as error:
            raise UsageError(
                f"Line {number} of {path} is not an entry of a record of labels. If you changed the line, undo that. "
                "If the file is your own, choose another --output_dir."
            ) from error
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format version {version}, which is newer than this release. Upgrade msft-trainer."
            )
        entries.append(entry)
    return entries


def _is_among(label: Label, labels: list[Label]) -> bool:
    return any(is_same(label, other) for other in labels)


def _agree(given: list[Given]) -> bool:
    return all(is_same(each.label, given[0].label) for each in given)
