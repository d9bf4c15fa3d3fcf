"""The production rows of a fix: the log that it is about, every label so far, and the rows to label next."""

import logging
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from msft_trainer.data.label_names import some
from msft_trainer.data.options import ProductionOptions
from msft_trainer.data.production import CANNOT_TELL, SOURCE, Label, label_columns_of, read_log
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.labelling import logged_answers, pool
from msft_trainer.labelling.pool import POOL_ROWS, Pool
from msft_trainer.labelling.record import FILE, MODEL, RECORD_FILE, Draw, Record
from msft_trainer.labelling.release_picks import PICKS_FILE, adopt_picks
from msft_trainer.labelling.sheets import SHEET, FilledSheet, cells_of, sheets_in
from msft_trainer.labelling.task import Task, Texts
from msft_trainer.models.predictor import Predictor

logger = logging.getLogger(__name__)

_WHOLE_SHARE = 0.95
"""A file with labels in so many of its rows is labelled whole. The few others count as skipped."""
_SAME_LOG, _SAME_LOG_WITH_NEW_LABELS = 0.8, 0.1
"""The share of a log's texts that an earlier one must have had to stand for it. A log may move on while one labels."""


@dataclass
class _Log:
    """What is kept of a log once it has been read."""

    source: str
    rows: int
    pool: Pool
    labels: dict[Texts, list[Label]]
    """Those that the file itself holds. A text has several if its copies are evenly divided."""
    labelled_share: float
    sign_of_a_model: str | None


