"""The one reader of users' data: files, a DataFrame or a `Dataset` in, a checked `Table` out."""

import logging
import re
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data import label_lists
from msft_trainer.data.columns import (
    USUAL_NAMES,
    are_preference_columns,
    check_has_header,
    choose_label_columns,
    choose_text_columns,
    find_column,
    has_columns,
    is_prose,
    usual_text_names,
)
from msft_trainer.data.formats import CLASS_NAMES, numbered, read_cells, with_class_names
from msft_trainer.data.formulas import without_apostrophe
from msft_trainer.data.header import HAS_HEADER
from msft_trainer.data.joining import FILE_SIZES, each_file
from msft_trainer.data.label_cells import plain_labels
from msft_trainer.data.label_lists import LabelLists
from msft_trainer.data.nested import with_all_fields, with_named_fields
from msft_trainer.data.options import MULTI_LABEL, ReadOptions, TargetOptions
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000
_NUMERAL = re.compile(r"[+-]?\d[\d.,]*")
_GAP = re.compile(r"nan?|n/a|null|none|-?inf(inity)?|[-?]|#[a-z/0]+[!?]?", re.IGNORECASE)


@dataclass
class Table:
    """The usable rows. Texts are exact strings, labels are stripped strings, and other columns are as read."""

    frame: pd.DataFrame
    text_columns: list[str]
    label_column: str | None
    source: str
    skipped: dict[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""
    label_lists: LabelLists | None = None
    """For multi-label data. With one column per label, there is no `label_column`."""
    class_names: list[str] | None = None
    """The classes in the order of their numbers, where the labels are a `ClassLabel`."""
    cells: pd.DataFrame | None = None
    """For prediction: every column exactly as it was read, by line or row number."""

    @property
    def is_labelled(self) -> np.ndarray:
        if self.label_lists is not None:
            return np.array([row is not None for row in self.label_lists.rows])
        return (
            np.zeros(len(self.frame), bool)
            if self.label_column is None
            else self.frame[self.label_column].notna().to_numpy()
        )

    @property
    def label_delimiter(self) -> str | None:
        return None if self.label_lists is None else self.label_lists.delimiter

    @property
    def label_columns(self) -> list[str]:
        if self.label_column is not None:
            return [self.label_column]
        return (self.label_lists and self.label_lists.names) or []

    def column(self, name: str) -> pd.Series:
        """Returns a column by its name in any case, or a nested field by its dotted name."""
        frame = with_named_fields(self.frame, [name])
        return frame[find_column(frame, name, self.source)]

    @property
    def texts(self) -> list[list[str]]:
        """One list per text column."""
        return [self.frame[name].tolist() for name in self.text_columns]

    def sample(self, size: int | None, seed: int = 0) -> "Table":
        """At most so many rows, in their own order."""
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self.frame))[:size]))

    def take(self, rows: np.ndarray) -> "Table":
        lists = self.label_lists and replace(self.label_lists, rows=[self.label_lists.rows[row] for row in rows])
        return replace(self, frame=self.frame.iloc[rows].reset_index(drop=True), label_lists=lists, cells=None)


def read_rows(rows: Any, options: ReadOptions, *, source: str, **reading: Any) -> Table:
    """From a path, a DataFrame or a `Dataset`. `source` names rows from memory."""
    if isinstance(rows, str | PathLike):
        return read_table(rows, options, **reading)
    return as_table(rows, options, source=source, **reading)


def read_table(
    path: str | PathLike[str],
    options: ReadOptions,
    *,
    for_prediction: bool = False,
    saved: ReadOptions | None = None,
    quiet: bool = False,
) -> Table:
    """Reads a file, a folder or a glob of files.

    With `for_prediction`, the label is optional and rows without a text or label are kept. The columns that a model has
    `saved` are read if the file has them and `options` names no others. With `quiet`, rows without a label are
    expected.
    """
    expected = [*USUAL_NAMES, *_every_name(options), *_every_name(saved)]
    cells = read_cells(
        Path(path).expanduser(), expected, options.encoding, options.encoding_errors, options.column_names
    )
    return _checked(cells, options, str(path), for_prediction, saved, quiet)


def as_table(
    data: Any,
    options: ReadOptions,
    *,
    source: str,
    for_prediction: bool = False,
    saved: ReadOptions | None = None,
    quiet: bool = False,
) -> Table:
    """`read_table` for a DataFrame or a `datasets.Dataset`, which is left unchanged."""
    frame = data if isinstance(data, pd.DataFrame) else dataset_frame(data, source)
    return _checked(numbered(frame), options, source, for_prediction, saved, quiet)


