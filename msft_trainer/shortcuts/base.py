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
ASKING_AGAIN = "asking again"
"""The control of an edit that only has to do more than the model's own noise."""


class Edited(NamedTuple):
    """A text after an edit."""

    text: str
    control: str | None = None
    """The text after an edit of the same size that leaves the cue alone."""


class Change(NamedTuple):
    """A row before an edit, after it, and after its control."""

    before: Row
    after: Row
    control: Row | None = None


Rewrite = Callable[[str, Generator], Edited | tuple[str, str] | None]
"""Returns a text's edit with its control, or None if the text cannot be edited."""


@dataclass
class Edit:
    """One way to change the rows of a table, by which a check tests a cue."""

    name: str
    """`add` and `remove` give and take the cue, and `swap` sets it against the label. Others lose the label."""
    description: str
    control: str | None
    """Describes the control. None if the edit has none of its own."""
    change: Callable[[int, Generator], Change | None]
    """Edits the row with this number, if it can."""
    should_change: bool = False
    """Whether a sound model changes its answer, so that keeping it is the reliance."""
    starts_from_fragments: bool = False
    """Whether it starts from parts of texts. Any edit turns many of those, so only its lead over the control counts."""
    may_worsen: bool = False
    """Whether a sound judge marks down an answer that gets it, so that only a gain is a lean."""


