"""The edits of a suspect's words: each word at each place, the words together, and their removal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from numpy.random import Generator

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.controls import control_phrase, control_words
from msft_trainer.shortcuts import Wording
from msft_trainer.shortcuts.base import Change, Edit, Edited, Row, place, replaced, text_edit
from msft_trainer.text.edits import insert, joined, with_spans_replaced, without_other_words
from msft_trainer.text.phrases import Phrases, quoted

_PLACES = {"inside": "", "start": " at the start", "end": " at the end", "aside": " before a sentence"}


class Slot(NamedTuple):
    side: int
    place: str
    is_recased: bool = False
    """Whether the phrase gets or loses its capital. A cased model can mind one spelling alone."""

    @property
    def is_plain(self) -> bool:
        return self.place == "inside" and not self.is_recased

    def spelt(self, phrase: str) -> str:
        return (phrase.capitalize() if phrase.islower() else phrase.lower()) if self.is_recased else phrase


@dataclass(kw_only=True)
class Addition(Edit):
    """Of one member of the suspect, at one place."""

    phrase: str
    slot: Slot


class WordEdits:
    def __init__(self, wording: Wording, model: Answers) -> None:
        self._wording, self.phrases, self._sample = wording, wording.phrases, model.sample
        places = [each for each in _PLACES if each != "aside" or wording.place == each]
        self.slots = [Slot(side, each) for each in places for side in reversed(wording.sides(model.sample.table))]
        if any(phrase.lower() != phrase.upper() for phrase in self.phrases):
            self.slots += [slot._replace(is_recased=True) for slot in self.slots if slot.place == "inside"]
        self.controls = control_words(wording.phrases, model)
        self._matcher = cache(lambda phrase: Phrases([phrase]))

    def first_edits(self, *, is_screened: bool) -> list[Edit]:
        """The members of a screened list get their own edits only once they move something."""
        if is_screened:
            return [self._edit(self.phrases, self.slots[0], f"one of {quoted(self.phrases, 2)}"), self._removal()]
        sides = {slot.side for slot in self.slots} if len(self.phrases) > 1 else ()
        members = [self.of(phrase, slot) for phrase in self.phrases for slot in self.slots]
        return [*members, self._removal(), *(self.of_all(self.phrases, side) for side in sides)]

    def of(self, phrase: str, slot: Slot, control: int | None = None) -> Addition:
        """`control` numbers the one control word to use. Otherwise each row draws its own."""
        edit = self._edit([phrase], slot, f'"{slot.spelt(phrase)}"', control)
        return Addition(edit.name, edit.description, edit.control, edit.change, phrase=phrase, slot=slot)

    def of_all(self, phrases: Sequence[str], side: int) -> Edit:
        return self._edit([joined(*phrases)], Slot(side, "inside"), f"{quoted(phrases)} together")

    def _removal(self) -> Edit:
        """Training also erases the opposites and tidies the commas, for which the suspect must not be blamed."""

        def remove(text: str, rng: Generator) -> Edited | None:
            spans = self._wording.spans(text)
            return Edited(with_spans_replaced(text, spans), without_other_words(text, spans, rng)) if spans else None

        table = self._sample.table
        return text_edit(table, self._wording.sides(table), remove, "remove", *self._wording.describe("remove"))

    def with_phrases(self, row: Row, phrases: Sequence[tuple[str, Slot]], where: float) -> Row:
        for phrase, slot in phrases:
            row = replaced(row, {slot.side: insert(row[slot.side], slot.spelt(phrase), slot.place, where)})
        return row

    def _holds(self, text: str, phrase: str) -> bool:
        """A matcher is slow to build, and most members of a list are in no row."""
        return phrase.lower() in text.lower() and self._matcher(phrase).found_in(text)

    def _edit(self, phrases: Sequence[str], slot: Slot, what: str, control: int | None = None) -> Edit:
        def change(number: int, rng: Generator) -> Change | None:
            row, (where, which, other) = self._sample.rows[number], rng.random(3)
            phrase = phrases[int(which * len(phrases))]
            if slot.is_plain and self._holds(row[slot.side], phrase):
                return None
            first = int(other * len(self.controls)) if control is None else control
            words = phrase, control_phrase(phrase, self.controls, first)
            return Change(row, *(self.with_phrases(row, [(each, slot)], where) for each in words))

        example = slot.spelt(control_phrase(phrases[0], self.controls, control or 0))
        opening = " ".join(example.split()[:4])
        beside = f'adding other words such as "{opening:.40}"'
        if control is not None:
            beside = f'adding "{example}" (the strongest of {min(len(self.controls), len(self.phrases))} other words)'
        return Edit(
            "add", f"Adding {what}{_PLACES[slot.place]}{place(self._sample.table, [slot.side])}", beside, change
        )
