"""A habit of letter case or spacing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import (
    Candidate,
    FormCandidate,
)
from msft_trainer.shortcuts.ranges import FORM_TESTS
from msft_trainer.shortcuts.search.evidence import Evidence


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


@register_shortcut
@dataclass(kw_only=True)
class Habit(Shortcut):
    kind = "habit"
    name: str
    """One of `HABITS`."""

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            for name, habit in HABITS.items():
                shortcut = cls(name=name, title=f"Text with {name}{column.place}", side=column.side)
                rows = shortcut.holders(evidence.table)
                p_value = evidence.adjusted(evidence.test_groups(rows), FORM_TESTS)
                yield FormCandidate(shortcut, evidence, rows, p_value, "case" if habit.is_of_case else "punctuation")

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
