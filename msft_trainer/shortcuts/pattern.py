"""Whatever a regular expression matches: a header line, a dateline, a ticket number or markup."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

import numpy as np
import regex
from numpy.random import Generator
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, most_telling_group
from msft_trainer.shortcuts.base import (
    REMOVING_OTHERS,
    Edit,
    Edited,
    Shortcut,
    register_shortcut,
    swap_edit,
    text_edit,
)
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of, word_matrix
from msft_trainer.text.edits import insert, joined, neutral, pick
from msft_trainer.text.patterns import (
    BUILT_IN,
    Known,
    header_field,
    header_fields,
    shapes,
    spans_with_any_line_end,
    tags,
    with_flags_inline,
)
from msft_trainer.text.phrases import Spans, words_of

SECONDS_PER_TEXT = 1.0
_IS_CODE = regex.compile(r"[\d./@]")
_SHORT_LINE = regex.compile(r".{1,30}")
_PLACE_NAMES = {"start": "at the start", "end": "at the end", "inside": "inside"}
_SAMPLES_KEPT = 40
_FEWEST_ROWS = 10
_FEWEST_VALUES = 3
_LIKENESS_OF_A_SLIP = 0.8
_ORDINARY_ROWS = 3
_PROSE_SHARE = 0.5
"""A match is prose if this share of its words are ordinary: in `_ORDINARY_ROWS` rows outside any match."""


@register_shortcut
@dataclass(kw_only=True)
class Pattern(Shortcut):
    """With `weights`, the cue is what the matches say. Otherwise it is that there is one."""

    kind = "pattern"
    searches_first = True
    method: str = "erase"
    expression: str
    samples: list[str] = field(default_factory=list)
    """Matches from the rows, which an edit adds to other rows."""
    at_start: bool = False
    """Whether the rows mostly have it nearer their start than their end."""
    weights: Weights | None = None
    """Tells from the words of a row's matches which of the `group_names` it has."""
    group_names: list[str] = field(default_factory=list)
    marked: int = 1
    """The group that counts as having the cue."""

    def __post_init__(self) -> None:
        self.title = self.title or f"The pattern {self.expression}"
        self.spans("")  # Refuses an expression that is faulty, or matches the empty string.

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        table = evidence.table
        is_pair = len(table.text_columns) > 1
        general = [known for name, known in BUILT_IN.items() if name != "headers"]
        for side, texts in enumerate(table.texts):
            sample = table.sample(FITTED_TEXTS).texts[side]
            place = f" in {table.text_columns[side]}" if is_pair else ""
            tried = [*header_fields(sample), *shapes(sample), *tags(sample), *general]
            for known in tried:
                shortcut = cls(title=known.title + place, expression=known.expression, side=side if is_pair else None)
                first = next((text[start:end] for text in sample for start, end in shortcut.spans(text)), "")
                if not first:
                    continue
                if known in general and known.is_boilerplate and _SHORT_LINE.fullmatch(first.strip()):
                    shortcut.title += f', such as "{first.strip()}"'
                yield from _candidates(shortcut, known, evidence, texts, 2 * len(tried))

    @cached_property
    def _compiled(self) -> Any:
        try:
            return regex.compile(self.expression)
        except regex.error as error:
            raise UsageError(
                f"The pattern {self.expression!r} is not a regular expression ({error}). Put a backslash before a "
                f"bracket or a star that stands for itself, or give one of: {', '.join(BUILT_IN)}."
            ) from error

    @property
    def words(self) -> list[str]:
        return [sample.strip()[:60] for sample in self.samples[:3]]

    def spans(self, text: str) -> Spans:
        return spans_with_any_line_end(self._matches, text)

    def _matches(self, text: str) -> Spans:
        """Returns the spans of the matches in the text exactly as it is."""
        try:
            spans = [match.span() for match in self._compiled.finditer(text, timeout=SECONDS_PER_TEXT)]
        except TimeoutError as error:
            raise UsageError(
                f"The pattern {self.expression!r} took over {SECONDS_PER_TEXT:g} second on the text {text!r:.60}. Take "
                "out any repeat within a repeat, such as (a+)+, and any group that calls itself, such as (?R)."
            ) from error
        except MemoryError as error:
            raise UsageError(
                f"The pattern {self.expression!r} ran out of memory. Make any group that calls itself, such as (?R), "
                "match a character first."
            ) from error
        if any(start == end for start, end in spans):
            raise UsageError(
                f"The pattern {self.expression!r} matches the empty string. Make it need a character, as + does."
            )
        return spans

    def found_in(self, text: str) -> bool:
        passage = self.passage(text)
        return bool(passage) and (self.weights is None or group_of(passage, self.weights) == self.marked)

    def passage(self, text: str) -> str:
        return joined(*(text[start:end] for start, end in self.spans(text)))

    def groups(self, table: Table) -> list[str]:
        if self.weights is None:
            return super().groups(table)
        passages = [self.passage(text) for text in self.texts(table)[0]]
        return [self.group_names[group_of(each, self.weights)] if each else "without" for each in passages]

    def fitted(self, table: Table) -> Self:
        if self.samples:
            return self
        holders = (text for texts in self.texts(table) for text in texts if self.found_in(text))
        samples = []
        nearer_the_start = 0
        for text in islice(holders, _SAMPLES_KEPT):
            start, end = self.spans(text)[0]
            samples.append(text[start:end])
            nearer_the_start += start < len(text) - end
        return replace(self, samples=samples, at_start=2 * nearer_the_start > len(samples))

    @property
    def _usual_place(self) -> str:
        return "start" if self.at_start else "end"

    def add(self, text: str, rng: Generator) -> Edited | None:
        return self._added(text, rng, self._usual_place)

    def _added(self, text: str, rng: Generator, place: str) -> Edited | None:
        """Returns the text with one of the samples at this place, and with neutral words there."""
        if not self.samples:
            return None
        sample = pick(self.samples, rng)
        control = neutral(sample, text, rng)
        where = rng.random() if place == "inside" else 0.0
        return Edited(self._put(text, sample, place, where), self._put(text, control, place, where))

    def _put(self, text: str, piece: str, place: str, where: float) -> str:
        """Returns the text with a piece beside it or, if the piece then no longer matches, on a line of its own."""
        if place == "inside":
            beside = insert(text, piece, place, where)
            on_own_line = insert(text, f"\n{piece}\n", place, where)
        else:
            first, second = (piece, text) if place == "start" else (text, piece)
            has_space = first[-1:].isspace() or second[:1].isspace()
            beside = first + second if has_space else joined(first, second)
            on_own_line = f"{first}\n{second}"
        if self.spans(piece) and not self.spans(beside):
            return on_own_line
        return beside

    def describe(self, name: str) -> tuple[str, str | None]:
        if name == "add":
            return f"Adding {self._in_words}", "adding neutral words"
        return f"Removing {self._in_words}", REMOVING_OTHERS

    @property
    def _in_words(self) -> str:
        return f'text such as "{self.words[0]}"' if self.samples else f"what {self.expression} matches"

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns its removal, its addition at every place where it matches, and a swap if its matches vary."""
        edits = []
        if self.weights is None:
            edits += super().edits(table, classes)
            edits += self._additions_elsewhere(table)
        if self.weights is not None or len(set(self.samples)) >= _FEWEST_VALUES:
            edits += [swap_edit(self, table, classes, side, self._in_words) for side in self.sides(table)]
        return edits

    def _additions_elsewhere(self, table: Table) -> list[Edit]:
        """Returns the edits that add it where the rows seldom have it. A model may read those places alone."""

        def add(text: str, rng: Generator, place: str) -> Edited | None:
            if self.found_in(text):
                return None
            edited = self._added(text, rng, place)
            # An expression that is tied to one end does not match elsewhere.
            return edited if edited and self.found_in(edited.text) else None

        description, control = self.describe("add")
        return [
            text_edit(table, [side], partial(add, place=place), "add", f"{description} {name}", control)
            for place, name in _PLACE_NAMES.items()
            if place != self._usual_place and self.samples
            for side in reversed(self.sides(table))
        ]


def named_patterns(given: Any) -> list[Pattern]:
    """Returns a cue for each built-in name, `header:` and a field's name, or regular expression, compiled or not."""
    if given is None:
        return []
    if isinstance(given, str | re.Pattern | regex.Pattern):
        given = [given]
    return [_named_pattern(name) for name in given]


