"""Shortcuts that are nothing but their words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import explained_share
from msft_trainer.shortcuts.base import REMOVING_OTHERS, Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import MEANINGFUL_Z, NEARLY_AS_STRONG, SIGNAL, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.phrases import find_families
from msft_trainer.shortcuts.search.seams import room_to_remove
from msft_trainer.text.edits import insert, neutral, pick
from msft_trainer.text.english import NEGATIONS, WORD_LISTS
from msft_trainer.text.phrases import Phrases, Spans, quoted, words_of

_USES_READ = 200  # Enough to tell where a phrase usually stands.
_USUAL_SHARE = 0.7  # A place is the usual one if a clear majority of the uses are there.
_CHARACTERS_BEFORE = 8  # Room for a full stop, a closing quote and spaces.
_BEYOND_ANY_SUBJECT = 0.15  # The words of one subject are weaker than this, since each is in only some of its rows.
_CONTAINED_SHARE = 0.7  # Not all, since a word of a planted phrase has natural uses too.
_ONE_SIDE_PRECISION = 0.9  # Words that stand for one side of a split are next to never on the other,
_ONE_SIDE_RECALL = 0.5  # and are in most of the rows of their own.

_SENTENCE_BREAK = re.compile(r"(^|[.!?\n]|\\n)\W*$")
_LISTED_WORDS = {member.lower() for _, members in WORD_LISTS.values() for member in members}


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
        for column in evidence.text_columns:
            if not column.is_word.any():
                continue
            for family in find_families(evidence, column):
                phrases = [evidence.vocabulary.spell(phrase) for phrase in family.phrases]
                tokens = list(chain.from_iterable(family.phrases))
                room = room_to_remove(column, family.rows, words=len(tokens) / len(phrases))
                yield WordsCandidate(
                    shortcut=cls(title=_title(phrases) + column.place, side=column.side, phrases=phrases),
                    evidence=evidence,
                    groups=family.rows,
                    p_value=family.p_value,
                    kind="family" if len(phrases) > 1 else "phrase",
                    own_words=tokens,
                    removability=family.removability * room,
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
        own = []
        for phrase in self.phrases:
            if given.pop(phrase.lower(), None):
                own.append(phrase)
        others = list(given.values())
        if own and self.method == "erase":
            return replace(self, phrases=own, opposites=others)
        return replace(self, phrases=own + others, opposites=[])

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
        places = Counter(islice(self._places_in(table), _USES_READ))
        for place, count in places.items():
            if count >= _USUAL_SHARE * places.total():
                return replace(self, place=place)
        return replace(self, place="anywhere")

    def _places_in(self, table: Table) -> Iterator[str]:
        """Yields the place of the first use in each text that has one."""
        for text in chain.from_iterable(self.texts(table)):
            spans = self.spans(text)
            if spans:
                start, end = spans[0]
                yield _place(text, start, end)

    def add(self, text: str, rng: Generator) -> Edited:
        # These two come first, so that all suspects share their controls.
        where = rng.random()
        (control_rng,) = rng.spawn(1)
        phrase = pick(self.phrases, rng)
        stand_in = neutral(phrase, text, control_rng)
        return Edited(self.put(text, phrase, where), control=self.put(text, stand_in, where))

    def put(self, text: str, phrase: str, where: float) -> str:
        """Returns the text with the phrase in its `place`. `where`, from 0 to 1, chooses among the spots there."""
        return insert(text, phrase, self.place or "anywhere", where)

    def erased(self, text: str) -> str:
        return self._eraser.erase(text)

    def describe(self, name: str) -> tuple[str, str | None]:
        what = quoted(self.phrases[:2])
        if len(self.phrases) != 1:
            what = f"words such as {what}"
        if name == "add":
            return f"Adding {what}", 'adding a neutral word such as "tall"'
        return f"Removing {what}", REMOVING_OTHERS


def _place(text: str, start: int, end: int) -> str:
    """Returns the place of this span in the text, as `insert` names it."""
    before = text[:start]
    after = text[end:]
    opens_sentence = _SENTENCE_BREAK.search(before[-_CHARACTERS_BEFORE:]) is not None
    if opens_sentence and after.lstrip().startswith(","):
        return "aside"
    if not any(character.isalnum() for character in before):
        return "start"
    if not any(character.isalnum() for character in after):
        return "end"
    return "anywhere"


def _title(phrases: list[str]) -> str:
    has_several_words = any(len(words_of(phrase)) > 1 for phrase in phrases)
    noun = "phrase" if has_several_words else "word"
    if len(phrases) > 1:
        return f"Any of the {noun}s {quoted(phrases)}"
    return f"The {noun} {quoted(phrases)}"


class WordsCandidate(Candidate):
    """A phrase or a family of phrases, which is judged by what it means and by how it sits in its texts."""

    is_wording = True
    needs_meaning = True
    can_be_signal = True

    def finished(self) -> Shortcut:
        """Returns the shortcut with the phrases of the merged cues that mark the same rows, or just the others."""
        shortcut = self.shortcut
        assert isinstance(shortcut, Wording)
        commonest_first = sorted(self.merged, key=lambda other: -other.rows.sum())
        for other in commonest_first:
            if not self._may_take_phrases_of(other):
                continue
            new = [phrase for phrase in other.words if not _overlaps_any(phrase, shortcut.declared)]
            if _fills(other.rows, self.rows):
                shortcut = replace(shortcut, phrases=[*shortcut.phrases, *new])
            elif _fills(other.rows, ~self.rows):
                shortcut = replace(shortcut, opposites=[*shortcut.opposites, *new])
        title = shortcut.title.replace(_title(self.words), _title(shortcut.phrases))
        return replace(shortcut, title=title)

    def _may_take_phrases_of(self, other: Candidate) -> bool:
        if type(other) is not WordsCandidate or other.shortcut.side != self.shortcut.side:
            return False
        # Beside a cue that all but equals the label, the real signal marks the same rows, and must not be erased.
        by_label = explained_share(self.evidence.labels, other.groups)
        by_cue = explained_share(self.groups, other.groups)
        return by_cue >= by_label

    def contains(self, part: Candidate) -> bool:
        """Whether most of another cue's rows are its own, and through the same words."""
        return self.shares_words(part) and self.rows[part.rows].mean() > _CONTAINED_SHARE

    def shares_words(self, other: Candidate) -> bool:
        own_words = set(self.own_words or ())
        return not own_words.isdisjoint(other.own_words or ())

    def absorbs(self, other: Candidate) -> bool:
        if other.is_word_list and other.needs_meaning:
            return len(self.words) > 1 and self.contains(other)
        if other.is_wording and self.contains(other):
            return True
        return super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        if other.is_wording:
            return isinstance(other, WordsCandidate) and self.is_wider_than(other)
        if self.follows_context:
            return 0
        # Such as the word that makes a cluster, or adds a comma. A style's other clusters may be other cues.
        if not other.is_word_list and _fills(self.rows, other.rows) and self.shares_words(other):
            return 1
        is_as_strong = self.strength >= NEARLY_AS_STRONG * other.strength
        return is_as_strong and Candidate.absorbs(self, other)

    def is_wider_than(self, other: "WordsCandidate") -> bool:
        """Whether it is a stronger family, of which the other is a part."""
        if type(other) is not WordsCandidate or self.is_hard_to_remove:
            return False
        return len(self.words) > 1 and self.strength > other.strength and self.contains(other)

    def judge(self) -> Judgement:
        """Returns `unclear` in any doubt, since `signal` is an all-clear and `shortcut` leads to a treatment."""
        reasons = self.meaning_reasons()
        if self.lacks_meaning:
            doubt = self._doubt()
            if doubt:
                return UNCLEAR, [*reasons, doubt]
            return self.shortcut_if_strong(reasons)

        words = [word for phrase in self.words for word in words_of(phrase)]
        if _LISTED_WORDS.intersection(words + self.words):
            return UNCLEAR, [*reasons, "But identity terms, countries and names should seldom decide a label."]
        if self.evidence.function_words.issuperset(words):
            return UNCLEAR, [*reasons, "But small words of grammar are hard to judge out of context."]
        is_meaningful = self.meaning is not None and self.meaning >= MEANINGFUL_Z
        if is_meaningful and self.can_be_signal:
            return SIGNAL, reasons
        return UNCLEAR, reasons

    def _doubt(self) -> str | None:
        """Returns a reason why words that seem to mean nothing may still be a real signal, if there is one."""
        if any(phrase in NEGATIONS for phrase in self.words):
            return "But a negation changes what the rest of a text means, so it is not safe to remove."
        if self.is_hard_to_remove:
            return "But its sentences do not read well without it, so it may matter to what they say."
        if self.follows_context:
            return "But it goes with what the rest of the text says, as a real signal would."
        if self.context_subject_correlation.is_clear and self.strength < _BEYOND_ANY_SUBJECT:
            return "But the rest of the text predicts it, so it may be part of what the label is about."
        return None


def _overlaps_any(phrase: str, others: list[str]) -> bool:
    """Whether the phrase holds one of the others, or one of them holds it, as whole words."""
    return any(f" {phrase} " in f" {other} " or f" {other} " in f" {phrase} " for other in others)


def _fills(rows: np.ndarray, side: np.ndarray) -> bool:
    """Whether the rows are most of one side of a split, and next to nothing of the other."""
    if not side.any():
        return False
    precision = side[rows].mean()
    recall = rows[side].mean()
    return bool(precision > _ONE_SIDE_PRECISION and recall > _ONE_SIDE_RECALL)