class Production:
    """Building it reads the production file and the sheets of the output folder, and records the labels on those.

    Attributes:
        record: Every label of the task so far.
        is_sheet_given: Whether the production file is a sheet, and not a log.
        log_number: Which of the record's logs this fix is about. It is known once `settle` has been called.
        pool: The rows that stand for that log.
    """

    log_number: int
    pool: Pool

    def __init__(self, rows: Any, task: Task, options: ProductionOptions, folder: Path) -> None:
        self.task = task
        self.folder = folder
        self._options = options
        self._path = Path(rows).expanduser() if isinstance(rows, str | PathLike) else None
        self.record = self._open_record()

        cells = cells_of(rows, self.record, options.production_encoding)
        self._sheet = None if cells is None else FilledSheet(cells, self._name_of(self._path), self.record)
        self._log: _Log | None = None
        with self.record.adding():
            self._adopt_picks(cells)
            self.is_sheet_given = self._sheet is not None and self._sheet.is_sheet
            if not self.is_sheet_given:
                self._log = self._read_log(rows)
            self._has_new_labels = self._take_labels_from_sheets() > 0

    def settle(self, model: Predictor) -> None:
        """Decides which log this fix is about, and records that log's own labels unless they are the model's."""
        with self.record.adding():
            if self._log is None:
                self._settle_on_the_sheets_log()
            else:
                self._settle_on(self._log, self._who_labelled(self._log, model))
        self._name_disagreements()

    def _open_record(self) -> Record:
        """A sheet that lies in the output folder of another fix brings that folder's record with it."""
        beside = None if self._path is None else self._path.parent / RECORD_FILE
        own = self.folder / RECORD_FILE
        if beside is not None and beside.exists() and not own.exists() and self._path in sheets_in(beside.parent):
            shutil.copytree(beside.parent / pool.FOLDER, self.folder / pool.FOLDER, dirs_exist_ok=True)
            shutil.copyfile(beside, own)
        return Record.open(self.folder, self.task)

    def _adopt_picks(self, cells: Any) -> None:
        folders = [self.folder]
        if self._path is not None and self._path.name.startswith(SHEET):
            folders.append(self._path.parent)
        folders = [folder for folder in folders if (folder / PICKS_FILE).exists()]
        if self.record.rounds or not folders:
            return
        adopt_picks(self.record, folders[0])
        if cells is not None:
            self._sheet = FilledSheet(cells, self._name_of(self._path), self.record)

    def _name_of(self, path: Path | None) -> str:
        """Returns the name by which the record knows a file: its own within the output folder, and else its path."""
        if path is None:
            return SOURCE
        if path.resolve().parent == self.folder.resolve():
            return path.name
        return str(path.resolve())

    def _take_labels_from_sheets(self) -> int:
        taken = 0
        for path in sheets_in(self.folder):
            if self._path is not None and self._path.exists() and path.samefile(self._path):
                continue
            cells = cells_of(path, self.record, None)
            if cells is None:
                raise UsageError(f"{path} is too large for a sheet. Move it out of the output folder.")
            sheet = FilledSheet(cells, path.name, self.record)
            if (sheet.has_ids or path.name.startswith(SHEET)) and not sheet.is_of_another_task:
                taken += sheet.take_labels()
        if self._sheet is not None and self.is_sheet_given:
            if self._sheet.is_of_another_task:
                raise UsageError(
                    f"{self._path or SOURCE} was drawn for another task than the labels in {self.task.form.columns}. "
                    "Give the training file and the label column that it was made with."
                )
            taken += self._sheet.take_labels()
        if taken:
            logger.info("New labels taken into %s: %d.", self.record.path, taken)
        return taken

    def _read_log(self, rows: Any) -> _Log:
        form = self.task.form
        log = read_log(rows, self.task.text_columns, self._options)
        columns = label_columns_of(log, form, self._options)
        labels = form.read(log.frame[columns], log.source) if columns else []
        labelled = [row for row, label in enumerate(labels) if label is not None]
        if not labelled and (unread := logged_answers.unread_label_columns(log, form)):
            logger.warning(
                "The column %s of %s holds labels, which were not used. If people gave them, name it with "
                "--production_label_column_name.",
                some(unread),
                log.source,
            )
        shown = [name for name in logged_answers.shown_columns(log, form) if name not in columns]
        sampled = Pool.of(log, shown)
        is_named = bool(self._options.production_label_column_name)
        return _Log(
            source=log.source,
            rows=len(log.frame),
            pool=sampled,
            labels=_commonest_labels(log, labels, labelled, sampled),
            labelled_share=len(labelled) / len(log.frame),
            sign_of_a_model=logged_answers.sign_of_a_model(log.frame, labels, self.task, is_named=is_named),
        )

    def _who_labelled(self, log: _Log, model: Predictor) -> str | None:
        """Returns who gave the labels of a log, or None if it has none that can be used."""
        usable = {texts: labels[0] for texts, labels in log.labels.items() if labels[0] != CANNOT_TELL}
        if not usable:
            return None
        cure = "If people gave them, keep only their column, and name it with --production_label_column_name."
        is_vouched_for = bool(self._options.production_label_column_name) and log.sign_of_a_model is None
        may_be_own = log.labelled_share >= _WHOLE_SHARE and not is_vouched_for
        if may_be_own and logged_answers.are_own_answers(usable, model, self.task):
            logger.warning("The labels of %s are the model's own answers, so they were not used. %s", log.source, cure)
            return None
        if log.sign_of_a_model is not None:
            message = "The rows of %s are model-labelled, since %s. They teach, but prove nothing. %s"
            logger.warning(message, log.source, log.sign_of_a_model, cure)
            return MODEL
        if log.labelled_share < _WHOLE_SHARE:
            logger.warning(
                "Only %.0f%% of the rows of %s have a label. Those teach, but cannot stand for the others, so only "
                "rows that are drawn here can prove a gain.",
                100 * log.labelled_share,
                log.source,
            )
        return FILE

    def _settle_on(self, log: _Log, labelled_by: str | None) -> None:
        record = self.record
        if labelled_by is not None:
            labelled = [(texts, label) for texts, labels in log.labels.items() for label in labels]
            record.add_labels(self._name_of(self._path), labelled_by, labelled)
        is_whole = labelled_by == FILE and log.labelled_share >= _WHOLE_SHARE

        earlier = None if is_whole else self._earlier_log_like(log.pool)
        if earlier is not None and record.logs[earlier]["source"] != PICKS_FILE:
            self.log_number = earlier
            self.pool = Pool.load(self.folder / record.logs[earlier]["pool"])
            if (new_share := 1 - log.pool.share_in(self.pool)) >= 0.01:
                message = "%.0f%% of the texts of %s came after its rows were drawn. The figures do not cover those."
                logger.warning(message, 100 * new_share, log.source)
            return

        description = {"source": log.source, "rows": log.rows, "pool": log.pool.save(self.folder), "whole": is_whole}
        same = [number for number, each in record.logs.items() if description.items() <= each.items()]
        self.pool = log.pool
        self.log_number = earlier or next(iter(same), len(record.logs) + 1)
        if not same:
            record.add_log(self.log_number, description)
        if is_whole:
            self._draw_the_whole_file()

    def _draw_the_whole_file(self) -> None:
        weighted = zip(self.pool.rows, self.pool.weights.tolist(), strict=True)
        answered = {texts: weight for texts, weight in weighted if self.record.is_answered(texts)}
        if not self.record.rounds_of(self.log_number):
            draws = [Draw(texts, weight, chance=1.0, had_label=True) for texts, weight in answered.items()]
            self.record.add_round(self.log_number, draws)

    def _earlier_log_like(self, given: Pool) -> int | None:
        """Returns the number of the latest log that can stand for the given one."""
        least = _SAME_LOG_WITH_NEW_LABELS if self._has_new_labels else _SAME_LOG
        for number, entry in reversed(self.record.logs.items()):
            path = self.folder / entry["pool"]
            if entry.get("whole") or not path.exists():
                continue
            stored = Pool.load(path)
            if entry["source"] == PICKS_FILE:  # Its pool was not kept, and a large log's is now another sample.
                if stored.share_in(given) >= _SAME_LOG * min(1, POOL_ROWS / given.weights.sum()):
                    return number
            elif given.share_in(stored) >= least:
                return number
            least = _SAME_LOG
        return None

    def _settle_on_the_sheets_log(self) -> None:
        assert self._sheet is not None
        rows = set(self._sheet.rows)
        shared = {each.number: sum(draw.texts in rows for draw in each.draws) for each in self.record.rounds}
        if not any(shared.values()):
            raise UsageError(
                f"{self._path or SOURCE} is a sheet, but {self.record.path} does not hold its rows' weights. Give the "
                "--output_dir that the sheet came from, or give the log as --production_file to draw new rows."
            )
        by_log = Counter[int]()
        for each in reversed(self.record.rounds):
            by_log[each.log] += shared[each.number]
        self.log_number = by_log.most_common(1)[0][0]
        self.pool = Pool.load(self.folder / self.record.logs[self.log_number]["pool"])

    def _name_disagreements(self) -> None:
        disputed = self.record.disagreements()
        if not disputed:
            return
        cases = [
            f"{texts[0]!r:.50} is " + " and ".join(f"{each.label!r} in {each.file}" for each in given)
            for texts, given in list(disputed.items())[:5]
        ]
        message = "The labels of %d rows disagree, so those rows are left out until you correct one: %s."
        logger.warning(message, len(disputed), "; ".join(cases))


def _commonest_labels(
    log: Table, labels: list[Label | None], labelled: list[int], sampled: Pool
) -> dict[Texts, list[Label]]:
    """Returns the label that most copies of each text have: for the pool's texts, and for as many others."""
    in_pool = set(sampled.rows)
    votes: dict[Texts, Counter[Any]] = defaultdict(Counter)
    rows = log.frame[log.text_columns].iloc[np.array(labelled, dtype=int)].itertuples(index=False, name=None)
    others = 0
    for row, texts in zip(labelled, rows, strict=True):
        if texts not in in_pool and texts not in votes:
            others += 1
            if others > POOL_ROWS:
                continue
        label = labels[row]
        votes[texts][tuple(label) if isinstance(label, list) else label] += 1
    return {texts: _winners(counts) for texts, counts in votes.items()}


def _winners(votes: Counter[Any]) -> list[Label]:
    winners = [label for label, count in votes.items() if count == max(votes.values())]
    return [list(label) if isinstance(label, tuple) else label for label in winners]
