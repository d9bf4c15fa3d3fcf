"""A data set's classes, in the user's own spelling."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from msft_trainer.data.label_names import label_key, some
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

MAX_CLASSES = 5_000
_MAX_FRACTIONAL_CLASSES = 101
_ALWAYS_PLAUSIBLE_CLASSES = 20
_WRITTEN_LIST = re.compile(r"\[.*,.*\]", re.DOTALL)


class LabelSet:
    """Class `i` is `names[i]`. `1` and `1.0` are one class, and so are ` Positive ` and `positive`."""

    def __init__(self, names: Iterable[object]) -> None:
        self.names = [str(name) for name in names]
        # transformers calls a class that nobody named LABEL_0, and a file calls it 0.
        self._ids = {label_key(re.sub(r"^LABEL_(?=\d+$)", "", name)): index for index, name in enumerate(self.names)}
        self._ids |= {label_key(name): index for index, name in enumerate(self.names)}
        self._exact_ids = {_class_key(name): index for index, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LabelSet) and self.names == other.names

    def __repr__(self) -> str:
        return f"LabelSet({self.names})"

    @classmethod
    def of(cls, table: Table) -> "LabelSet":
        """The table's classes under their commonest spelling: in numeric order if all are numbers, else A to Z."""
        if table.label_lists is not None and table.label_lists.names:
            return cls(table.label_lists.names)
        labels = every_label(table)
        spellings = defaultdict(list)
        counts = Counter(labels)
        for label, _ in counts.most_common():
            spellings[_class_key(label)].append(label)
        _check_classes(table, [key for key, _ in spellings], len(labels))
        lone = [names[0] for names in spellings.values() if len(names) == counts[names[0]] == 1]
        if 0 < len(lone) < len(spellings):
            logger.warning("%s: one row each has the label %s. Is that a typo or a total?", table.source, some(lone))
        return cls.sorted(names[0] for names in spellings.values())

    @classmethod
    def sorted(cls, names: Iterable[str]) -> "LabelSet":
        by_key = {_class_key(name): name for name in names}
        numeric = all(isinstance(key, Decimal) for key, _ in by_key)
        return cls(by_key[key] for key in sorted(by_key, key=lambda key: key if numeric else (str(key[0]), key[1])))

    def encode(self, table: Table) -> np.ndarray:
        """Each row's class. A row without a label, which only a table read for prediction has, gets -1."""
        labels = single_labels(table)
        ids = self.ids_in(table)
        return np.array([-1 if label is None else ids[label] for label in labels], dtype=np.int64)

    def ids_in(self, table: Table) -> dict[str, int]:
        """The class of each spelling that the table has."""
        ids = {label: self.find(label) for label in dict.fromkeys(every_label(table))}
        if unknown := [label for label, index in ids.items() if index is None]:
            raise UsageError(
                f"{table.source} has labels that were not seen in training: {some(unknown)}. "
                f"The known ones are {some(self.names)}. Rename, correct or remove those rows' labels."
            )
        return {label: index for label, index in ids.items() if index is not None}

    def find(self, label: str) -> int | None:
        # A model from elsewhere may have classes that differ in case alone.
        if label in self.names:
            return self.names.index(label)
        return self._exact_ids.get(_class_key(label), self._ids.get(label_key(label)))

    def as_named_in(self, table: Table) -> "LabelSet":
        """A model's classes, in its order, under the names that the table knows them by.

        Beyond equal names, only a class's number is trusted, and then the mapping is logged.
        """
        found, numbers = set(every_label(table)), LabelSet(range(len(self)))
        if all(self.find(label) is not None for label in found):
            return self
        named = self
        if all(numbers.find(label) is not None for label in found) and not any(n[:1].isdigit() for n in self.names):
            named = numbers
        elif len(table.class_names or []) == len(self) and [self.find(n) for n in numbers.names] == [*range(len(self))]:
            named = LabelSet(table.class_names or [])
        if named is not self:
            logger.warning(
                "%s and the model name their labels differently, so they are matched by number: %s. "
                "If that is wrong, give the file the model's names.",
                table.source,
                mapping(named.names, self.names),
            )
        return named


def _class_key(label: str) -> tuple[Decimal | str, int]:
    """Sections 1.1 and 1.10 are two classes, while 1 and 1.0 are one."""
    key = label_key(label)
    return key, len(key.as_tuple().digits) if isinstance(key, Decimal) and key != int(key) else 0


def mapping(file_names: Sequence[str], model_names: Sequence[str]) -> str:
    pairs = [f"{ours!r} is the model's {theirs!r}" for ours, theirs in zip(file_names, model_names, strict=True)]
    return ", ".join(pairs[:10]) + ", and so on" * (len(pairs) > 10)


def every_label(table: Table) -> list[str]:
    rows = [single_labels(table)] if table.label_lists is None else table.label_lists.rows
    return [label for row in rows for label in row or [] if label is not None]


def single_labels(table: Table) -> list[str | None]:
    if table.label_column is None:
        raise UsageError(f"{table.source} has no label column. Name it with --label_column_name.")
    labels = table.frame[table.label_column].tolist()
    for label in labels:
        if isinstance(label, list | tuple | dict | set | np.ndarray) or _WRITTEN_LIST.fullmatch(str(label)):
            raise UsageError(
                f"The column {table.label_column!r} of {table.source} holds lists, such as {label}. "
                "Multi-label data does not fit here: give each row one label."
            )
    return [None if label is None else str(label) for label in labels]


def holds_measurements(table: Table) -> bool:
    """Whether the labels are numbers with too many different fractions to be classes."""
    labels = every_label(table)
    keys = set(map(label_key, set(labels)))
    numbers = [key for key in keys if isinstance(key, Decimal)]
    fractions = sum(number != int(number) for number in numbers)
    are_many = fractions > _MAX_FRACTIONAL_CLASSES or (fractions > 0 and _are_too_many(len(keys), len(labels)))
    return are_many and 2 * len(numbers) > len(keys)


def _are_too_many(classes: int, rows: int) -> bool:
    return classes > max(rows / 2, _ALWAYS_PLAUSIBLE_CLASSES)


def _check_classes(table: Table, classes: list[Decimal | str], rows: int) -> None:
    column = f"The column {table.label_column!r} of {table.source}"
    cure = "Name the column of classes with --label_column_name."
    if len(classes) < 2:
        held = f"one class, {str(classes[0])!r}" if classes else "no labels"
        raise UsageError(f"{column} holds {held}; a classifier needs at least two classes. {cure}")
    if all(isinstance(key, Decimal) for key in classes):
        cure += " `msft train` and `msft compare` take measurements with --do_regression."
    if _are_too_many(len(classes), rows):
        raise UsageError(f"{column} has {len(classes):,} values in {rows:,} rows, like an id or a measurement. {cure}")
    if len(classes) > MAX_CLASSES:
        raise UsageError(f"{column} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. {cure}")
    if holds_measurements(table):
        raise UsageError(f"{column} holds measurements, not classes. {cure}")
