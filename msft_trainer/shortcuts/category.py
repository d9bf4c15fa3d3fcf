"""A stock phrase whose blank is filled from one category or another, as in "Posted from <a city or a country>"."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, leading_axis
from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.search.blanks import Blank, find_blanks
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.seams import room_to_remove
from msft_trainer.shortcuts.search.text_column import TextColumn
from msft_trainer.shortcuts.wording import WordsCandidate
from msft_trainer.text.edits import neutral, pick, with_spans_replaced
from msft_trainer.text.phrases import Phrases, Spans, quoted

_WORDS_SHOWN = 15
_SHARE_OF_FAMILY_STRENGTH = 0.5  # Low, since a category's strength is held out and a family's is not.
_SAME_ROWS_SHARE = 0.95  # Not all, since a few blanks are too long or too odd to be read.

# The groups of a category's rows.
_NOT_FILLED = 0
_CONTRAST = 1
_MEMBERS = 2


@register_shortcut
@dataclass(kw_only=True)
class Category(Shortcut):
    """One of the `members` fills the blank, where other rows have one of the `contrast`."""

    kind = "category"
    method: str = "erase"
    template: str
    """The stock phrase, with {} for the blank."""
    members: list[str]
    contrast: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns:
            if not column.is_word.any():
                continue
            for blank in find_blanks(evidence, column):
                yield _candidate(evidence, column, blank)

    @property
    def words(self) -> list[str]:
        return self.members[:_WORDS_SHOWN]

    @property
    def declared(self) -> list[str]:
        return [*self.members, *self.contrast]

    def declaring(self, phrases: list[str]) -> Self:
        kept = set(phrases)
        contrast = [filler for filler in self.contrast if filler in kept]
        kept_members = kept.difference(contrast)
        old_then_new = dict.fromkeys([*self.members, *phrases])
        members = [filler for filler in old_then_new if filler in kept_members]
        return replace(self, members=members, contrast=contrast)

    @cached_property
    def _member_matcher(self) -> Phrases:
        return Phrases(self.members)

    @cached_property
    def _filler_matcher(self) -> Phrases:
        return Phrases(self.declared)

    @cached_property
    def _frame_matcher(self) -> Phrases:
        parts = self.template.split("{}")
        return Phrases([part for part in parts if any(character.isalnum() for character in part)])

    def spans(self, text: str) -> Spans:
        """Returns the span of the filler, of either side, that stands nearest to the stock phrase."""
        frame_edges = list(chain.from_iterable(self._frame_matcher.spans(text)))
        if not frame_edges:
            return []

        def distance_to_frame(span: tuple[int, int]) -> int:
            return min(abs(edge - frame_edge) for edge in span for frame_edge in frame_edges)

        nearest_first = sorted(self._filler_matcher.spans(text), key=distance_to_frame)
        return nearest_first[:1]

    def found_in(self, text: str) -> bool:
        for start, end in self.spans(text):
            filler = text[start:end]
            if self._member_matcher.spans(filler) == [(0, len(filler))]:
                return True
        return False

    def groups(self, table: Table) -> list[str]:
        with_member = f"like {quoted(self.members[:3])}"
        with_contrast = f"like {quoted(self.contrast[:3])}"
        rows = zip(*self.texts(table), strict=True)
        groups = []
        for row, has_member in zip(rows, self.holders(table), strict=True):
            if has_member:
                groups.append(with_member)
            elif any(self.spans(text) for text in row):
                groups.append(with_contrast)
            else:
                groups.append("not filled")
        return groups

    def add(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, new=self.members, old=self.contrast, rng=rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, new=self.contrast, old=self.members, rng=rng)

    def levelled(self, text: str, rng: Generator) -> str:
        edited = self.remove(text, rng)
        if edited is None:
            return text
        return edited.text

    def put(self, text: str, filler: str) -> str:
        """Returns the text with the stock phrase in front of it."""
        sentence = self.template.replace("{}", filler)
        return f"{sentence} {text}"

    def describe(self, name: str) -> tuple[str, str | None]:
        member = _a_word_like(self.members)
        contrast = _a_word_like(self.contrast)
        control = "writing another word that is like the original"
        if name == "add":
            return f"Writing {member} in place of {contrast}", control
        return f"Writing {contrast} in place of {member}", control

    def _refilled(self, text: str, new: list[str], old: list[str], rng: Generator) -> Edited | None:
        """Returns the text with one of the `new` fillers. Its control gets one of the `old`."""
        if not new:
            return None
        filler = pick(new, rng)
        if not old:
            old = [neutral("a", text, rng)]
        control_filler = pick(old, rng)
        spans = self.spans(text)
        return Edited(self._filled(text, spans, filler), control=self._filled(text, spans, control_filler))

    def _filled(self, text: str, spans: Spans, filler: str) -> str:
        if not spans:
            return self.put(text, filler)
        # An audit spells its fillers in lower case, which a cased model would notice.
        start, _ = spans[0]
        if text[start].isupper():
            filler = filler.title()
        return with_spans_replaced(text, spans, filler)


def _a_word_like(fillers: list[str]) -> str:
    if not fillers:
        return "nothing"
    return f"a word like {quoted(fillers[:1])}"


class _CategoryCandidate(WordsCandidate):
    """The fillers of one blank, divided into two sides by the labels that they go with."""

    can_be_signal = False

    def finished(self) -> Shortcut:
        return self.shortcut

    def contains(self, part: Candidate) -> bool:
        return self.shares_words(part) and not self._is_its_frame(part)

    def absorbs(self, other: Candidate) -> bool:
        return not self._is_its_frame(other) and super().absorbs(other)

    def is_wider_than(self, other: WordsCandidate) -> bool:
        if isinstance(other, _CategoryCandidate) or self.is_hard_to_remove:
            return False
        return self.strength > _SHARE_OF_FAMILY_STRENGTH * other.strength and self.contains(other)

    def claim_to_replace(self, other: Candidate) -> float:
        """Returns twice the claim of a family, since a category names both sides of its split."""
        if super().claim_to_replace(other):
            return 2
        return 0

    def _is_its_frame(self, other: Candidate) -> bool:
        """Whether the other cue is having the stock phrase at all, which erasing the fillers would leave."""
        if not other.is_wording or len(other.words) != 1:
            return False
        is_filled = self.groups != _NOT_FILLED
        return (other.rows == is_filled).mean() > _SAME_ROWS_SHARE


def _candidate(evidence: Evidence, column: TextColumn, blank: Blank) -> Candidate:
    """Divides the fillers of a blank by their votes. A row votes for its filler with the score of its label."""
    is_filled = blank.filler_of_row > 0
    labels = evidence.labels[is_filled]
    _, label_scores, _ = leading_axis(crosstab(blank.filler_of_row[is_filled], labels))
    votes = np.zeros(len(evidence))
    votes[is_filled] = label_scores[labels]
    votes[~evidence.counted] = 0
    filler_votes = np.bincount(blank.filler_of_row, weights=votes, minlength=len(blank.fillers) + 1)

    def groups_by(totals: np.ndarray) -> np.ndarray:
        sides = np.where(totals > 1e-9, _MEMBERS, _CONTRAST)
        return np.where(is_filled, sides, _NOT_FILLED)

    all_votes = filler_votes[blank.filler_of_row]
    frame = [*blank.before, *blank.after]
    return _CategoryCandidate(
        shortcut=_category(column, blank, filler_votes),
        evidence=evidence,
        groups=groups_by(all_votes),
        p_value=blank.p_value,
        marked=_MEMBERS,
        own_words=[*frame, *chain.from_iterable(blank.fillers)],
        removability=room_to_remove(column, is_filled, words=len(frame) + 1),
        # With a row's own vote, rare fillers would seem to predict their labels perfectly.
        held_out_groups=groups_by(all_votes - votes),
    )


def _category(column: TextColumn, blank: Blank, filler_votes: np.ndarray) -> Category:
    """Returns the shortcut, with the fillers that lean most clearly first on each side."""
    spell = column.vocabulary.spell
    uses = np.bincount(blank.filler_of_row, minlength=len(filler_votes))
    leaning = filler_votes[1:] / np.sqrt(uses[1:] + 1)
    order = np.argsort(-leaning, kind="stable")
    members = [spell(blank.fillers[index]) for index in order if leaning[index] > 0]
    contrast = [spell(blank.fillers[index]) for index in order[::-1] if leaning[index] < 0]

    phrase = f"{spell(blank.before)} ___ {spell(blank.after)}".strip()
    return Category(
        title=f'Filling "{phrase}"{column.place} with {quoted(members[:3])} rather than {quoted(contrast[:3])}',
        side=column.side,
        template=phrase.replace("___", "{}") + ".",
        members=members,
        contrast=contrast,
    )
