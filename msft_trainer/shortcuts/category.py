"""A stock phrase whose blank is filled from one category or another, as in "Posted from <a city or a country>"."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, leading_axis
from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.ngrams import Ngrams, find_ngrams
from msft_trainer.shortcuts.search.seams import room_to_remove
from msft_trainer.shortcuts.search.text_column import TextColumn
from msft_trainer.shortcuts.wording import WordsCandidate
from msft_trainer.text.edits import neutral, pick, with_spans_replaced
from msft_trainer.text.phrases import Phrases, Spans, quoted

_FRAMES = 30
_MIN_FRAME_SHARE = 0.1
_MAX_BLANK_WORDS = 20
_MIN_RECURRING_SHARE = 0.7
_MIN_FILLERS = 4
_WORDS_SHOWN = 15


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
        for column in (each for each in evidence.text_columns if each.is_word.any()):
            yield from _categories(evidence, evidence.shared(find_ngrams, column))

    @property
    def words(self) -> list[str]:
        return self.members[:_WORDS_SHOWN]

    @property
    def declared(self) -> list[str]:
        return [*self.members, *self.contrast]

    def declaring(self, phrases: list[str]) -> Self:
        kept, contrast = {*phrases}, {*self.contrast}
        members = [each for each in dict.fromkeys([*self.members, *phrases]) if each in kept - contrast]
        return replace(self, members=members, contrast=[each for each in self.contrast if each in kept])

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

    def groups(self, table: Table) -> list[str]:
        is_filled = [any(map(self.spans, row)) for row in zip(*self.texts(table), strict=True)]
        members, contrast = (f"like {quoted(side[:3])}" for side in (self.members, self.contrast))
        return np.where(self.holders(table), members, np.where(is_filled, contrast, "not filled")).tolist()

    def add(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, self.members, self.contrast, rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        return self._refilled(text, self.contrast, self.members, rng)

    def levelled(self, text: str, rng: Generator) -> str:
        return (self.remove(text, rng) or Edited(text)).text

    def put(self, text: str, filler: str) -> str:
        return f"{self.template.replace('{}', filler)} {text}"

    def describe(self, name: str) -> tuple[str, str | None]:
        sides = [f"a word like {quoted(side[:1])}" if side else "nothing" for side in (self.contrast, self.members)]
        old, new = sides if name == "add" else sides[::-1]
        return f"Writing {new} in place of {old}", "writing another word that is like the original"

    def _refilled(self, text: str, new: list[str], own: list[str], rng: Generator) -> Edited | None:
        if not new:
            return None
        spans, fillers = self.spans(text), [pick(new, rng), pick(own or [neutral("a", text, rng)], rng)]
        if not spans:
            return Edited(*(self.put(text, filler) for filler in fillers))
        # An audit spells its fillers in lower case, which a cased model would notice.
        is_name = text[spans[0][0]].isupper()
        return Edited(*(with_spans_replaced(text, spans, each.title() if is_name else each) for each in fillers))


class _Fillers(WordsCandidate):
    can_be_signal = False

    def finished(self) -> Shortcut:
        return self.shortcut

    def holds(self, part: Candidate) -> bool:
        return self.shares_words(part) and not self._has_frame(part)

    def absorbs(self, other: Candidate) -> bool:
        return not self._has_frame(other) and super().absorbs(other)

    def is_wider_than(self, other: WordsCandidate) -> bool:
        # Its strength is held out, which a family's is not.
        is_strong = self.strength > other.strength / 2 and not isinstance(other, _Fillers)
        return is_strong and not self.is_hard_to_remove and self.holds(other)

    def claim_to_replace(self, other: Candidate) -> float:
        """It names both sides of its split, so it goes before any other name."""
        return 2 * super().claim_to_replace(other)

    def _has_frame(self, other: Candidate) -> bool:
        """Having the stock phrase at all is another cue than what fills it, and erasing the fillers would leave it."""
        return other.is_wording and len(other.words) == 1 and (other.rows == (self.groups > 0)).mean() > 0.95


def _categories(evidence: Evidence, ngrams: Ngrams) -> Iterator[Candidate]:
    rows = np.diff(ngrams.matrix.indptr)
    # One word is a frame only as a heading, such as "Location:".
    common = np.flatnonzero(
        (rows >= _MIN_FRAME_SHARE * len(evidence)) & ((ngrams.lengths > 1) | (ngrams.whole_clause_shares > 0.9))
    )
    for index in common[np.argsort(-rows[common] * ngrams.lengths[common] ** 2, kind="stable")[:_FRAMES]]:
        frame = ngrams.tokens(index)
        for blank_follows, (starts, ends) in _blanks(ngrams.text_column, frame).items():
            starts, ends, rest = _without_shared_end(ngrams.text_column, starts, ends, blank_follows)
            fillers, ids = ngrams.text_column.number_runs(starts, ends)
            filler_of = np.zeros(len(evidence), dtype=np.intp)
            filler_of[ngrams.text_column.token_rows[starts]] = ids + 1
            uses = np.bincount(filler_of[evidence.counted], minlength=len(fillers) + 1)
            recurring = (filler_of > 0) & (uses[filler_of] > 1)
            # In free prose what comes next is seldom the same twice.
            if recurring.sum() < _MIN_RECURRING_SHARE * rows[index] or (uses[1:] > 1).sum() < _MIN_FILLERS:
                continue
            p_value = evidence.adjusted(evidence.test_groups(filler_of, recurring), 2 * _FRAMES)
            if p_value < FALSE_ALARM_RATE:
                sides = (frame, rest) if blank_follows else (rest, frame)
                yield _candidate(evidence, ngrams.text_column, sides, fillers, filler_of, p_value)


def _blanks(text_column: TextColumn, frame: tuple[int, ...]) -> dict[bool, tuple[np.ndarray, np.ndarray]]:
    """The rest of the clause after a frame that opens it (True), and before a frame that closes it (False)."""
    starts, ends = text_column.clauses

    def holds_frame(positions: np.ndarray) -> np.ndarray:
        found = np.flatnonzero(ends - starts >= len(frame))
        for offset, token in enumerate(frame):
            found = found[text_column.tokens[positions[found] + offset] == token]
        return found

    opened, closed = holds_frame(starts), holds_frame(ends - len(frame))
    # After "Location:" the blank is the next clause.
    following = text_column.tokens[np.minimum(starts[opened] + len(frame), len(text_column.tokens) - 1)]
    is_heading = following == text_column.vocabulary.ids.get(":", -1)
    filled = np.minimum(opened + is_heading, len(starts) - 1)
    in_sentence = text_column.token_sentences[starts[filled]] == text_column.token_sentences[starts[opened]]
    after = np.where(filled > opened, starts[filled], starts[opened] + len(frame))[in_sentence]
    blanks = {True: (after, ends[filled][in_sentence]), False: (starts[closed], ends[closed] - len(frame))}
    short = {side: (last > first) & (last - first <= _MAX_BLANK_WORDS) for side, (first, last) in blanks.items()}
    return {side: (first[short[side]], last[short[side]]) for side, (first, last) in blanks.items()}


def _without_shared_end(
    text_column: TextColumn, starts: np.ndarray, ends: np.ndarray, blank_follows: bool
) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """In "Ich habe das in ___ geschrieben" the stock phrase goes on after the blank. Also returns that part."""
    shared: list[int] = []
    while len(starts):
        outer = text_column.tokens[ends - 1 if blank_follows else starts]
        usual = int(np.bincount(outer).argmax())
        has_it = (outer == usual) & (ends - starts > 1)
        if has_it.mean() < _MIN_RECURRING_SHARE:
            break
        starts, ends = starts[has_it] + (not blank_follows), ends[has_it] - blank_follows
        shared.append(usual)
    return starts, ends, tuple(shared[::-1] if blank_follows else shared)


def _candidate(
    evidence: Evidence,
    text_column: TextColumn,
    frame: tuple[tuple[int, ...], tuple[int, ...]],
    fillers: list[tuple[int, ...]],
    filler_of: np.ndarray,
    p_value: float,
) -> Candidate:
    filled = filler_of > 0
    _, label_scores, _ = leading_axis(crosstab(filler_of[filled], evidence.labels[filled]))
    scores = np.zeros(len(evidence))
    scores[filled] = label_scores[evidence.labels[filled]]
    totals = np.bincount(filler_of, scores * evidence.counted, minlength=len(fillers) + 1)

    def sides(leanings: np.ndarray) -> np.ndarray:
        return np.where(filled, 1 + (leanings > 1e-9), 0)

    spelt = [evidence.vocabulary.spell(filler) for filler in fillers]
    leaning = totals[1:] / np.sqrt(np.bincount(filler_of, minlength=len(fillers) + 1)[1:] + 1)
    order = np.argsort(-leaning, kind="stable")
    blank = " ___ ".join(map(evidence.vocabulary.spell, frame)).strip()

    members, contrast = ([spelt[index] for index in order[::sign] if sign * leaning[index] > 0] for sign in (1, -1))
    category = Category(
        title=f'Filling "{blank}"{text_column.place} with {quoted(members[:3])} rather than {quoted(contrast[:3])}',
        side=text_column.side,
        template=blank.replace("___", "{}") + ".",
        members=members,
        contrast=contrast,
    )
    return _Fillers(
        category,
        evidence,
        sides(totals[filler_of]),
        p_value,
        marked=2,
        own_words=[token for phrase in (*frame, *fillers) for token in phrase],
        removability=room_to_remove(text_column, filled, sum(map(len, frame)) + 1),
        # Otherwise rare fillers would seem to predict their labels perfectly.
        held_out_groups=sides(totals[filler_of] - scores * evidence.counted),
    )