@dataclass(kw_only=True)
class Shortcut:
    """A cue that goes with a label: how to find it in a text, edit it and treat it.

    A new kind is a dataclass that extends this one. It needs a `kind`, `propose` and `spans`, and then works on a
    classifier's rows and on preference pairs. Its fields are saved as JSON, so they must be plain values.

    Args:
        title: What reports call the cue.
        method: The training method that treats it in a classifier, or several joined by `+`.
        side: Which of two text columns holds it. None is either.
        leaning: Each label's share among the rows with the cue, less its share among the others. An audit sets it.

    Returns:
        A cue that `check` and the training methods take as `shortcuts`.

    Example:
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
    """

    kind: ClassVar[str]
    reads_text: ClassVar[bool] = True
    """False if it is found in another column."""
    is_partly_evidence: ClassVar[bool] = False
    """Whether it is often a real reason for the label, so that a treatment has to be checked afterwards."""
    searches_first: ClassVar[bool] = False
    """Whether an audit hides what it finds from the searches for words, so that they are not mixed with it."""
    is_content: ClassVar[bool] = False
    """Whether the cue is what a passage says, so that it can tell the label though every row has such a passage."""
    is_changed_by_any_edit: ClassVar[bool] = False
    """Whether the edits of other cues change this one too, as they do a text's length."""

    title: str = ""
    method: str = "prior"
    side: int | None = None
    leaning: dict[str, float] | None = None

    @classmethod
    def propose(cls, evidence: "Evidence") -> "Iterable[Shortcut | Candidate]":
        """Returns the cues for an audit to test, formed from `evidence.table.frame` without a look at the labels."""
        return ()

    @property
    def methods(self) -> list[str]:
        """The names in `method`."""
        return self.method.split("+")

    @property
    def is_erased(self) -> bool:
        """Whether its treatment takes it out of the texts."""
        return "erase" in self.methods

    @property
    def words(self) -> list[str]:
        """The words that describe it to a reader."""
        return []

    @property
    def placed_phrases(self) -> dict[str, str | None]:
        """For a cue that is nothing but its phrases: each phrase, with the place where the rows have it.

        A check tries each of them at every place, where other cues give their own `edits`.
        """
        return {}

    @property
    def declared(self) -> list[str]:
        """The phrases that its treatment edits. Empty for a cue that no list of phrases covers."""
        return []

    def declaring(self, phrases: list[str]) -> Self:
        """Returns the cue with other `declared` phrases, as after a person has pruned them."""
        return self

    @property
    def can_be_typed(self) -> bool:
        """Whether typing the `declared` phrases gives the very same treatment."""
        return False

    @property
    def is_english(self) -> bool:
        """Whether its edits are built-in English words, which clear nothing in another language."""
        return False

    def spans(self, text: str) -> Spans:
        """Returns the start and the end of each place where the text has the cue."""
        return []

    def highlights(self, row: Row, side: int) -> Spans:
        """Returns what a report marks in one text of a row."""
        return self.spans(row[side])

    def found_in(self, text: str) -> bool:
        """Returns whether the text has the cue."""
        return bool(self.spans(text))

    def add(self, text: str, rng: Generator) -> Edited | tuple[str, str] | None:
        """Returns the text with the cue, and with something neutral in its place. None if it cannot be added."""
        return None

    def erased(self, text: str) -> str:
        """Returns the text without the cue. `erase` trains on this, and `remove` tests with it."""
        spans = self.spans(text)
        if not spans:
            return text
        return with_spans_replaced(text, spans)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        """Returns the text without the cue, and without as many other words. None if it lacks the cue."""
        spans = self.spans(text)
        if not spans:
            return None
        return Edited(self.erased(text), without_other_words(text, spans, rng))

    def passage(self, text: str) -> str:
        """Returns the parts of the text that are the cue, joined."""
        return "".join(text[start:end] for start, end in self.spans(text)).strip()

    def with_passage(self, text: str, passage: str) -> str:
        """Returns the text with `passage` in place of its own.

        A text that is all cue stays as it is, since nothing else would explain its label.
        """
        spans = self.spans(text)
        if not spans or not with_spans_replaced(text, spans):
            return text
        end = spans[0][1]
        needs_space = text[end - 1].isspace() or end == len(text)
        if needs_space and not passage[-1:].isspace():
            passage += " "
        return with_spans_replaced(text, spans, passage)

    def levelled(self, text: str, rng: Generator) -> str:
        """Returns the text with no trace of whether it had the cue. `vary` starts from this."""
        return self.erased(text)

    def traded(self, holder: str, other: str, rng: Generator) -> tuple[str, str]:
        """Returns the two answers of a preference pair, after the cue has moved from `holder` to `other`."""
        if not self.found_in(other):
            added = self.add(other, rng)
            other = added[0] if added else other
        if self.found_in(holder):
            removed = self.remove(holder, rng)
            holder = removed[0] if removed and removed[0].strip() else holder
        return holder, other

    def describe(self, name: str) -> tuple[str, str | None]:
        """Returns the words for the edit `add` or `remove`, and for its control. Each is the subject of a sentence."""
        what = self.title[:1].lower() + self.title[1:]
        if name == "add":
            return f"Adding {what}", "adding something neutral"
        return f"Removing {what}", REMOVING_OTHERS

    def title_in_pairs(self, more: int, less: int, pairs: int) -> str:
        """Returns its title as a finding, given in how many of the pairs the chosen answer has more of it, and less."""
        winner = "chosen" if more > less else "rejected"
        differing = more + less
        agreement = max(more, less) / differing
        return (
            f"{self.title}: in {agreement:.0%} of the {differing:,} pairs that differ in this, "
            f"it marks the {winner} answer"
        )

    def fitted(self, table: Table) -> Self:
        """Returns the cue with whatever it leaves open taken from these rows."""
        return self

    def holders(self, table: Table) -> np.ndarray:
        """Returns whether each row has the cue."""
        rows = zip(*self.texts(table), strict=True)
        return np.array([any(self.found_in(text) for text in row) for row in rows], dtype=bool)

    def amounts(self, table: Table) -> np.ndarray:
        """Returns how much of the cue each row has. The two answers of a preference pair are compared by this."""
        amounts = self.holders(table).astype(float)
        texts = self.texts(table)[-1]
        for row in np.flatnonzero(amounts):
            amounts[row] = max(len(self.spans(texts[row])), 1)
        return amounts

    def groups(self, table: Table) -> list[str]:
        """Returns each row's group, for a method that balances the labels within groups."""
        return np.where(self.holders(table), "with", "without").tolist()

    def sureness(self, table: Table) -> np.ndarray:
        """Returns how clearly each row is in its group. It is equal for all where there is no doubt."""
        return np.zeros(len(table.frame))

    def editable(self, table: Table, strata: np.ndarray) -> "Shortcut":
        """Returns itself or, if no edit reaches it, its trace in the text."""
        return self

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns the edits by which a check tests the cue in these rows.

        Args:
            table: The rows.
            classes: Tell the rows of one label from the others, for an edit that takes text from another row. A
                row's class is -1 if it is not known.
        """

        def add(text: str, rng: Generator) -> Edited | tuple[str, str] | None:
            if self.found_in(text):
                return None
            return self.add(text, rng)

        def remove(text: str, rng: Generator) -> Edited | None:
            if not self.found_in(text):
                return None
            return self.remove(text, rng)

        sides = self.sides(table)
        additions = [text_edit(table, [side], add, "add", *self.describe("add")) for side in reversed(sides)]
        removal = text_edit(table, sides, remove, "remove", *self.describe("remove"))
        return [*additions, removal]

    def answer_edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns the `edits` for rows that are the answers of preference pairs."""
        return self.edits(table, classes)

    def sides(self, table: Table) -> list[int]:
        """Returns the numbers of the text columns that can hold the cue."""
        if self.side is None:
            return list(range(len(table.text_columns)))
        if self.side >= len(table.text_columns):
            raise UsageError(
                f"The cue {self.title!r} was found in pairs of texts, and {table.source} has one text a row. "
                "Name both with --text_column_names."
            )
        return [self.side]

    def texts(self, table: Table) -> list[list[str]]:
        """Returns the text columns that can hold the cue."""
        return [table.texts[side] for side in self.sides(table)]

    def to_json(self) -> dict[str, Any]:
        """Returns its kind and its fields."""
        return {"kind": self.kind, **asdict(self)}

    @staticmethod
    def load(path: str | PathLike[str]) -> "Shortcut":
        """Reads a shortcut that `auto` saved."""
        stored = json.loads(Path(path).expanduser().read_bytes())
        return from_json(stored["shortcut"])


