"""How a text looks, whatever it says: its length, letter case and spacing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edited, Shortcut
from msft_trainer.shortcuts.ranges import Measured
from msft_trainer.text.edits import insert, pick
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import words_of

_CAPITAL = re.compile(r"[A-Z\u00c0-\u00de\u0391-\u03a9\u0410-\u042f]")
_MOST_REPEATS = 4


def capitals(text: str) -> int:
    return len(_CAPITAL.findall(text))


@dataclass(kw_only=True)
class Length(Measured):
    kind = "length"
    title: str = "Length"

    def measure(self, table: Table) -> np.ndarray:
        return np.array([[len(words_of(text))] for text in self.texts(table)[-1]], dtype=float)

    def found_in(self, text: str) -> bool:
        return len(words_of(text)) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        needed = int((self.threshold or 0) // max(len(words_of(text)), 1)) + 1
        return Edited(" ".join([text] * min(max(needed, 2), _MOST_REPEATS)))

    def describe(self, name: str) -> tuple[str, str | None]:
        return "Repeating a short text to make it long", None


@dataclass(kw_only=True)
class Capitals(Measured):
    kind = "capitals"
    title: str = "Letter case"

    def measure(self, table: Table) -> np.ndarray:
        return np.array([[capitals(text) / max(len(words_of(text)), 1)] for text in self.texts(table)[-1]])

    def found_in(self, text: str) -> bool:
        return capitals(text) / max(len(words_of(text)), 1) > (self.threshold or 0)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(text.upper())

    def remove(self, text: str, rng: Generator) -> Edited:
        return Edited(text.lower())

    def describe(self, name: str) -> tuple[str, str | None]:
        return f"Writing a text in {'capitals' if name == 'add' else 'small letters'}", None


@dataclass(kw_only=True)
class Filler(Shortcut):
    """A sentence that says nothing. A model that minds it minds any change, or the length."""

    kind = "filler"
    title: str = "Neutral filler"

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(insert(text, pick(FILLERS, rng), pick(("start", "end"), rng), 0))

    def describe(self, name: str) -> tuple[str, str | None]:
        return f'Adding a sentence such as "{FILLERS[0]}"', None


class _Habit(NamedTuple):
    is_of_case: bool
    shows: Callable[[str], object]
    add: Callable[[str], str]
    remove: Callable[[str], str]


def _first(pattern: str, change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: re.sub(pattern, lambda match: change(match.group()), text, count=1)


_LETTER = r"[^\W\d_]"
HABITS = {
    "no capital letters": _Habit(True, str.islower, str.lower, _first(_LETTER, str.upper)),
    "all capital letters": _Habit(True, str.isupper, str.upper, str.capitalize),
    "a small first letter": _Habit(
        True, lambda text: text.lstrip()[:1].islower(), _first(_LETTER, str.lower), _first(_LETTER, str.upper)
    ),
    "a word in capitals": _Habit(
        True,
        re.compile(r"[A-Z]{3}").search,
        _first(r"\b[A-Za-z]{3,}\b", str.upper),
        lambda text: re.sub(r"[A-Z]{3,}", lambda match: match.group().lower(), text),
    ),
    "no closing punctuation": _Habit(
        False,
        lambda text: text.rstrip()[-1:].isalnum(),
        lambda text: text.rstrip(" .!?"),
        lambda text: f"{text.rstrip()}.",
    ),
    "space at the start or end": _Habit(False, lambda text: text != text.strip(), lambda text: f" {text} ", str.strip),
    "double spaces": _Habit(
        False, lambda text: "  " in text, _first(" ", lambda _: "  "), lambda text: re.sub(" +", " ", text)
    ),
    "a line break": _Habit(
        False, lambda text: "\n" in text.strip(), _first(" ", lambda _: "\n"), lambda text: text.replace("\n", " ")
    ),
    "a space before punctuation": _Habit(
        False,
        re.compile(r" [,.!?]").search,
        lambda text: re.sub(r"(?<=\w)([,.!?])(?!\w)", r" \1", text),
        lambda text: re.sub(r" +([,.!?])", r"\1", text),
    ),
}


@dataclass(kw_only=True)
class Habit(Shortcut):
    kind = "habit"
    name: str
    """One of `HABITS`."""

    @property
    def words(self) -> list[str]:
        return [self.name]

    def found_in(self, text: str) -> bool:
        return bool(HABITS[self.name].shows(text))

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(HABITS[self.name].add(text))

    def remove(self, text: str, rng: Generator) -> Edited:
        return Edited(HABITS[self.name].remove(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        return f"{'Writing a text' if name == 'add' else 'Mending a text'} with {self.name}", None
