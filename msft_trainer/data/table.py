"""The one reader of users' data: a file, a DataFrame or a `Dataset` in, a checked `Table` out."""

import logging
import re
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.data.columns import USUAL_NAMES, choose_label_column, choose_text_columns, find_column
from msft_trainer.data.formats import numbered, read_cells
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 1_000_000
_NUMERAL = re.compile(r"[+-]?\d[\d.,]*")
_GAP = re.compile(r"nan?|n/a|null|none|-?inf(inity)?|[-?]|#[a-z/0]+[!?]?", re.IGNORECASE)


@dataclass
class ReadOptions:
    text_column_names: list[str] | None = field(
        default=None,
        metadata={"help": "The text column, or two for pairs. By default `text`, or the only column of prose."},
    )
    label_column_name: str | None = field(
        default=None, metadata={"help": "The label column. By default `label`, or the only column of classes."}
    )
    encoding: str = field(default="utf-8", metadata={"help": "The encoding of text files, such as cp1252 or utf-16."})
    encoding_errors: str = field(
        default="strict", metadata={"help": "`strict` stops at a byte that cannot be decoded; `replace` reads past it."}
    )


@dataclass
class Table:
    """The usable rows. Texts are exact strings, labels are stripped strings, and other columns are as read."""

    frame: pd.DataFrame
    text_columns: list[str]
    label_column: str | None
    source: str
    skipped: dict[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""

    def column(self, name: str) -> pd.Series:
        return self.frame[find_column(self.frame, name, self.source)]

    @property
    def texts(self) -> list[list[str]]:
        """One list per text column."""
        return [self.frame[name].tolist() for name in self.text_columns]

    def take(self, rows: Any) -> "Table":
        return replace(self, frame=self.frame.iloc[rows].reset_index(drop=True))


def read_table(path: str | PathLike[str], options: ReadOptions, *, for_prediction: bool = False) -> Table:
    """Read a file. With `for_prediction`, the label is optional and rows without a text or label are kept."""
    named = [part for name in _named_texts(options) for part in (name, *name.split(","))]
    expected = [*USUAL_NAMES, *named, *filter(None, [options.label_column_name])]
    cells = read_cells(Path(path).expanduser(), expected, options.encoding, options.encoding_errors)
    return _checked(cells, options, str(path), for_prediction)


def as_table(data: Any, options: ReadOptions, *, source: str, for_prediction: bool = False) -> Table:
    """`read_table` for a DataFrame or a `datasets.Dataset`, which is left unchanged."""
    frame = data if isinstance(data, pd.DataFrame) else _dataset_frame(data, source)
    return _checked(numbered(frame), options, source, for_prediction)


def _named_texts(options: ReadOptions) -> list[str]:
    names = options.text_column_names
    return [names] if isinstance(names, str) else list(names or [])


def _dataset_frame(data: Any, source: str) -> pd.DataFrame:
    from datasets import ClassLabel, Dataset  # Slow to import, and files do not need it.

    if not isinstance(data, Dataset):
        raise UsageError(
            f"{source} is a {type(data).__name__}; expected a pandas DataFrame or a datasets.Dataset. "
            'Pick one split, as in data["train"], and load it without streaming.'
        )
    frame = data.with_format(None).to_pandas()
    for name, feature in data.features.items():
        if isinstance(feature, ClassLabel):
            frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return frame


def _checked(cells: pd.DataFrame, options: ReadOptions, source: str, for_prediction: bool) -> Table:
    if cells.empty:
        raise UsageError(f"{source} has no rows. Expected a header and one row per example.")
    frame = _named_columns(cells, source)
    texts = choose_text_columns(frame, _named_texts(options), options.label_column_name, source)
    label = choose_label_column(frame, options.label_column_name, texts, source, required=not for_prediction)
    for name in texts:
        frame[name] = _as_texts(frame[name], source)
    lacking = {"no text": frame[texts].map(lambda text: not text.strip()).any(axis=1)}
    if label is not None:
        frame[label] = _as_labels(frame[label])
        lacking["no label"] = frame[label].isna() & (for_prediction | ~lacking["no text"])
    lacking = {reason: rows for reason, rows in lacking.items() if rows.any()}
    for reason, rows in lacking.items():
        verb = "found" if for_prediction else "skipped"
        logger.warning("%s: %s %d of %d rows with %s (%s).", source, verb, rows.sum(), len(rows), reason, _where(rows))
    skipped = {}
    if lacking and not for_prediction:
        skipped = {reason: int(rows.sum()) for reason, rows in lacking.items()}
        frame = frame[~pd.DataFrame(lacking).any(axis=1)]
        if frame.empty:
            raise UsageError(f"No row of {source} has both a text in {' and '.join(texts)} and a label in {label}.")
    return Table(frame.reset_index(drop=True), texts, label, source, skipped)


def _named_columns(cells: pd.DataFrame, source: str) -> pd.DataFrame:
    names = [str(name).strip() for name in cells.columns]
    is_named = [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in names]
    # An unnamed first column is a row index. Anything in a later one may be the tail of a text that was split.
    for position in range(1, len(names)):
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
    # numpy's own scalars print a float32 0.4 as "0.4". Lists stay lists, for `LabelSet` to refuse.
    cells = column.to_numpy() if column.dtype.kind == "f" else column.to_numpy(dtype=object)
    labels = [
        None if missing else (str(cell).strip() or None) if pd.api.types.is_scalar(cell) else cell
        for cell, missing in zip(cells, column.isna(), strict=True)
    ]
    # "N/A" and "None" can be classes among words, but among numbers they mark a gap.
    spelt = {label for label in labels if isinstance(label, str)}
    gaps = {label for label in spelt if _GAP.fullmatch(label)}
    if gaps and len(spelt - gaps) > 1 and all(_NUMERAL.fullmatch(label) for label in spelt - gaps):
        labels = [None if isinstance(label, str) and label in gaps else label for label in labels]
    return pd.Series(labels, index=column.index, dtype=object)


def _where(rows: pd.Series) -> str:
    numbers = rows.index[rows]
    shown = ", ".join(map(str, numbers[:5])) + (", ..." if len(numbers) > 5 else "")
    return f"{rows.index.name}{'s' if len(numbers) > 1 else ''} {shown}"