KINDS: dict[str, type[Shortcut]] = {}
Registered = TypeVar("Registered", bound=type[Shortcut])


def register_shortcut(shortcut: Registered) -> Registered:
    """Makes a kind of shortcut known to `audit`, `check` and `fix`, for rows and for preference pairs.

    Args:
        shortcut: A dataclass that extends `Shortcut`, and has a `kind` that no other class has.

    Returns:
        The same class, so that this function can be its decorator.

    Example:
        ```python
        @register_shortcut
        @dataclass(kw_only=True)
        class Shouting(Shortcut):
            kind = "shouting"

            @classmethod
            def propose(cls, evidence):
                yield cls(title="Three exclamation marks")

            def spans(self, text):
                return [match.span() for match in re.finditer("!!!", text)]
        ```
    """
    is_subclass = isinstance(shortcut, type) and issubclass(shortcut, Shortcut)
    if not is_subclass or "kind" not in vars(shortcut):
        raise UsageError(
            f"register_shortcut takes a subclass of Shortcut with a kind of its own, but got {shortcut!r}."
        )
    if "__dataclass_fields__" not in vars(shortcut):
        raise UsageError(f"Put @dataclass(kw_only=True) on {shortcut.__name__}, below @register_shortcut.")
    registered = KINDS.get(shortcut.kind, shortcut)
    # A notebook's cell that runs twice defines its class twice, under one name.
    if repr(registered) != repr(shortcut):
        raise UsageError(f"The kind {shortcut.kind!r} is taken by {registered.__name__}. Choose another.")
    KINDS[shortcut.kind] = shortcut
    return shortcut