def _named_texts(options: ReadOptions | None) -> list[str]:
    names = options and options.text_column_names
    return [names] if isinstance(names, str) else list(names or [])


def _named_labels(options: ReadOptions | None) -> list[str]:
    return getattr(options, "label_column_names", None) or list(filter(None, [options and options.label_column_name]))


def _every_name(options: ReadOptions | None) -> list[str]:
    """Returns the columns that the options name. A name with commas may stand for several."""
    names = [*_named_texts(options), *_named_labels(options)]
    return [*names, *(part for name in names for part in name.split(","))]


def dataset_frame(data: Any, source: str) -> pd.DataFrame:
    from datasets import Dataset  # Slow to import, and files do not need it.

    if not isinstance(data, Dataset):
        raise UsageError(
            f"{source} is a {type(data).__name__}; expected a pandas DataFrame or a datasets.Dataset. "
            'Pick one split, as in data["train"], and load it without streaming.'
        )
    return with_class_names(data.with_format(None).to_pandas(), data.features.to_dict())


def _checked(
    cells: pd.DataFrame, options: ReadOptions, source: str, for_prediction: bool, saved: ReadOptions | None, quiet: bool
) -> Table:
    """Returns the table that the cells hold: it finds the columns, reads them, and deals with incomplete rows."""
    if cells.empty:
        raise UsageError(f"{source} has no rows. Expected a header and one row per example.")
    notes, cells.attrs = cells.attrs, {}  # pandas would copy the attributes at every step.
    frame = _named_columns(cells, source, warns=not for_prediction)
    frame = with_named_fields(frame, [*_every_name(options), *_every_name(saved)])

    text_names = _given_or_saved(frame, _named_texts(options), _named_texts(saved))
    label_names = _given_or_saved(frame, _named_labels(options), _named_labels(saved))
    if not (text_names or label_names) and are_preference_columns(frame.columns):
        raise UsageError(
            f"{source} holds preference pairs. Give them as the main file of msft audit, check, fix or train, with no "
            "flags that name columns or labels."
        )
    if not text_names and not usual_text_names(frame):
        frame = with_all_fields(frame, kept=[*label_names, *USUAL_NAMES])
    texts = choose_text_columns(frame, text_names, label_names, source)
    _check_each_file_has(texts, frame, notes.get(FILE_SIZES, {}), source)
    if not text_names and notes.get(HAS_HEADER):
        check_has_header(frame, texts[0], source)
    labels = choose_label_columns(frame, label_names, texts, source, required=not for_prediction)

    for name in texts:
        frame[name] = _as_texts(frame[name], source)
    table = Table(frame, texts, None, source)
    if len(labels) == 1:
        table.label_column = labels[0]
        wants_lists = getattr(options, "problem_type", None) == MULTI_LABEL
        frame[labels[0]] = _as_labels(plain_labels(frame, labels[0], source, wants_lists=wants_lists))
        table.class_names = notes.get(CLASS_NAMES, {}).get(labels[0])
    if labels:
        table.label_lists = _label_lists(table, labels, options)

    incomplete = _incomplete_rows(table, needs_label=bool(labels) and not quiet, are_kept=for_prediction)
    if for_prediction:
        return replace(table, frame=frame.reset_index(drop=True), cells=cells)
    if not incomplete:
        return replace(table, frame=frame.reset_index(drop=True))
    table.skipped = {reason: int(rows.sum()) for reason, rows in incomplete.items()}
    kept = np.flatnonzero(~pd.DataFrame(incomplete).any(axis=1))
    if not len(kept):
        raise UsageError(f"No row of {source} has both a text in {' and '.join(texts)} and a label in {labels[0]}.")
    return table.take(kept)


def _given_or_saved(frame: pd.DataFrame, given: list[str], saved: list[str]) -> list[str]:
    """Returns the names that the user gave, or else those that a model saved, if the frame has them."""
    if not given and has_columns(frame, saved):
        return saved
    return given


def _incomplete_rows(table: Table, *, needs_label: bool, are_kept: bool) -> dict[str, pd.Series]:
    """Returns a mask of the rows for each thing that some of them lack, and warns of each."""
    has_no_text = table.frame[table.text_columns].map(lambda text: not text.strip()).any(axis=1)
    masks = {"no text": has_no_text}
    if needs_label:
        # A row that is skipped counts under one reason only.
        masks["no label"] = (are_kept | ~has_no_text) & ~table.is_labelled
    masks = {reason: rows for reason, rows in masks.items() if rows.any()}
    verb = "found" if are_kept else "skipped"
    for reason, rows in masks.items():
        message = "%s: %s %d of %d rows with %s (%s)."
        logger.warning(message, table.source, verb, rows.sum(), len(rows), reason, _where(rows))
    return masks


