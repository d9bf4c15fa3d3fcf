"""A habit of letter case or spacing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex
from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, FormCandidate
from msft_trainer.shortcuts.ranges import FORM_TESTS
from msft_trainer.shortcuts.search.evidence import Evidence

_LETTER = regex.compile(r"[^\W\d_]")
_CURLED = str.maketrans("'\"", "\u2019\u201d")
_STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class _Rules(NamedTuple):
    """How to see a habit in a text, give it to a text and take it away."""

    finding_kind: str
    shows: Callable[[str], object]
    add: Callable[[str], str]
    remove: Callable[[str], str]


def _raise_first_letter(text: str) -> str:
    return _LETTER.sub(lambda match: match.group().upper(), text, count=1)


def _lower_first_letter(text: str) -> str:
    return _LETTER.sub(lambda match: match.group().lower(), text, count=1)


def _raise_first_word(text: str) -> str:
    return regex.sub(r"\b\p{L}{3,}\b", lambda match: match.group().upper(), text, count=1)


def _lower_runs_of_capitals(text: str) -> str:
    return regex.sub(r"\p{Lu}{3,}", lambda match: match.group().lower(), text)


def _strip_closing_punctuation(text: str) -> str:
    # (?r) searches from the end, which keeps the time linear.
    return regex.sub(r"(?r)[\s\p{Sentence_Terminal}]+\Z", "", text, count=1)


def _curl_quotes(text: str) -> str:
    """A quote that follows a space opens, and any other closes."""
    text = regex.sub(r'(?<!\S)"', "\u201c", text)
    text = regex.sub(r"(?<!\S)'", "\u2018", text)
    return text.translate(_CURLED)


HABITS = {
    "no capital letters": _Rules(
        "case",
        shows=str.islower,
        add=str.lower,
        remove=_raise_first_letter,
    ),
    "all capital letters": _Rules(
        "case",
        shows=str.isupper,
        add=str.upper,
        remove=str.capitalize,
    ),
    "a small first letter": _Rules(
        "case",
        shows=lambda text: text.lstrip()[:1].islower(),
        add=_lower_first_letter,
        remove=_raise_first_letter,
    ),
    "a word in capitals": _Rules(
        "case",
        shows=regex.compile(r"\p{Lu}{3}").search,
        add=_raise_first_word,
        remove=_lower_runs_of_capitals,
    ),
    "no closing punctuation": _Rules(
        "punctuation",
        shows=lambda text: regex.match(r"\w", text.rstrip()[-1:]),
        add=_strip_closing_punctuation,
        remove=lambda text: f"{text.rstrip()}.",
    ),
    "space at the start or end": _Rules(
        "punctuation",
        shows=lambda text: text != text.strip(),
        add=lambda text: f" {text} ",
        remove=str.strip,
    ),
    "double spaces": _Rules(
        "punctuation",
        shows=lambda text: "  " in text,
        add=lambda text: text.replace(" ", "  ", 1),
        remove=lambda text: regex.sub(" +", " ", text),
    ),
    "a line break": _Rules(
        "punctuation",
        shows=lambda text: "\n" in text.strip(),
        add=lambda text: text.replace(" ", "\n", 1),
        remove=lambda text: text.replace("\n", " "),
    ),
    "curly quotes": _Rules(
        "punctuation",
        shows=regex.compile("[\u2018\u2019\u201c\u201d]").search,
        add=_curl_quotes,
        remove=lambda text: text.translate(_STRAIGHTENED),
    ),
    "a space before punctuation": _Rules(
        "punctuation",
        shows=regex.compile(r" [,.!?]").search,
        add=lambda text: regex.sub(r"(?<=\w)([,.!?])(?!\w)", r" \1", text),
        remove=lambda text: regex.sub(r" +([,.!?])", r"\1", text),
    ),
}


@register_shortcut
@dataclass(kw_only=True)
class Habit(Shortcut):
    """A way of typing that says nothing, such as leaving out capitals or the last full stop."""

    kind = "habit"
    method: str = "vary"
    name: str
    """One of `HABITS`."""

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            for name, rules in HABITS.items():
                shortcut = cls(name=name, title=f"Text with {name}{column.place}", side=column.side)
                rows = shortcut.holders(evidence.table)
                p_value = evidence.adjusted(evidence.test_groups(rows), FORM_TESTS)
                yield FormCandidate(shortcut, evidence, rows, p_value, kind=rules.finding_kind)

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
        rules = HABITS[self.name]
        return rules.remove(rules.add(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        if name == "add":
            return f"Rewriting a text to have {self.name}", None
        return f"Correcting a text that has {self.name}", None