def _named_pattern(name: Any) -> Pattern:
    if isinstance(name, re.Pattern | regex.Pattern) and isinstance(name.pattern, str):
        return Pattern(expression=with_flags_inline(name))
    if not isinstance(name, str):
        raise UsageError(f"A pattern is a regular expression in a string, but got {name!r:.80}.")
    known = header_field(name.removeprefix("header:")) if name.startswith("header:") else BUILT_IN.get(name)
    if known is not None:
        return Pattern(title=known.title, expression=known.expression)
    if regex.fullmatch(r"[\w-]+", name):
        for meant in get_close_matches(name.lower(), BUILT_IN, n=1, cutoff=_LIKENESS_OF_A_SLIP):
            raise UsageError(
                f"There is no built-in pattern {name!r}. Did you mean {meant!r}? For the word itself, write "
                f"'(?:{name})'."
            )
    return Pattern(expression=name)


class _Matches(Candidate):
    """Having a match or, with `held_out_groups`, what the matches say."""

    is_form = True
    shortcut: Pattern
    doubt: str | None = None
    """Why it may be a real reason for the label."""
    field_name: str | None = None
    """Of a header line."""

    def finished(self) -> Shortcut:
        """Returns it with the other header lines that tell the same. Those would take over if it alone were erased."""
        if self.held_out_groups is None:
            return self.shortcut
        whole = self.shortcut
        pooled = [each for each in (self, *self.merged) if isinstance(each, _Matches) and self._pools_with(each)]
        expressions = {str(each.field_name): each.shortcut.expression for each in pooled}
        if len(expressions) > 1:
            title = whole.title.replace(f"line {self.field_name}", f"lines {', '.join(expressions)}")
            whole = replace(whole, title=title, expression="|".join(expressions.values()))
        texts = whole.texts(self.evidence.table)[0]
        rows = np.flatnonzero(self.groups < len(self.shortcut.group_names))
        return replace(whole, weights=fit_weights([whole.passage(texts[row]) for row in rows], self.groups[rows]))

    def _pools_with(self, other: "_Matches") -> bool:
        """Only what headers say can be pooled. Having any one of several lines would be true of every row."""
        are_headers = bool(self.field_name and other.field_name)
        return are_headers and not (self.doubt or other.doubt) and self.held_out_groups is not None

    def absorbs(self, other: Candidate) -> bool:
        if isinstance(other, _Matches) and (
            self._pools_with(other) or other.shortcut.expression == self.shortcut.expression
        ):
            return True
        # A prediction of the label would explain any cue.
        return self.held_out_groups is None and not other.is_wording and super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        is_vaguer = bool(other.doubt and not self.doubt) if isinstance(other, _Matches) else other.is_form
        return is_vaguer and self.strength >= NEARLY_AS_STRONG * other.strength and self.absorbs(other)

    def judge(self) -> Judgement:
        if self.doubt:
            return UNCLEAR, [self.doubt]
        return self.shortcut_if_strong(["It shows where a text came from, not what the text says."])


