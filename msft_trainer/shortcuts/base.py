"""What every kind of shortcut provides."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.text.edits import with_spans_replaced, without_other_words
from msft_trainer.text.phrases import Spans
from msft_trainer.validation import checked_phrases

if TYPE_CHECKING:
    from msft_trainer.shortcuts.candidate import Candidate
    from msft_trainer.shortcuts.search.evidence import Evidence

Row = tuple[str, ...]
"""A text, or the two of a pair."""
REMOVING_OTHERS = "removing the same number of other words"


class Edited(NamedTuple):
    text: str
    control: str | None = None
    """The text after an edit of the same size that leaves the cue alone."""


class Change(NamedTuple):
    before: Row
    after: Row
    control: Row | None = None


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
    is_on_scraps: bool = False
    """Whether it starts from parts of texts. Any edit turns many of those, so only its lead over the control counts."""


@dataclass(kw_only=True)
class Shortcut:
    """A cue that goes with a label: how to find it in a text, edit it and treat it.

    A new kind is a dataclass that extends this one. It needs a `kind`, `propose` and `spans`.

    ```python
    @register_shortcut
    @dataclass(kw_only=True)
    class Hashtag(Shortcut):
        kind = "hashtag"
        method: str = "erase"

        @classmethod
        def propose(cls, evidence):
            yield cls(title="A hashtag")

        def spans(self, text):
            return [match.span() for match in re.finditer(r"#\\w+", text)]
    ```

    Its fields are saved as JSON, so they must be plain values.
    """

    kind: ClassVar[str]
    reads_text: ClassVar[bool] = True
    """False if it is found in another column."""
    is_partly_evidence: ClassVar[bool] = False
    """Whether it is often a real reason for the label, so that a treatment has to be checked afterwards."""
    searches_first: ClassVar[bool] = False
    """Whether an audit hides what it finds from the searches for words, so that they are not mixed with it."""
    title: str = ""
    method: str = "prior"
    """The training method that treats it, or several joined by `+`."""
    side: int | None = None
    """Which text of a pair holds it. None is either."""
    leaning: dict[str, float] | None = None
    """Each label's share among the rows with the cue, less its share among the others, where it was found."""

    @classmethod
    def propose(cls, evidence: "Evidence") -> "Iterable[Shortcut | Candidate]":
        """The cues for an audit to test, formed from `evidence.table.frame` without a look at the labels."""
        return ()

    @property
    def methods(self) -> list[str]:
        return self.method.split("+")

    @property
    def is_erased(self) -> bool:
        return "erase" in self.methods

    @property
    def words(self) -> list[str]:
        """Those that describe it to a reader."""
        return []

    @property
    def declared(self) -> list[str]:
        """The phrases that its treatment edits. Empty for a cue that no list of phrases covers."""
        return []

    def declaring(self, phrases: list[str]) -> Self:
        """With other `declared` phrases, as after a person has pruned them."""
        return self

    @property
    def is_its_phrases(self) -> bool:
        """Whether typing the `declared` phrases gives the very same treatment."""
        return False

    @property
    def is_english(self) -> bool:
        """Whether its edits are built-in English words, which clear nothing in another language."""
        return False

    def spans(self, text: str) -> Spans:
        """The start and the end of each place where the text has the cue."""
        return []

    def highlights(self, row: Row, side: int) -> Spans:
        return self.spans(row[side])

    def found_in(self, text: str) -> bool:
        return bool(self.spans(text))

    def add(self, text: str, rng: Generator) -> Edited | tuple[str, str] | None:
        """The text with the cue, and with something neutral in its place. None if it cannot be added."""
        return None

    def erased(self, text: str) -> str:
        """The text without the cue. `erase` trains on this, and `remove` tests with it."""
        return with_spans_replaced(text, spans) if (spans := self.spans(text)) else text

    def remove(self, text: str, rng: Generator) -> Edited | None:
        spans = self.spans(text)
        return Edited(self.erased(text), without_other_words(text, spans, rng)) if spans else None

    def passage(self, text: str) -> str:
        return "".join(text[start:end] for start, end in self.spans(text)).strip()

    def with_passage(self, text: str, passage: str) -> str:
        """`passage` in place of the text's own. A text that is all cue has nothing else to explain its label."""
        spans = self.spans(text)
        if not (spans and with_spans_replaced(text, spans)):
            return text
        is_spaced = text[spans[0][1] - 1].isspace() or spans[0][1] == len(text)
        return with_spans_replaced(text, spans, passage + " " * (is_spaced and not passage[-1:].isspace()))

    def levelled(self, text: str, rng: Generator) -> str:
        """The text with no trace of whether it had the cue. `vary` starts from this."""
        return self.erased(text)

    def describe(self, name: str) -> tuple[str, str | None]:
        """The edit `add` or `remove`, and its control. Each becomes the subject of a sentence."""
        what = self.title[:1].lower() + self.title[1:]
        if name == "add":
            return f"Adding {what}", "adding something neutral"
        return f"Removing {what}", REMOVING_OTHERS

    def fitted(self, table: Table) -> Self:
        """With whatever it leaves open taken from these rows."""
        return self

    def holders(self, table: Table) -> np.ndarray:
        """Whether each row has the cue."""
        return np.array([any(map(self.found_in, row)) for row in zip(*self.texts(table), strict=True)], dtype=bool)

    def groups(self, table: Table) -> list[str]:
        """Each row's group, for a method that balances the labels within groups."""
        return np.where(self.holders(table), "with", "without").tolist()

    def sureness(self, table: Table) -> np.ndarray:
        """How clearly each row is in its group. Equal for all where there is no doubt."""
        return np.zeros(len(table.frame))

    def editable(self, table: Table, strata: np.ndarray) -> "Shortcut":
        """Itself or, if no edit reaches it, its trace in the text."""
        return self

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """`classes` tell rows of one label from the others, for an edit that takes text from another row.

        A row's class is -1 if it is not known.
        """

        def add(text: str, rng: Generator) -> Edited | tuple[str, str] | None:
            return None if self.found_in(text) else self.add(text, rng)

        def remove(text: str, rng: Generator) -> Edited | None:
            return self.remove(text, rng) if self.found_in(text) else None

        sides = self.sides(table)
        return [
            *(text_edit(table, [side], add, "add", *self.describe("add")) for side in reversed(sides)),
            text_edit(table, sides, remove, "remove", *self.describe("remove")),
        ]

    def sides(self, table: Table) -> list[int]:
        if (self.side or 0) >= len(table.text_columns):
            raise UsageError(
                f"The cue {self.title!r} was found in pairs of texts, and {table.source} has one text a row. "
                "Name both with --text_column_names."
            )
        return list(range(len(table.text_columns))) if self.side is None else [self.side]

    def texts(self, table: Table) -> list[list[str]]:
        return [table.texts[side] for side in self.sides(table)]

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @staticmethod
    def load(path: str | PathLike[str]) -> "Shortcut":
        """Reads one that `auto` saved."""
        return from_json(json.loads(Path(path).expanduser().read_bytes())["shortcut"])


