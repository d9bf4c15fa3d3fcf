"""A habit of letter case or spacing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex as re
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
_CURLED, _STRAIGHTENED = str.maketrans("'\"", "\u2019\u201d"), str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
HABITS = {
    "no capital letters": _Habit(True, str.islower, str.lower, _first(_LETTER, str.upper)),
    "all capital letters": _Habit(True, str.isupper, str.upper, str.capitalize),
    "a small first letter": _Habit(
        True, lambda text: text.lstrip()[:1].islower(), _first(_LETTER, str.lower), _first(_LETTER, str.upper)
    ),
    "a word in capitals": _Habit(
        True,
        re.compile(r"\p{Lu}{3}").search,
        _first(r"\b\p{L}{3,}\b", str.upper),
        lambda text: re.sub(r"\p{Lu}{3,}", lambda match: match.group().lower(), text),
    ),
    "no closing punctuation": _Habit(
        False,
        lambda text: re.match(r"\w", text.rstrip()[-1:]),
        lambda text: re.sub(r"(?r)[\s\p{Sentence_Terminal}]+\Z", "", text, count=1),
        lambda text: f"{text.rstrip()}.",
    ),
    "space at the start or end": _Habit(False, lambda text: text != text.strip(), lambda text: f" {text} ", str.strip),
    "double spaces": _Habit(
        False, lambda text: "  " in text, _first(" ", lambda _: "  "), lambda text: re.sub(" +", " ", text)
    ),
    "a line break": _Habit(
        False, lambda text: "\n" in text.strip(), _first(" ", lambda _: "\n"), lambda text: text.replace("\n", " ")
    ),
    "curly quotes": _Habit(
        False,
        re.compile("[\u2018\u2019\u201c\u201d]").search,
        lambda text: re.sub(r"(?<!\S)'", "\u2018", re.sub(r'(?<!\S)"', "\u201c", text)).translate(_CURLED),
        lambda text: text.translate(_STRAIGHTENED),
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
    method: str = "vary"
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

    def levelled(self, text: str, rng: Generator) -> str:
        # Mending a text with no capitals gives it one, and the others must end up alike.
        return HABITS[self.name].remove(HABITS[self.name].add(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        return f"{'Rewriting a text to have' if name == 'add' else 'Correcting a text that has'} {self.name}", None