def _candidates(
    shortcut: Pattern, known: Known, evidence: Evidence, texts: list[str], tests: int
) -> Iterator[Candidate]:
    """Yields having a match, and what the matches say, where each goes with the label."""
    passages = [shortcut.passage(text) for text in texts]
    has_match = np.array([bool(passage) for passage in passages])
    if has_match.sum() < _FEWEST_ROWS:
        return
    p_value = evidence.adjusted(evidence.test_groups(has_match), tests)
    if p_value < FALSE_ALARM_RATE:
        having = _Matches(shortcut, evidence, has_match, p_value)
        having.field_name = known.field_name
        if not known.is_boilerplate:
            having.doubt = "It can be a real reason for the label, as a link is for spam."
        yield having

    matrix, _ = word_matrix(passages)
    predicted, p_value = predict_labels(evidence, sparse.csr_array(matrix)[:, 1:])
    p_value = evidence.adjusted(p_value, tests)
    if len(set(passages)) <= _FEWEST_VALUES or p_value >= FALSE_ALARM_RATE:
        return
    groups = np.where(has_match, predicted, len(evidence.label_names))
    marked = most_telling_group(crosstab(predicted[has_match], evidence.labels[has_match]))
    group_names = [f"those that suggest {name}" for name in evidence.label_names]
    shortcut = replace(shortcut, group_names=group_names, marked=marked)
    saying = _Matches(shortcut, evidence, groups, p_value, marked=marked, held_out_groups=groups)
    saying.field_name = known.field_name
    ordinary_words = evidence.shared(_ordinary_words, evidence, shortcut.side or 0)
    if _is_prose(passages, ordinary_words, opens_with_name=bool(known.field_name)):
        saying.doubt = "It reads like the rest of the text, so it may be part of what the text says."
    yield saying


def _ordinary_words(evidence: Evidence, side: int) -> set[str]:
    """Returns the words that several rows have outside their headers, addresses, links and signatures."""
    names = ("headers", "emails", "urls", "signatures")
    boilerplate = Pattern(expression="|".join(BUILT_IN[name].expression for name in names))
    counts: Counter[str] = Counter()
    for text in evidence.table.sample(FITTED_TEXTS).texts[side]:
        words = set(words_of(boilerplate.erased(text)))
        counts.update(word for word in words if word[0].isalpha() and not _IS_CODE.search(word))
    return {word for word, count in counts.items() if count >= _ORDINARY_ROWS}


def _is_prose(passages: list[str], ordinary_words: set[str], *, opens_with_name: bool) -> bool:
    """Returns whether most words of the passages are ordinary, apart from a header's name."""
    first = 1 if opens_with_name else 0
    words = [word for passage in passages[:FITTED_TEXTS] for word in words_of(passage)[first:]]
    return sum(word in ordinary_words for word in words) > _PROSE_SHARE * len(words)
