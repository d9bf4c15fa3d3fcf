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
        self.controls = control_words(wording.phrases, model)
        self._matcher = cache(lambda phrase: Phrases([phrase]))

    def of(self, phrase: str, slot: Slot, control: int | None = None) -> Addition:
        """`control` numbers the one control word to use. Otherwise each row draws its own."""
        edit = self._edit([phrase], slot, f'"{phrase}"', control)
        return Addition(edit.name, edit.description, edit.control, edit.change, phrase=phrase, slot=slot)

    def of_any(self) -> Edit:
        return self._edit(self.phrases, self.slots[0], f"one of {quoted(self.phrases, 2)}")

    def of_all(self, phrases: Sequence[str], side: int) -> Edit:
        return self._edit([joined(*phrases)], Slot(side, "inside"), f"{quoted(phrases)} together")

    def removal(self) -> Edit:
        """Training also erases the opposites and tidies the commas, for which the suspect must not be blamed."""

        def remove(text: str, rng: Generator) -> Edited | None:
            spans = self._wording.spans(text)
            return Edited(with_spans_replaced(text, spans), without_other_words(text, spans, rng)) if spans else None

        table = self._sample.table
        return text_edit(table, self._wording.sides(table), remove, "remove", *self._wording.describe("remove"))

    def with_phrases(self, row: Row, phrases: Sequence[tuple[str, Slot]], where: float) -> Row:
        for phrase, slot in phrases:
            row = replaced(row, {slot.side: insert(row[slot.side], phrase, slot.place, where)})
        return row

    def _edit(self, phrases: Sequence[str], slot: Slot, what: str, control: int | None = None) -> Edit:
        def change(number: int, rng: Generator) -> Change | None:
            row, (where, which, other) = self._sample.rows[number], rng.random(3)
            phrase = phrases[int(which * len(phrases))]
            if slot.place == "inside" and self._matcher(phrase).found_in(row[slot.side]):
                return None
            first = int(other * len(self.controls)) if control is None else control
            words = phrase, control_phrase(phrase, self.controls, first)
            return Change(row, *(self.with_phrases(row, [(each, slot)], where) for each in words))

        example = control_phrase(phrases[0], self.controls, control or 0)
        beside = f'adding other words such as "{example:.40}"'
        if control is not None:
            beside = f'adding "{example}", the strongest of {min(len(self.controls), len(self.phrases))} other words'
        return Edit(
            "add", f"Adding {what}{_PLACES[slot.place]}{place(self._sample.table, [slot.side])}", beside, change
        )
