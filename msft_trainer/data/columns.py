"""Decides which columns hold the text and the label."""

import logging
import shlex
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import regex

from msft_trainer.data.header import name_key
from msft_trainer.errors import UsageError
from msft_trainer.text.phrases import UNSPACED_LETTERS

logger = logging.getLogger(__name__)

_USUAL_TEXTS = (
    ("text",),
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
_USUAL_LABELS = ("label", "labels", "gold_label")
CHOSEN, REJECTED = "chosen", "rejected"
USUAL_NAMES = (*(name for names in _USUAL_TEXTS for name in names), *_USUAL_LABELS)
_SAMPLE_ROWS = 2_000
_ANSWER = "(?:response|answer|output|completion|reply|summary|generation)"
_ONE_OF_TWO_ANSWERS = regex.compile(
    rf"(?i){_ANSWER}[ _-]?[ab012jk]|(?:{_ANSWER}[ _-])?(?:chosen|rejected|accepted|(?:dis|non_?)?preferred)"
    rf"(?:[ _-](?:{_ANSWER}|text))?"
)


def are_preference_columns(columns: Iterable[object]) -> bool:
    names = {str(name).strip().casefold() for name in columns}
    return {CHOSEN, REJECTED} <= names and not names & {"text", "label", "labels"}


def find_column(frame: pd.DataFrame, name: str, source: str) -> str:
    """The frame's own spelling of `name`."""
    matches = _matches(frame, name)
    if not matches:
        raise UsageError(f"{source} has no column {name!r}. {_listing(frame)}")
    if len(matches) > 1:
        raise UsageError(f"{source} has {len(matches)} columns called {name!r}. Rename all but one.")
    return matches[0]


def has_columns(frame: pd.DataFrame, names: Sequence[str]) -> bool:
    return all(_matches(frame, name) for name in names)


def usual_text_names(frame: pd.DataFrame) -> list[str]:
    """Returns the names that say by themselves where the text is, such as `premise` and `hypothesis`."""
    for usual in _USUAL_TEXTS:
        if has_columns(frame, usual):
            return list(usual)
    return []


def choose_text_columns(
    frame: pd.DataFrame, named: Sequence[str], label_names: Sequence[str], source: str
) -> list[str]:
    if named:
        names = _split_names(frame, named)
        columns = [find_column(frame, name, source) for name in names]
        if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
            raise UsageError(f"--text_column_names takes one column, or two different ones for pairs; got {names}.")
        return columns
    if usual := usual_text_names(frame):
        return [find_column(frame, name, source) for name in usual]
    _refuse_pairs_in_another_layout(frame, source)
    labels = {name_key(name) for name in (*_split_names(frame, label_names), *_USUAL_LABELS)}
    others = [name for name in frame.columns.unique() if name_key(name) not in labels]
    prose = []
    for name in others:
        cells = frame[[name]].iloc[:, 0]
        # With no rival, short texts will do, as long as they are not a handful of repeated values.
        if is_prose(cells) or name_key(name).endswith(".text") or (len(others) == 1 and _is_varied(cells)):
            prose.append(name)
    if len(prose) != 1:
        raise UsageError(
            f"Cannot tell which column of {source} holds the text. {_listing(frame)} "
            "Name it (or two, for pairs) with --text_column_names."
        )
    logger.info("%s: reading the text from the column %r.", source, prose[0])
    return [find_column(frame, prose[0], source)]


def check_has_header(frame: pd.DataFrame, text_column: str, source: str) -> None:
    """A first row that reads like the texts below it may be one of them, and would be lost."""
    words, usual = (
        len(_words(text_column)),
        np.median([len(_words(cell)) for cell in _filled(frame[text_column][:_SAMPLE_ROWS])] or [0]),
    )
    is_alike = words > 3 or (words > 1 and 2 * words >= usual) or (words >= usual and frame.shape[1] == 1)
    if name_key(text_column) not in USUAL_NAMES and (is_alike or text_column.endswith((".", "!", "\u3002", "\uff01"))):
        raise UsageError(
            f"The first row of {source}, {text_column!r:.80}, may be a text or a header. If the file has no header, "
            "name its columns with --column_names. Otherwise name this one with --text_column_names."
        )


def choose_label_columns(
    frame: pd.DataFrame, named: Sequence[str], texts: Sequence[str], source: str, *, required: bool
) -> list[str]:
    """One column, or one per label if `named` has several."""
    names = _split_names(frame, named)
    if names and (required or any(_matches(frame, name) for name in names)):
        columns = list(dict.fromkeys(find_column(frame, name, source) for name in names))
        if both := [column for column in columns if column in texts]:
            raise UsageError(f"The column {both[0]!r} cannot be both the text and the label.")
        return columns
    if names:
        logger.warning("%s has no column %r, so its rows are read without labels.", source, names[0])
        return []
    for usual in _USUAL_LABELS:
        if _matches(frame, usual) and (column := find_column(frame, usual, source)) not in texts:
            return [column]
    if not required:
        return []
    others = [name for name in frame.columns.unique() if name not in texts]
    classes = [name for name in others if len(others) == 1 or _has_few_values(frame[[name]].iloc[:, 0])]
    if len(classes) != 1:
        marks = [name for name in classes if set(_filled(frame[[name]].iloc[:, 0])) <= {"0", "1", "0.0", "1.0"}]
        several = f" If each 0/1 column is a label, pass --label_column_names {shlex.join(marks)}" * (len(marks) > 1)
        raise UsageError(
            f"Cannot tell which column of {source} holds the label. {_listing(frame)} "
            f"Name it with --label_column_name.{several}"
        )
    column = find_column(frame, classes[0], source)
    if column in set(frame[column].astype(str).str.strip()):
        raise UsageError(
            f"{source} seems to have no header: {column!r} is a label. Name its columns with --column_names."
        )
    logger.info("%s: reading the label from the column %r.", source, column)
    return [column]


def _split_names(frame: pd.DataFrame, named: Sequence[str]) -> list[str]:
    """A name with commas stands for several columns, unless a column is really called that."""
    return [part for name in named for part in ([name] if _matches(frame, name) else name.split(",")) if part]


def _matches(frame: pd.DataFrame, name: str) -> list[str]:
    exact = [column for column in frame.columns if column == name]
    return exact or [column for column in frame.columns if name_key(column) == name_key(name)]


def _listing(frame: pd.DataFrame) -> str:
    return "Its columns are: " + ", ".join(repr(name[:60]) for name in frame.columns) + "."


def _filled(column: pd.Series) -> list[str]:
    return [text for cell in column.dropna() if (text := str(cell).strip())]


def _words(text: str) -> list[str]:
    """In a script without spaces, three letters stand for a word."""
    return regex.findall(rf"[{UNSPACED_LETTERS}]{{1,3}}|[^\s{UNSPACED_LETTERS}]+", text)


def _refuse_pairs_in_another_layout(frame: pd.DataFrame, source: str) -> None:
    """Raises if the columns look like two answers to one prompt, which would be misread as a classifier's rows."""
    answers = [name for name in frame.columns.unique() if _ONE_OF_TWO_ANSWERS.fullmatch(str(name))]
    if len(answers) == 2 and all(
        frame[[name]].iloc[:, 0].astype(str).str.contains(r"\w\W+\w").any() for name in answers
    ):
        raise UsageError(
            f"{source} seems to hold preference pairs, in {answers[0]} and {answers[1]}. Put each row's better answer "
            f"in a column {CHOSEN} and its other answer in {REJECTED}, rename the prompt's column to prompt, and drop "
            "the ties and any column called label. If the two are a classifier's texts, rename them text1 and text2."
        )


def is_prose(column: pd.Series) -> bool:
    cells = _filled(column.iloc[:: max(1, len(column) // _SAMPLE_ROWS)])
    wordy = sum(sum(word[0].isalpha() for word in _words(cell)) >= 3 for cell in cells)
    return wordy > len(cells) / 2 and len(set(cells)) > len(cells) / 10


def _is_varied(column: pd.Series) -> bool:
    cells = _filled(column)
    return len({cell for cell in cells if any(map(str.isalpha, cell))}) > len(cells) / 2


def _has_few_values(column: pd.Series) -> bool:
    cells = _filled(column)
    return 2 <= len(set(cells)) <= len(cells) / 2
