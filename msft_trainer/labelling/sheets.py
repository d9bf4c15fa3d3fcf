"""A sheet is a view of the record: the drawn rows, each with its id, and a cell for its label."""

import logging
from codecs import BOM_UTF8
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.data.columns import USUAL_NAMES, find_column, has_columns
from msft_trainer.data.files import SUFFIXES
from msft_trainer.data.formats import may_hold_words, numbered, read_cells
from msft_trainer.data.formulas import without_apostrophe
from msft_trainer.data.label_names import some
from msft_trainer.data.output import written_whole
from msft_trainer.data.production import Label
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.labelling.logged_answers import sign_of_a_model
from msft_trainer.labelling.record import MODEL, PERSON, RECORD_FILE, Record
from msft_trainer.labelling.task import Texts

logger = logging.getLogger(__name__)

SHEET, ID_COLUMN = "to_label", "msft_id"
_LARGEST_SHEET_BYTES = 32_000_000
_HEADER_BYTES = 100_000


def write_sheet(record: Record, rows: list[Texts], other_cells: dict[Texts, dict[str, str]]) -> Path:
    """Writes the rows, with the labels that they have so far, under a name that no file has."""
    task, folder, labels = record.task, record.path.parent, record.labels()
    shown = {texts: labels[texts].label for texts in rows if texts in labels and record.is_answered(texts)}
    lines = [
        {
            ID_COLUMN: record.id_of(texts),
            **other_cells.get(texts, {}),
            **dict(zip(task.text_columns, texts, strict=True)),
            **dict(zip(task.form.columns, task.cells(shown.get(texts)), strict=True)),
        }
        for texts in rows
    ]
    stems = (SHEET if number == 1 else f"{SHEET}_{number}" for number in count(1))
    path = folder / f"{next(stem for stem in stems if not any(folder.glob(f'{stem}.*')))}.csv"
    with record.adding():
        record.add_sheet(path.name, rows, shown)
    with written_whole(path) as scratch:
        write_table(pd.DataFrame(lines, dtype=object), scratch, for_spreadsheet=True)
        scratch.write_bytes(BOM_UTF8 + scratch.read_bytes())  # Without it, Excel takes the file for Latin-1.
    return path


def sheets_in(folder: Path) -> list[Path]:
    """Returns the files of a folder that may be sheets, in the order in which they were saved."""
    tables = [path for path in folder.glob("[!.~]*") if path.suffix.lower() in SUFFIXES and path.is_file()]
    sheets = [
        path
        for path in tables
        if path.name.startswith(SHEET)
        or (path.name != RECORD_FILE and may_hold_words(path, [ID_COLUMN], _HEADER_BYTES))
    ]
    return sorted(sheets, key=lambda path: (path.stat().st_mtime_ns, path.name))


def cells_of(rows: Any, record: Record, encoding: str | None) -> pd.DataFrame | None:
    """Returns the cells of what may be a sheet. None for what cannot be one, such as a folder or a large file.

    A sheet's rows are known by their ids, so it does no harm if a spreadsheet has garbled their texts.
    """
    if isinstance(rows, pd.DataFrame):
        cells = numbered(rows)
    elif hasattr(rows, "to_pandas") and ID_COLUMN in rows.column_names:
        cells = numbered(rows.to_pandas())
    elif isinstance(rows, str | PathLike) and (path := Path(rows).expanduser()).is_file():
        if path.stat().st_size > _LARGEST_SHEET_BYTES or path.suffix.lower() not in SUFFIXES:
            return None
        expected = [ID_COLUMN, *USUAL_NAMES, *record.task.text_columns, *record.task.form.columns]
        is_wide = path.read_bytes()[:2] in (b"\xff\xfe", b"\xfe\xff")  # Excel's "Unicode text".
        cells = read_cells(path, expected, "utf-16" if is_wide else encoding or "utf-8", "replace")
    else:
        return None
    return cells.rename(columns=lambda name: without_apostrophe(str(name).strip()))


