"""Shortcuts that are nothing but their words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import (
    explained_share,
)
from msft_trainer.shortcuts.base import REMOVING_OTHERS, Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import (
    MEANINGFUL_Z,
    NEARLY_AS_STRONG,
    SIGNAL,
    UNCLEAR,
    Candidate,
    Judgement,
)
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.phrases import find_families
from msft_trainer.shortcuts.search.seams import room_to_remove
from msft_trainer.text.edits import insert, neutral, pick
from msft_trainer.text.english import NEGATIONS, WORD_LISTS
from msft_trainer.text.phrases import Phrases, Spans, quoted, words_of

_USES_READ = 200
_USUAL_SHARE = 0.7
_BEYOND_ANY_SUBJECT = 0.15
"""The words of one subject are weaker than this, since each is in only some of its rows."""
_LISTED = {member.lower() for _, members in WORD_LISTS.values() for member in members}


@register_shortcut
@dataclass(kw_only=True)
class Wording(Shortcut):
    """A word, a phrase, a mark, or a list of them that stand for one another."""

    kind = "wording"
    method: str = "erase"
    phrases: list[str]
    opposites: list[str] = field(default_factory=list)
    """What the other rows have in its place. They are erased too, or they would take over."""
    place: str | None = None
    """Where it goes in a text, as `insert` takes it. By default where the rows have it."""

    def __post_init__(self) -> None:
        self.title = self.title or quoted(self.phrases)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in (each for each in evidence.text_columns if each.is_word.any()):
            for phrases, rows, p_value, removability in find_families(evidence, column):
                words = [evidence.vocabulary.spell(phrase) for phrase in phrases]
                yield WordsCandidate(
                    cls(title=_title(words) + column.place, side=column.side, phrases=words),
                    evidence,
                    rows,
                    p_value,
                    "family" if len(phrases) > 1 else "phrase",
                    own_words=[token for phrase in phrases for token in phrase],
                    removability=removability * room_to_remove(column, rows, sum(map(len, phrases)) / len(phrases)),
                )

    @property
    def words(self) -> list[str]:
        return self.phrases

    @property
    def placed_phrases(self) -> dict[str, str | None]:
        return dict.fromkeys(self.phrases, self.place)

    @property
    def declared(self) -> list[str]:
        return [*self.phrases, *self.opposites]

    def declaring(self, phrases: list[str]) -> Self:
        given = {phrase.lower(): phrase for phrase in phrases}
        own = [phrase for phrase in self.phrases if given.pop(phrase.lower(), None)]
        if own and self.method == "erase":
            return replace(self, phrases=own, opposites=[*given.values()])
        return replace(self, phrases=[*own, *given.values()], opposites=[])

    @property
    def can_be_typed(self) -> bool:
        return self.side is None and self.method == "erase"

    @cached_property
    def matcher(self) -> Phrases:
        return Phrases(self.phrases)

    @cached_property
    def _eraser(self) -> Phrases:
        return Phrases([*self.phrases, *self.opposites])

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
        return Edited(self.put(text, phrase, where), self.put(text, neutral(phrase, text, for_control), where))

    def put(self, text: str, phrase: str, where: float) -> str:
        return insert(text, phrase, self.place or "anywhere", where)

    def erased(self, text: str) -> str:
        return self._eraser.erase(text)

    def describe(self, name: str) -> tuple[str, str | None]:
        what = quoted(self.phrases) if len(self.phrases) == 1 else f"words such as {quoted(self.phrases[:2])}"
        if name == "add":
            return f"Adding {what}", 'adding a neutral word such as "tall"'
        return f"Removing {what}", REMOVING_OTHERS


def _place(text: str, start: int, end: int) -> str:
    opens_sentence = re.search(r"(^|[.!?\n]|\\n)\W*$", text[max(start - 8, 0) : start]) is not None
    if opens_sentence and text[end:].lstrip().startswith(","):
        return "aside"
    if not any(map(str.isalnum, text[:start])):
        return "start"
    return "anywhere" if any(map(str.isalnum, text[end:])) else "end"


def _title(phrases: list[str]) -> str:
    noun = "phrase" if any(len(words_of(phrase)) > 1 for phrase in phrases) else "word"
    return f"Any of the {noun}s {quoted(phrases)}" if len(phrases) > 1 else f"The {noun} {quoted(phrases)}"


class WordsCandidate(Candidate):
    is_wording = needs_meaning = True
    can_be_signal = True

    def finished(self) -> Shortcut:
        """With the phrases of a merged opposite, and of a twin, which marks the same rows."""
        shortcut = self.shortcut
        assert isinstance(shortcut, Wording)
        for other in sorted(self.merged, key=lambda other: -other.rows.sum()):
            if type(other) is not WordsCandidate or other.shortcut.side != shortcut.side:
                continue
            # Beside a cue that all but equals the label, the real signal marks the same rows, and must not be erased.
            if explained_share(self.evidence.labels, other.groups) > explained_share(self.groups, other.groups):
                continue
            known = [f" {phrase} " for phrase in shortcut.declared]
            new = [each for each in other.words if not any(f" {each} " in old or old in f" {each} " for old in known)]
            if _fills(other.rows, self.rows):
                shortcut = replace(shortcut, phrases=[*shortcut.phrases, *new])
            elif _fills(other.rows, ~self.rows):
                shortcut = replace(shortcut, opposites=[*shortcut.opposites, *new])
        return replace(shortcut, title=shortcut.title.replace(_title(self.words), _title(shortcut.phrases)))

    def holds(self, part: Candidate) -> bool:
        """Whether most of another's rows are its own, and through the same words."""
        return self.shares_words(part) and self.rows[part.rows].mean() > 0.7

    def shares_words(self, other: Candidate) -> bool:
        return not {*(self.own_words or ())}.isdisjoint(other.own_words or ())

    def absorbs(self, other: Candidate) -> bool:
        if other.is_word_list and other.needs_meaning:
            return len(self.words) > 1 and self.holds(other)
        return (other.is_wording and self.holds(other)) or super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        if other.is_wording:
            return isinstance(other, WordsCandidate) and self.is_wider_than(other)
        # Such as the word that makes a cluster, or adds a comma. A style's other clusters may be other cues.
        is_its_group = not other.is_word_list and _fills(self.rows, other.rows) and self.shares_words(other)
        is_as_strong = self.strength >= NEARLY_AS_STRONG * other.strength
        return not self.follows_context and (is_its_group or (is_as_strong and Candidate.absorbs(self, other)))

    def is_wider_than(self, other: "WordsCandidate") -> bool:
        is_stronger = len(self.words) > 1 and self.strength > other.strength and type(other) is WordsCandidate
        return is_stronger and not self.is_hard_to_remove and self.holds(other)

    def judge(self) -> Judgement:
        """`signal` is an all-clear and `shortcut` leads to a treatment, so each needs evidence."""
        reasons, words = self.meaning_reasons(), [word for phrase in self.words for word in words_of(phrase)]
        if self.lacks_meaning:
            doubt = self._doubt()
            return (UNCLEAR, [*reasons, doubt]) if doubt else self.shortcut_if_strong(reasons)
        if not _LISTED.isdisjoint([*words, *self.words]):
            return UNCLEAR, [*reasons, "But identity terms, countries and names should seldom decide a label."]
        if self.evidence.function_words.issuperset(words):
            return UNCLEAR, [*reasons, "But small words of grammar are hard to judge out of context."]
        return SIGNAL if self.can_be_signal and (self.meaning or 0) >= MEANINGFUL_Z else UNCLEAR, reasons

    def _doubt(self) -> str | None:
        if any(phrase in NEGATIONS for phrase in self.words):
            return "But a negation changes what the rest of a text means, so it is not safe to remove."
        if self.is_hard_to_remove:
            return "But its sentences do not read well without it, so it may matter to what they say."
        if self.follows_context:
            return "But it goes with what the rest of the text says, as a real signal would."
        if self.context_subject_correlation.is_clear and self.strength < _BEYOND_ANY_SUBJECT:
            return "But the rest of the text predicts it, so it may be part of what the label is about."
        return None


def _fills(rows: np.ndarray, side: np.ndarray) -> bool:
    """Whether the rows are most of one side of a split, and next to nothing of the other."""
    return bool(side.any() and side[rows].mean() > 0.9 and rows[side].mean() > 0.5)
