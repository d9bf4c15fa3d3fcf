"""Shortcuts that are nothing but their words."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edited, Shortcut
from msft_trainer.text.edits import insert, neutral, pick, with_spans_replaced, without_other_words
from msft_trainer.text.phrases import Phrases, Spans, quoted

_USES_READ = 200
_USUAL_SHARE = 0.7


@dataclass(kw_only=True)
class Wording(Shortcut):
    """A word, a phrase, a mark, or a list of them that stand for one another."""

    kind = "wording"
    phrases: list[str]
    place: str | None = None
    """Where it goes in a text, as `insert` takes it. By default where the rows have it."""

    def __post_init__(self) -> None:
        self.title = self.title or quoted(self.phrases)

    @property
    def words(self) -> list[str]:
        return self.phrases

    @cached_property
    def matcher(self) -> Phrases:
        return Phrases(self.phrases)

    def spans(self, text: str) -> Spans:
        return self.matcher.spans(text)

    def found_in(self, text: str) -> bool:
        return self.matcher.found_in(text)

    def fitted(self, table: Table) -> Self:
        if self.place is not None:
            return self
        uses = (_place(text, *span) for texts in self.texts(table) for text in texts for span in self.spans(text)[:1])
        places = Counter(islice(uses, _USES_READ))
        usual = (place for place, count in places.items() if count >= _USUAL_SHARE * places.total())
        return replace(self, place=next(usual, "anywhere"))

    def add(self, text: str, rng: Generator) -> Edited:
        where, (for_control,) = rng.random(), rng.spawn(1)  # First, so that all suspects share their controls.
        phrase = pick(self.phrases, rng)
        return Edited(self.put(text, phrase, where), self.put(text, neutral(phrase, for_control), where))

    def put(self, text: str, phrase: str, where: float) -> str:
        return insert(text, phrase, self.place or "anywhere", where)

    def remove(self, text: str, rng: Generator) -> Edited:
        return Edited(self.matcher.erase(text), without_other_words(text, self.spans(text), rng))

    def describe(self, name: str) -> tuple[str, str | None]:
        what = quoted(self.phrases) if len(self.phrases) == 1 else f"words such as {quoted(self.phrases[:2])}"
        if name == "add":
            return f"Adding {what}", 'adding a neutral word such as "tall"'
        return f"Removing {what}", "removing as many other words"


def _place(text: str, start: int, end: int) -> str:
    opens_sentence = re.search(r"(^|[.!?\n]|\\n)\W*$", text[max(start - 8, 0) : start]) is not None
    if opens_sentence and text[end:].lstrip().startswith(","):
        return "aside"
    if not any(map(str.isalnum, text[:start])):
        return "start"
    return "anywhere" if any(map(str.isalnum, text[end:])) else "end"


@dataclass(kw_only=True)
class Category(Shortcut):
    """What fills a stock phrase: one of the `members`, where other rows have one of the `contrast`."""

    kind = "category"
    template: str
    """The stock phrase, with {} for the blank."""
    members: list[str]
    contrast: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        return self.members

    @cached_property
    def _matchers(self) -> tuple[Phrases, Phrases, Phrases]:
        stock = [part for part in self.template.split("{}") if any(map(str.isalnum, part))]
        return Phrases(self.members), Phrases([*self.members, *self.contrast]), Phrases(stock)

    def spans(self, text: str) -> Spans:
        """The filler of either side that stands nearest to the stock phrase."""
        _, fillers, stock = self._matchers
        edges = [edge for span in stock.spans(text) for edge in span]
        found = fillers.spans(text) if edges else []
        return sorted(found, key=lambda span: min(abs(end - edge) for end in span for edge in edges))[:1]

    def found_in(self, text: str) -> bool:
        return any(self._matchers[0].spans(text[start:end]) == [(0, end - start)] for start, end in self.spans(text))

    def add(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, self.members, self.contrast, rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, self.contrast, self.members, rng)

    def put(self, text: str, filler: str) -> str:
        return f"{self.template.replace('{}', filler)} {text}"

    def describe(self, name: str) -> tuple[str, str | None]:
        sides = [quoted(side[:1]) or "nothing" for side in (self.contrast, self.members)]
        old, new = sides if name == "add" else sides[::-1]
        return f"Putting the likes of {new} in place of the likes of {old}", "swapping within one kind"

    def _refilled(self, text: str, new: list[str], own: list[str], rng: Generator) -> Edited | None:
        if not new:
            return None
        spans, fillers = self.spans(text), [pick(new, rng), pick(own or [neutral("a", rng)], rng)]
        if not spans:
            return Edited(*(self.put(text, filler) for filler in fillers))
        # An audit spells its fillers in lower case, which a cased model would notice.
        is_name = text[spans[0][0]].isupper()
        return Edited(*(with_spans_replaced(text, spans, each.title() if is_name else each) for each in fillers))