KINDS: dict[str, type[Shortcut]] = {}
Registered = TypeVar("Registered", bound=type[Shortcut])


def register_shortcut(shortcut: Registered) -> Registered:
    """Makes a subclass of `Shortcut` known to `audit`, `check` and `fix`, by its `kind`. It is a decorator too."""
    if not (isinstance(shortcut, type) and issubclass(shortcut, Shortcut) and "kind" in vars(shortcut)):
        raise UsageError(
            f"register_shortcut takes a subclass of Shortcut with a kind of its own, but got {shortcut!r}."
        )
    if "__dataclass_fields__" not in vars(shortcut):
        raise UsageError(f"Put @dataclass(kw_only=True) on {shortcut.__name__}, below @register_shortcut.")
    # A notebook's cell that runs twice defines its class twice.
    if repr(taken := KINDS.get(shortcut.kind, shortcut)) != repr(shortcut):
        raise UsageError(f"The kind {shortcut.kind!r} is taken by {taken.__name__}. Choose another.")
    KINDS[shortcut.kind] = shortcut
    return shortcut


def from_json(stored: Mapping[str, Any]) -> Shortcut:
    fields = dict(stored)
    if (kind := fields.pop("kind")) not in KINDS:
        raise UsageError(f"There is no kind of shortcut {kind!r}. Import the module that registers it first.")
    return KINDS[kind](**fields)


