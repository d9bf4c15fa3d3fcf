"""What every kind of shortcut provides."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.text.phrases import Spans

Row = tuple[str, ...]
"""A text, or the two of a pair."""


class Edited(NamedTuple):
    text: str
    control: str | None = None
    """The text after an edit of the same size that leaves the cue alone."""


class Change(NamedTuple):
    before: Row
    after: Row
    control_before: Row
    control_after: Row

    @classmethod
    def of(cls, row: Row, after: Row, control: Row | None = None) -> "Change":
        return cls(row, after, row, control or row)


@dataclass
class Edit:
    name: str
    """`add` and `remove` give and take the cue, and `swap` sets it against the label. Others lose the label."""
    description: str
    control: str | None
    change: Callable[[int, Generator], Change | None]
    """Edits the row with this number, if it can."""
    should_change: bool = False
    """Whether a sound model changes its answer, so that keeping it is the reliance."""
    bar: float = 1.0
    """How many times the usual effect it must have to count."""


@dataclass(kw_only=True)
class Shortcut:
    kind: ClassVar[str]
    title: str = ""
    side: int | None = None
    """Which text of a pair holds it. None is either."""
    leaning: dict[str, float] | None = None
    """Each label's share among the rows with the cue, less its share among the others, where it was found."""

    @property
    def words(self) -> list[str]:
        return []

    def spans(self, text: str) -> Spans:
        return []

    def found_in(self, text: str) -> bool:
        return bool(self.spans(text))

    def add(self, text: str, rng: Generator) -> Edited | None:
        return None

    def remove(self, text: str, rng: Generator) -> Edited | None:
        return None

    def describe(self, name: str) -> tuple[str, str | None]:
        """The edit `add` or `remove` as the subject of a sentence, and its control."""
        raise NotImplementedError

    def fitted(self, table: Table) -> Self:
        """With whatever it leaves open taken from these rows."""
        return self

    def holders(self, table: Table) -> np.ndarray:
        """Whether each row has the cue."""
        return np.array([any(map(self.found_in, row)) for row in zip(*self.texts(table), strict=True)], dtype=bool)

    def groups(self, table: Table) -> list[str]:
        """Each row's group, for a method that balances the labels within groups."""
        return np.where(self.holders(table), "with", "without").tolist()

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """`classes` tell rows of one label from the others, for an edit that takes text from another row."""
        rows, sides = rows_of(table), self.sides(table)

        def edit(name: str, sides: Sequence[int]) -> Edit:
            def change(number: int, rng: Generator) -> Change | None:
                row = rows[number]
                wanted = [side for side in sides if self.found_in(row[side]) == (name == "remove")]
                edited = {side: text for side in wanted if (text := getattr(self, name)(row[side], rng))}
                after = replaced(row, {side: each.text for side, each in edited.items()})
                control = replaced(row, {side: each.control or row[side] for side, each in edited.items()})
                return Change.of(row, after, control) if after != row and all(map(str.strip, after)) else None

            description, control = self.describe(name)
            return Edit(name, description + place(table, sides), control, change)

        return [*(edit("add", [side]) for side in reversed(sides)), edit("remove", sides)]

    def sides(self, table: Table) -> list[int]:
        if (self.side or 0) >= len(table.text_columns):
            raise UsageError(
                f"The suspect {self.title!r} was found in pairs of texts, and {table.source} has one text a row. "
                "Name both with --text_column_names."
            )
        return list(range(len(table.text_columns))) if self.side is None else [self.side]

    def texts(self, table: Table) -> list[list[str]]:
        return [table.texts[side] for side in self.sides(table)]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


def rows_of(table: Table) -> list[Row]:
    return list(zip(*table.texts, strict=True))


def replaced(row: Row, texts: dict[int, str]) -> Row:
    return tuple(texts.get(side, text) for side, text in enumerate(row))


def place(table: Table, sides: Sequence[int]) -> str:
    return f" in {table.text_columns[sides[0]]}" if len(sides) < len(table.text_columns) else ""
