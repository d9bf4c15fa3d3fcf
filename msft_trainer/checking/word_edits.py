"""The edits of a suspect's words: each word at each place, the words together, and their removal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from numpy.random import Generator

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.controls import control_phrase
from msft_trainer.shortcuts.base import Change, Edit, Edited, Row, Shortcut, place, text_edit
from msft_trainer.text.edits import insert, joined, with_spans_replaced, without_other_words
from msft_trainer.text.phrases import Phrases, quoted

_PLACE_NAMES = {"inside": "", "start": " at the start", "end": " at the end", "aside": " before a sentence"}
_USUAL_PLACES = ("inside", "start", "end")


class Slot(NamedTuple):
    """Where a phrase is put into a row, and how it is spelt."""

    side: int
    place: str
    is_recased: bool = False
    """Whether the phrase gets or loses its capital. A cased model can mind one spelling alone."""

    @property
    def is_plain(self) -> bool:
        """Whether the phrase goes in as it is, at no particular place."""
        return self.place == "inside" and not self.is_recased

    def spelt(self, phrase: str) -> str:
        """Returns the phrase as it goes in."""
        if not self.is_recased:
            return phrase
        return phrase.capitalize() if phrase.islower() else phrase.lower()


Placement = tuple[str, Slot]
"""A phrase, and where it goes."""


@dataclass(kw_only=True)
class Addition(Edit):
    """The edit that adds one member of the suspect at one place."""

    phrase: str
    slot: Slot


class WordEdits:
    """Makes the edits of a suspect that has `placed_phrases`."""

    def __init__(self, suspect: Shortcut, baseline: Baseline) -> None:
        self._suspect = suspect
        self._sample = baseline.sample
        self._task = baseline.sample.task
        self._matcher = cache(lambda phrase: Phrases([phrase]))
        self.phrases = list(suspect.placed_phrases)
        self.controls = baseline.control_words(self.phrases)

        places = list(_USUAL_PLACES)
        if "aside" in suspect.placed_phrases.values():
            places.append("aside")
        sides = suspect.sides(self._task.table)[::-1]
        self.slots = [Slot(side, each) for each in places for side in sides]
        if any(phrase.lower() != phrase.upper() for phrase in self.phrases):
            self.slots += [Slot(side, "inside", is_recased=True) for side in sides]

    def first_edits(self, *, is_screened: bool) -> list[Edit]:
        """Returns the edits to start with. The members of a screened list get theirs once they move something."""
        if is_screened:
            any_member = self._adding_one_of(self.phrases, self.slots[0], f"one of {quoted(self.phrases, 2)}")
            return [any_member, self._removal()]
        edits: list[Edit] = [self.adding(phrase, slot) for phrase in self.phrases for slot in self.slots]
        edits.append(self._removal())
        if len(self.phrases) > 1:
            edits += [self.adding_together(self.phrases, side) for side in sorted({slot.side for slot in self.slots})]
        return edits

    def adding(self, phrase: str, slot: Slot, control: int | None = None) -> Addition:
        """Returns the edit that adds one phrase. `control` numbers its control word, or each row draws its own."""
        edit = self._adding_one_of([phrase], slot, f'"{slot.spelt(phrase)}"', control)
        return Addition(edit.name, edit.description, edit.control, edit.change, phrase=phrase, slot=slot)

    def adding_together(self, phrases: Sequence[str], side: int) -> Edit:
        """Returns the edit that adds all these phrases, one after the other."""
        return self._adding_one_of([joined(*phrases)], Slot(side, "inside"), f"{quoted(phrases)} together")

    def with_phrases(self, row: Row, placements: Sequence[Placement], where: float) -> Row:
        """Returns the row with the phrases put in. `where`, from 0 to 1, picks the gap for one that goes inside."""
        for phrase, slot in placements:
            put_in = partial(insert, piece=slot.spelt(phrase), place=slot.place, where=where)
            row = self._task.rewritten(row, slot.side, put_in)
        return row

    def _removal(self) -> Edit:
        """Returns the edit that takes out the phrases alone. Training's `erase` also tidies, and takes opposites."""

        def remove(text: str, rng: Generator) -> Edited | None:
            spans = self._suspect.spans(text)
            if not spans:
                return None
            return Edited(with_spans_replaced(text, spans), without_other_words(text, spans, rng))

        table = self._task.table
        edit = text_edit(table, self._suspect.sides(table), remove, "remove", *self._suspect.describe("remove"))
        return self._task.row_edit(edit)

    def _holds(self, text: str, phrase: str) -> bool:
        # A matcher is slow to build, and most members of a list are in no row.
        return phrase.lower() in text.lower() and self._matcher(phrase).found_in(text)

    def _adding_one_of(self, phrases: Sequence[str], slot: Slot, what: str, control: int | None = None) -> Edit:
        """Returns the edit that adds a random one of the phrases to each row. `what` names them."""

        def change(number: int, rng: Generator) -> Change | None:
            row = self._sample.rows[number]
            where, which_phrase, which_control = rng.random(3)
            phrase = phrases[int(which_phrase * len(phrases))]
            if slot.is_plain and all(self._holds(text, phrase) for text in self._task.texts_in(row, slot.side)):
                return None
            first_word = int(which_control * len(self.controls)) if control is None else control
            harmless = control_phrase(phrase, self.controls, first_word)
            return Change(
                before=row,
                after=self.with_phrases(row, [(phrase, slot)], where),
                control=self.with_phrases(row, [(harmless, slot)], where),
            )

        description = f"Adding {what}{_PLACE_NAMES[slot.place]}{place(self._task.table, [slot.side])}"
        return Edit("add", description, self._describe_control(phrases[0], slot, control), change)

    def _describe_control(self, phrase: str, slot: Slot, control: int | None) -> str:
        example = slot.spelt(control_phrase(phrase, self.controls, control or 0))
        if control is not None:
            return f'adding "{example}" (the strongest of {min(len(self.controls), len(self.phrases))} other words)'
        opening = " ".join(example.split()[:4])
        return f'adding other words such as "{opening:.40}"'