def _check_each_file_has(texts: list[str], frame: pd.DataFrame, file_sizes: dict[str, int], source: str) -> None:
    """Refuses a file that keeps its texts under another name than the others do, since all its rows would be lost."""
    for file_name, rows in each_file(frame, file_sizes):
        lacking = [name for name in texts if rows[name].isna().all()]
        if not lacking:
            continue
        for name, column in with_all_fields(rows).items():
            if name not in texts and is_prose(column):
                raise UsageError(
                    f"{source}: {file_name} has no column {lacking[0]!r}, but has texts in {name!r}. Rename that "
                    "column, or leave the file out with a glob such as 'logs/*.jsonl'."
                )


def _label_lists(table: Table, columns: list[str], options: ReadOptions) -> LabelLists | None:
    if not isinstance(options, TargetOptions) or options.problem_type not in (None, MULTI_LABEL):
        if len(columns) > 1:
            raise UsageError(f"The label columns {columns} are multi-label data, and this needs one label column.")
        return None
    if len(columns) > 1:
        table.frame[columns] = table.frame[columns].apply(_as_labels)
        return label_lists.from_columns(table.frame[columns], table.source)
    required = options.problem_type == MULTI_LABEL
    return label_lists.from_cells(table.frame[columns[0]], options.label_delimiter, table.source, required=required)


def _named_columns(cells: pd.DataFrame, source: str, *, warns: bool) -> pd.DataFrame:
    names = [without_apostrophe(str(name).strip()) for name in cells.columns]
    is_named = [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in names]
    # An unnamed first column is a row index. Anything in a later one may be the tail of a text that was split.
    for position in range(1, len(names)) if warns else ():
        column = cells.iloc[:, position]
        if not is_named[position] and (filled := column.notna() & column.astype(str).str.strip().ne("")).any():
            logger.warning("%s: ignored column %d, which has no name (%s).", source, position + 1, _where(filled))
    return cells.set_axis(names, axis=1).loc[:, is_named].copy()


def _as_texts(column: pd.Series, source: str) -> pd.Series:
    texts = []
    for number, cell, missing in zip(column.index, column, column.isna(), strict=True):
        if not pd.api.types.is_scalar(cell) or isinstance(cell, bytes):
            raise UsageError(
                f"{source}, {column.index.name} {number}: the column {column.name!r} holds a {type(cell).__name__}, "
                "not a text. Name the text column with --text_column_names."
            )
        # JSON can spell half an emoji, which no tokenizer or file accepts.
        texts.append("" if missing else re.sub("[\ud800-\udfff]", "\ufffd", str(cell)))
        if len(texts[-1]) > MAX_TEXT_CHARACTERS:
            raise UsageError(
                f"{source}, {column.index.name} {number}: a text of {len(texts[-1]):,} characters is over the limit "
                f"of {MAX_TEXT_CHARACTERS:,}. Shorten or split it."
            )
    return pd.Series(texts, index=column.index, dtype=object)


def _as_labels(column: pd.Series) -> pd.Series:
    # numpy's own scalars print a float32 0.4 as "0.4". Lists stay lists.
    cells = column.to_numpy(na_value=np.nan) if column.dtype.kind == "f" else column.to_numpy(dtype=object)
    labels = [None if missing else _as_label(cell) for cell, missing in zip(cells, column.isna(), strict=True)]
    # "N/A" and "None" can be classes among words, but among numbers they mark a gap. SNLI marks one with a dash.
    spelt = {label for label in labels if isinstance(label, str)}
    gaps = {label for label in spelt if _GAP.fullmatch(label)}
    if not all(_NUMERAL.fullmatch(label) for label in spelt - gaps):
        gaps = {"-"} & gaps if all(any(map(str.isalnum, label)) for label in spelt - {"-"}) else set()
    if gaps and len(spelt - gaps) > 1:
        labels = [None if isinstance(label, str) and label in gaps else label for label in labels]
    return pd.Series(labels, index=column.index, dtype=object)


def _as_label(cell: Any) -> Any:
    if not pd.api.types.is_scalar(cell):
        return cell
    return without_apostrophe(str(cell).strip()) or None


def _where(rows: pd.Series) -> str:
    numbers = rows.index[rows]
    shown = ", ".join(map(str, numbers[:5])) + (", ..." if len(numbers) > 5 else "")
    return f"{rows.index.name}{'s' if len(numbers) > 1 else ''} {shown}"