def as_shortcut(item: Any) -> Any:
    """The shortcut of a finding or of its JSON. Anything else comes back as it is."""
    item = getattr(item, "shortcut", item)
    return from_json(item) if isinstance(item, Mapping) and "kind" in item else item


def phrases_or_shortcuts(owner: str, value: Any) -> list[Any]:
    listed = [value] if isinstance(value, str | Mapping) or not isinstance(value, Iterable) else value
    items = list(map(as_shortcut, listed))
    if not items or not all(isinstance(item, Shortcut) for item in items):
        checked_phrases(owner, [item for item in items if not isinstance(item, Shortcut)])
    return items


def joint_groups(shortcuts: Sequence[Shortcut], table: Table) -> list[str]:
    return [" + ".join(row) for row in zip(*(each.groups(table) for each in shortcuts), strict=True)]


def text_edit(
    table: Table,
    sides: Sequence[int],
    rewrite: Callable[[str, Generator], Edited | tuple[str, str] | None],
    name: str,
    description: str,
    control: str | None = None,
) -> Edit:
    """Rewrites those texts of a row. It does not apply where that changes nothing, or leaves nothing."""
    rows = rows_of(table)

    def change(number: int, rng: Generator) -> Change | None:
        row = rows[number]
        edited = {side: Edited(*text) for side in sides if (text := rewrite(row[side], rng))}
        after = replaced(row, {side: each.text for side, each in edited.items()})
        beside = replaced(row, {side: each.control or row[side] for side, each in edited.items()})
        return Change(row, after, beside) if after != row and all(map(str.strip, after)) else None

    return Edit(name, description + place(table, sides), control, change)


def swap_edit(shortcut: Shortcut, table: Table, classes: np.ndarray, side: int, what: str) -> Edit:
    """Gives a row the passage of a row of another class. Its control is that of a row of the same class."""
    rows = rows_of(table)
    passages = [shortcut.passage(row[side]) for row in rows]
    donors = np.flatnonzero(np.array(list(map(bool, passages))) & (classes >= 0))

    def change(number: int, rng: Generator) -> Change | None:
        row, is_alike = rows[number], classes[donors] == classes[number]

        def with_one_of(donors: np.ndarray) -> Row:
            return replaced(row, {side: shortcut.with_passage(row[side], passages[rng.choice(donors)])})

        if not passages[number] or classes[number] < 0:
            return None
        if is_alike.all():  # A model with one answer, and no labels to tell the rows apart.
            after, control = with_one_of(donors), row
        else:
            after, control = with_one_of(donors[~is_alike]), with_one_of(donors[is_alike])
        return Change(row, after, control) if after != row else None

    return Edit(
        "swap",
        f"Swapping {what}{place(table, [side])} between rows with different labels",
        "swapping between rows with the same label",
        change,
    )


def rows_of(table: Table) -> list[Row]:
    return list(zip(*table.texts, strict=True))


def replaced(row: Row, texts: dict[int, str]) -> Row:
    return tuple(texts.get(side, text) for side, text in enumerate(row))


def place(table: Table, sides: Sequence[int]) -> str:
    return f" in {table.text_columns[sides[0]]}" if len(sides) < len(table.text_columns) else ""