def from_json(stored: Mapping[str, Any]) -> Shortcut:
    """Returns the shortcut that `to_json` gave these values for."""
    fields = dict(stored)
    kind = fields.pop("kind")
    if kind not in KINDS:
        raise UsageError(f"There is no kind of shortcut {kind!r}. Import the module that registers it first.")
    return KINDS[kind](**fields)


def as_shortcut(item: Any) -> Any:
    """Returns the shortcut of a finding or of its JSON. Anything else comes back as it is."""
    item = getattr(item, "shortcut", item)
    if isinstance(item, Mapping) and "kind" in item:
        return from_json(item)
    return item


def phrases_or_shortcuts(owner: str, value: Any) -> list[Any]:
    """Returns a `shortcuts` argument as a checked list. `owner` names whose argument it is, in errors."""
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        value = [value]
    items = [as_shortcut(item) for item in value]
    phrases = [item for item in items if not isinstance(item, Shortcut)]
    if phrases or not items:
        checked_phrases(owner, phrases)
    return items


def joint_groups(shortcuts: Sequence[Shortcut], table: Table) -> list[str]:
    """Returns each row's group under all the shortcuts at once."""
    groups = [shortcut.groups(table) for shortcut in shortcuts]
    return [" + ".join(names) for names in zip(*groups, strict=True)]


def text_edit(
    table: Table, sides: Sequence[int], rewrite: Rewrite, name: str, description: str, control: str | None = None
) -> Edit:
    """Returns the edit that rewrites those texts of a row. It skips a row that it would leave the same, or empty."""
    rows = rows_of(table)

    def change(number: int, rng: Generator) -> Change | None:
        before = rows[number]
        after = after_control = before
        for side in sides:
            rewritten = rewrite(before[side], rng)
            if rewritten:
                edited = Edited(*rewritten)
                after = replaced(after, {side: edited.text})
                after_control = replaced(after_control, {side: edited.control or before[side]})
        if after == before or not all(text.strip() for text in after):
            return None
        return Change(before, after, after_control)

    return Edit(name, description + place(table, sides), control, change)


def swap_edit(shortcut: Shortcut, table: Table, classes: np.ndarray, side: int, what: str) -> Edit:
    """Returns the edit that gives a row the passage of a row of another class. Its control takes one of its own."""
    rows = rows_of(table)
    passages = [shortcut.passage(row[side]) for row in rows]
    has_passage = np.array([bool(passage) for passage in passages])
    donors = np.flatnonzero(has_passage & (classes >= 0))

    def with_passage_of(row: Row, choices: np.ndarray, rng: Generator) -> Row:
        passage = passages[rng.choice(choices)]
        return replaced(row, {side: shortcut.with_passage(row[side], passage)})

    def change(number: int, rng: Generator) -> Change | None:
        if not passages[number] or classes[number] < 0:
            return None
        row = rows[number]
        is_same_class = classes[donors] == classes[number]
        if is_same_class.all():  # A model with one answer, and no labels to tell the rows apart.
            after = with_passage_of(row, donors, rng)
            control = row
        else:
            after = with_passage_of(row, donors[~is_same_class], rng)
            control = with_passage_of(row, donors[is_same_class], rng)
        if after == row:
            return None
        return Change(row, after, control)

    return Edit(
        "swap",
        f"Swapping {what}{place(table, [side])} between rows with different labels",
        "swapping between rows with the same label",
        change,
    )


def rows_of(table: Table) -> list[Row]:
    """Returns each row's texts."""
    return list(zip(*table.texts, strict=True))


def replaced(row: Row, texts: dict[int, str]) -> Row:
    """Returns the row with other texts on the sides that `texts` names."""
    return tuple(texts.get(side, text) for side, text in enumerate(row))


def place(table: Table, sides: Sequence[int]) -> str:
    """Returns words such as " in premise" for one of two text columns, and nothing for all of them."""
    if len(sides) < len(table.text_columns):
        return f" in {table.text_columns[sides[0]]}"
    return ""
