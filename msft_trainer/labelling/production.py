"""The production rows of a fix: those that have a label, and the sheet on which a person labels more."""

import json
import logging
from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.columns import has_columns
from msft_trainer.data.formats import SUFFIXES
from msft_trainer.data.label_lists import LabelLists
from msft_trainer.data.near_copies import copies_of, near_copy_ids, text_keys
from msft_trainer.data.output import write_json, written_whole
from msft_trainer.data.table import Table
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.picking import pick
from msft_trainer.models.predictor import Predictor
from msft_trainer.runs.arguments import DataArguments
from msft_trainer.runs.splits import Splits

logger = logging.getLogger(__name__)

SHEET, PICKS_FILE = "to_label", "picked.json"
POOL_ROWS = 5_000


@dataclass
class Sheet:
    path: str
    rows: int
    labelled_rows: int
    drawn_from: int


class Production:
    """`table` has the file's rows, with any label that a sheet in the output folder gives them."""

    def __init__(self, rows: Any, splits: Splits, data: DataArguments, folder: Path, seed: int) -> None:
        self._splits, self._data, self._folder, self._seed = splits, data, folder, seed
        self.table, self._path = (
            splits.read_production(rows, data),
            Path(rows) if isinstance(rows, str | Path) else None,
        )
        self._picks = _read_picks(folder) | (_read_picks(self._path.expanduser().parent) if self._path else {})
        is_small = len(self.table.frame) <= len(self._picks)
        keys = text_keys(self.table.texts) if is_small else []
        self.is_sheet = is_small and np.mean([key in self._picks for key in keys]) > 0.5 and self._has_label_column()
        self._sheets: dict[Path, Table] = {}
        if self.is_sheet:
            self._restore_texts(keys)
        else:
            self._take_labels_from_sheets()
        self.labelled = self._usable_rows()
        weights = [self._picks.get(key, {}).get("weight", 1.0) for key in text_keys(self.labelled.texts)]
        self.weights = np.array(weights) if self.is_sheet or not self.table.is_labelled.all() else np.ones(len(weights))

    @property
    def is_enough(self) -> bool:
        labels = self._splits.target.encode(self.labelled) if len(self.labelled.frame) >= FEWEST_LABELS else None
        return labels is not None and len(np.unique(self._splits.target.strata(labels))) > 1

    def check_request(self, rows_to_label: int | None) -> None:
        if self.is_sheet and not self.table.is_labelled.any():
            columns = " and ".join(self._splits.tables["train"].label_columns)
            raise UsageError(
                f"No row of {self.table.source} has a label yet. Fill in its column {columns}, and save it."
            )
        if self.is_sheet and (rows_to_label or 0) > len(self.table.frame):
            raise UsageError(
                f"{self.table.source} has no more rows to pick. Give the file that it was picked from as "
                "--production_file: the labels so far are kept."
            )

    def sheet(self, wanted: int, model: Predictor) -> Sheet | None:
        """Writes the rows that have a label, and as many others as make up `wanted`. None if none are needed."""
        table, done = self.table, np.flatnonzero(self.table.is_labelled)
        if self.is_sheet or len(done) >= min(wanted, len(table.frame)):
            return None
        sample = np.random.default_rng(self._seed).permutation(np.flatnonzero(~table.is_labelled))[:POOL_ROWS]
        for path, sheet in self._sheets.items():
            if sheet.is_labelled.any() and len(sheet.frame) >= wanted:
                return Sheet(str(path), len(sheet.frame), int(sheet.is_labelled.sum()), len(sample))
        ids = near_copy_ids(table.take(np.concatenate([done, sample])).texts)
        pool = sample[~pd.Series(ids).duplicated().to_numpy()[len(done) :]]
        pool = pool[~copies_of(self._splits.tables["train"].texts, table.take(pool).texts)]
        if not len(pool):
            logger.warning("Every production row without a label is a copy of a labelled one, so none was picked.")
            return None
        texts, target = table.take(pool).texts, model.target
        answers = target.strata(target.from_outputs(model.outputs(texts)))
        picked, weights = pick(list(map(" ".join, zip(*texts, strict=True))), answers, wanted - len(done), self._seed)
        return Sheet(str(self._write(done, pool[picked], weights)), len(done) + len(picked), len(done), len(sample))

    def _write(self, done: np.ndarray, new: np.ndarray, weights: np.ndarray) -> Path:
        table, train = self.table, self._splits.tables["train"]
        assert table.cells is not None
        cells = table.cells.iloc[np.concatenate([done, new])].astype(object)
        for name, labels in _label_cells(table.take(done), train).items():
            own = cells.rename(columns=str.strip)
            column = cells.columns[own.columns.get_loc(table.column(name).name)] if has_columns(own, [name]) else name
            cells[column] = [*labels, *[None] * len(new)]
        texts = table.take(new).texts
        for key, row, weight in zip(text_keys(texts), zip(*texts, strict=True), weights.tolist(), strict=True):
            self._picks[key] = {"texts": row, "weight": weight}
        write_json(self._folder / PICKS_FILE, {"format_version": 1, "rows": list(self._picks.values())})
        names = (self._folder / f"{SHEET}{f'_{number}' * (number > 1)}.csv" for number in count(1))
        path = next(path for path in names if not path.exists() or self._is_free(path))
        with written_whole(path) as scratch:
            write_table(cells, scratch, for_spreadsheet=True)
            scratch.write_bytes(BOM_UTF8 + scratch.read_bytes())  # Without it, Excel takes the file for Latin-1.
        return path

    def _is_free(self, path: Path) -> bool:
        is_input = self._path is not None and path.samefile(self._path.expanduser())
        return not is_input and not self._splits.read_production(path, self._data).is_labelled.any()

    def _has_label_column(self) -> bool:
        return has_columns(self.table.frame, self._splits.tables["train"].label_columns)

    def _restore_texts(self, keys: list[str]) -> None:
        """A sheet guards a text that looks like a formula, and a spreadsheet changes spaces and quotes."""
        for row, key in enumerate(keys):
            if key in self._picks:
                self.table.frame.loc[row, self.table.text_columns] = self._picks[key]["texts"]

    def _take_labels_from_sheets(self) -> None:
        paths = [path for path in self._folder.glob(f"{SHEET}*") if path.suffix.lower() in SUFFIXES]
        sheets = {path: self._splits.read_production(path, self._data) for path in sorted(paths, key=_saved_at)}
        if not any(sheet.is_labelled.any() for sheet in sheets.values()):
            return
        table, train = self.table, self._splits.tables["train"]
        rows = {key: row for row, key in reversed(list(enumerate(text_keys(table.texts))))}
        labels = _labels(table)
        for path, sheet in sheets.items():
            found = [
                (rows[key], label)
                for key, label in zip(text_keys(sheet.texts), _labels(sheet), strict=True)
                if key in rows
            ]
            if 2 * len(found) > len(sheet.frame):
                self._sheets[path] = sheet
            if taken := {row: label for row, label in found if label is not None and not table.is_labelled[row]}:
                logger.info("Labels taken from %s: %d.", path, len(taken))
                labels = [taken.get(row, label) for row, label in enumerate(labels)]
        if train.label_lists is not None:
            self.table = replace(table, label_lists=LabelLists(labels, train.label_lists.names, train.label_delimiter))
        else:
            column = table.label_column or str(train.label_column)
            self.table = replace(table, frame=table.frame.assign(**{column: labels}), label_column=column)

    def _usable_rows(self) -> Table:
        table = self.table.take(np.flatnonzero(self.table.is_labelled))
        if not len(table.frame):
            return table
        if self.is_sheet and (blank := len(self.table.frame) - len(table.frame)):
            logger.warning("Rows of %s that have no label yet, and were left out: %d.", table.source, blank)
        if (
            table.label_column
            and "prediction" in table.frame
            and _labels(table) == [*map(str, table.frame["prediction"])]
        ):
            logger.warning(
                "The production rows are model-labelled, since every label equals the column `prediction`. Their "
                "figures measure agreement with that model, and not the truth."
            )
        if (is_known := copies_of(self._splits.tables["train"].texts, table.texts)).any():
            logger.warning(
                "Labelled production rows that are also training rows, and were dropped: %d.", is_known.sum()
            )
        return table.take(np.flatnonzero(~is_known))


def _saved_at(path: Path) -> int:
    return path.stat().st_mtime_ns


def _labels(table: Table) -> list[Any]:
    if table.label_lists is not None:
        return list(table.label_lists.rows)
    return table.frame[table.label_column].tolist() if table.label_column else [None] * len(table.frame)


def _label_cells(labelled: Table, train: Table) -> dict[str, list[Any]]:
    """The labels as the training file spells them."""
    labels = _labels(labelled)
    if train.label_column is None:
        return {name: [int(name in row) for row in labels] for name in train.label_columns}
    joins = train.label_lists is not None and train.label_delimiter
    return {train.label_column: [joins.join(row) or "[]" for row in labels] if joins else labels}


def _read_picks(folder: Path) -> dict[str, dict[str, Any]]:
    if not (path := folder / PICKS_FILE).exists():
        return {}
    try:
        return {text_keys([[text] for text in row["texts"]])[0]: row for row in json.loads(path.read_bytes())["rows"]}
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{path} is damaged, or is not from `msft fix`. Move it away.") from error