class FilledSheet:
    """The cells of a sheet, matched with the rows of the record."""

    def __init__(self, cells: pd.DataFrame, name: str, record: Record) -> None:
        self._cells = cells
        self._name = name
        self._record = record
        self._ids = [str(cell).strip() for cell in self._column(ID_COLUMN)]
        self.texts = self._written_texts()
        self.rows = self._matched_rows()
        """The record's row for each of the sheet's, or None where it matches none."""

    @property
    def has_ids(self) -> bool:
        return has_columns(self._cells, [ID_COLUMN])

    @property
    def is_of_another_task(self) -> bool:
        return bool(self._record.ids_of_other_tasks.intersection(self._ids))

    @property
    def is_sheet(self) -> bool:
        """Whether it is a sheet and not a log. Without ids, it must have a label column, and mostly drawn rows."""
        if self.has_ids:
            return True
        has_label_column = has_columns(self._cells, self._record.task.form.columns)
        return has_label_column and 2 * sum(map(self._record.was_drawn, self.rows)) > len(self.rows)

    def take_labels(self) -> int:
        """Adds its new labels to the record, and returns how many those are."""
        labelled: list[tuple[Texts, Label]] = []
        strangers: list[int] = []
        lost: list[int] = []
        labels = self._labels()
        for line, row, texts, label in zip(self._cells.index, self.rows, self.texts, labels, strict=True):
            if label is None:
                continue
            if row is None or not self._record.was_drawn(row):
                (strangers if texts else lost).append(line)
            if row or texts:
                labelled.append((row or texts, label))
        unit = f"{self._cells.index.name}s"
        if strangers:
            message = (
                "%s: %d labelled rows match no drawn row (%s %s). They teach, but have no weight and prove nothing."
            )
            logger.warning(message, self._name, len(strangers), unit, some(strangers))
        if lost:
            message = "%s: %d labelled rows have no known id and no text (%s %s), so they could not be used."
            logger.warning(message, self._name, len(lost), unit, some(lost))
        sign = sign_of_a_model(self._cells, labels, self._record.task, is_named=True)
        if sign is not None:
            logger.warning("%s is model-labelled, since %s. Its labels teach, but prove nothing.", self._name, sign)
        return self._record.add_labels(self._name, PERSON if sign is None else MODEL, labelled)

    def _column(self, name: str) -> list[Any]:
        if not has_columns(self._cells, [name]):
            return [None] * len(self._cells)
        return self._cells[find_column(self._cells, name, self._name)].tolist()

    def _written_texts(self) -> list[Texts]:
        """Returns each row's texts as they stand in the sheet, or nothing where one is missing."""
        written = []
        for cells in zip(*map(self._column, self._record.task.text_columns), strict=True):
            is_whole = all(pd.api.types.is_scalar(cell) and pd.notna(cell) and str(cell).strip() for cell in cells)
            written.append(tuple(without_apostrophe(str(cell)) for cell in cells) if is_whole else ())
        return written

    def _matched_rows(self) -> list[Texts | None]:
        """A person labels the text that they see, so an exact text outranks an id, and an id an edited text."""
        known = self._record.rows
        exact = set(known.values())
        alike: dict[Texts, list[Texts]] = {}
        for row in exact:
            alike.setdefault(_without_spacing(row), []).append(row)

        rows: list[Texts | None] = []
        for row_id, texts in zip(self._ids, self.texts, strict=True):
            candidates = alike.get(_without_spacing(texts), [])
            if known.get(row_id) in candidates:
                rows.append(known[row_id])
            elif texts in exact:
                rows.append(texts)
            elif len(candidates) == 1:
                rows.append(candidates[0])
            else:
                rows.append(known.get(row_id))
        return rows

    def _labels(self) -> list[Label | None]:
        """Returns the labels in the task's own column or, if that is empty, in another that plainly holds them."""
        form, cells = self._record.task.form, self._cells
        labels: list[Label | None] = [None] * len(cells)
        if has_columns(cells, form.columns):
            labels = form.read(cells[[find_column(cells, name, self._name) for name in form.columns]], self._name)

        own = {name.casefold() for name in (*form.columns, *self._record.task.text_columns)}
        others = [name for name, column in cells.items() if name.casefold() not in own and form.is_held_by(column)]
        if not others or len(form.columns) > 1 or not self.has_ids:
            return labels
        if any(label is not None for label in labels):
            logger.warning("%s: the column %s also holds labels, which were not used.", self._name, some(others))
            return labels
        if len(others) > 1:
            raise UsageError(
                f"{self._name} has labels in the columns {some(others)}, and none in {form.columns[0]!r}. "
                "Move them there, with a sheet of its own for each person."
            )
        logger.info("%s: the labels are in the column %r.", self._name, others[0])
        return form.read(cells[others], self._name)


def _without_spacing(texts: Texts) -> Texts:
    """A spreadsheet trims cells, changes line endings and keeps or drops a leading apostrophe."""
    return tuple(" ".join(text.split()).lstrip("'") for text in texts)
