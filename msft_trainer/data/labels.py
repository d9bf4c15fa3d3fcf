"""A data set's classes, in the user's own spelling."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

MAX_CLASSES = 5_000
_MAX_FRACTIONAL_CLASSES = 101
_ALWAYS_PLAUSIBLE_CLASSES = 20
# A comma is a decimal one unless three digits follow. "007" is a code, not the number 7.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)(e[+-]\d\d?)?", re.ASCII)
_WRITTEN_LIST = re.compile(r"\[.*,.*\]", re.DOTALL)


class LabelSet:
    """Class `i` is `names[i]`. `1` and `1.0` are one class, and so are ` Positive ` and `positive`."""

    def __init__(self, names: Iterable[object]) -> None:
        self.names = [str(name) for name in names]
        self._ids = {label_key(name): index for index, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LabelSet) and self.names == other.names

    def __repr__(self) -> str:
        return f"LabelSet({self.names})"

    @classmethod
    def of(cls, table: Table) -> "LabelSet":
        """The table's classes under their commonest spelling: in numeric order if all are numbers, else A to Z."""
        labels = [label for label in _labels(table) if label is not None]
        spellings = defaultdict(list)
        counts = Counter(labels)
        for label, _ in counts.most_common():
            spellings[label_key(label)].append(label)
        _check_classes(table, list(spellings), len(labels))
        lone = [names[0] for names in spellings.values() if len(names) == counts[names[0]] == 1]
        if 0 < len(lone) < len(spellings):
            logger.warning("%s: one row each has the label %s. Is that a typo or a total?", table.source, _some(lone))
        numeric = all(isinstance(key, Decimal) for key in spellings)
        return cls(spellings[key][0] for key in sorted(spellings, key=Decimal if numeric else str))

    def encode(self, table: Table) -> np.ndarray:
        """Each row's class. A row without a label, which only a table read for prediction has, gets -1."""
        labels = _labels(table)
        ids = {label: -1 if label is None else self._id(label) for label in dict.fromkeys(labels)}
        if unknown := [label for label, index in ids.items() if index is None]:
            raise UsageError(
                f"{table.source} has labels that were not seen in training: {_some(unknown)}. "
                f"The known ones are {_some(self.names)}. Correct or remove those rows."
            )
        return np.array([ids[label] for label in labels], dtype=np.int64)

    def _id(self, label: str) -> int | None:
        # A model from elsewhere may have classes that differ in case alone.
        return self.names.index(label) if label in self.names else self._ids.get(label_key(label))


def label_key(label: str) -> Decimal | str:
    """Equal for two spellings of one class."""
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("\N{MINUS SIGN}", "-").split())
    plain = re.sub(r"(?<=\w)\.$", "", plain)
    return Decimal(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else plain


def _labels(table: Table) -> list[str | None]:
    if table.label_column is None:
        raise UsageError(f"{table.source} has no label column. Name it with --label_column_name.")
    labels = table.frame[table.label_column].tolist()
    for label in labels:
        if isinstance(label, list | tuple | dict | set | np.ndarray) or _WRITTEN_LIST.fullmatch(str(label)):
            raise UsageError(
                f"The column {table.label_column!r} of {table.source} holds lists, such as {label}. "
                "Multi-label data is not supported: give each row one class."
            )
    return [None if label is None else str(label) for label in labels]


def _check_classes(table: Table, classes: list[Decimal | str], rows: int) -> None:
    column = f"The column {table.label_column!r} of {table.source}"
    cure = "Name the column of classes with --label_column_name."
    if len(classes) < 2:
        held = f"one class, {str(classes[0])!r}" if classes else "no labels"
        raise UsageError(f"{column} holds {held}; a classifier needs at least two classes. {cure}")
    if len(classes) > max(rows / 2, _ALWAYS_PLAUSIBLE_CLASSES):
        raise UsageError(f"{column} has {len(classes):,} values in {rows:,} rows, like an id or a measurement. {cure}")
    if len(classes) > MAX_CLASSES:
        raise UsageError(f"{column} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. {cure}")
    if sum(isinstance(key, Decimal) and key != int(key) for key in classes) > _MAX_FRACTIONAL_CLASSES:
        raise UsageError(f"{column} holds measurements, and regression is not supported. Bin them into classes.")


def _some(labels: Iterable[object]) -> str:
    shown = [repr(str(label)[:60]) for label in labels]
    return ", ".join(shown[:10]) + (f" and {len(shown) - 10:,} more" if len(shown) > 10 else "")
