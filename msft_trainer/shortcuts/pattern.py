"""Whatever a regular expression matches: a header line, a dateline, a ticket number or markup."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import regex
from numpy.random import Generator
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, most_telling_group
from msft_trainer.shortcuts.base import REMOVING_OTHERS, Edit, Edited, Shortcut, register_shortcut, swap_edit
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of, word_matrix
from msft_trainer.text.edits import joined, neutral, pick
from msft_trainer.text.patterns import BUILT_IN, Known, header_field, header_fields, shapes, tags
from msft_trainer.text.phrases import Spans, words_of

_IS_CODE = regex.compile(r"[\d./@]")
_SHORT_LINE = regex.compile(r".{1,30}")
SECONDS_PER_TEXT = 1.0
_SAMPLES_KEPT, _FEWEST_ROWS, _FEWEST_VALUES = 40, 10, 3
_ORDINARY_ROWS, _PROSE_SHARE = 3, 0.5
"""A match is prose if so many of its words are in so many rows outside any match."""


@register_shortcut
@dataclass(kw_only=True)
class Pattern(Shortcut):
    """With `weights`, the cue is what the matches say. Otherwise it is that there is one."""

    kind = "pattern"
    searches_first = True
    method: str = "erase"
    expression: str
    samples: list[str] = field(default_factory=list)
    at_start: bool = False
    weights: Weights | None = None
    group_names: list[str] = field(default_factory=list)
    marked: int = 1

    def __post_init__(self) -> None:
        self.title = self.title or f"The pattern {self.expression}"
        if self._compiled.match("") is not None:
            raise self._matches_nothing()

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        table = evidence.table
        for side, texts in enumerate(table.texts):
            sample, is_pair = table.sample(FITTED_TEXTS).texts[side], len(table.texts) > 1
            general = [known for name, known in BUILT_IN.items() if name != "headers"]
            place = f" in {table.text_columns[side]}" if is_pair else ""
            found = [*header_fields(sample), *shapes(sample), *tags(sample), *general]
            for known in found:
                shortcut = cls(title=known.title + place, expression=known.expression, side=side if is_pair else None)
                if first := next((text[slice(*span)] for text in sample for span in shortcut.spans(text)), ""):
                    if known in general and known.is_boilerplate and _SHORT_LINE.fullmatch(first.strip()):
                        shortcut.title += f', such as "{first.strip()}"'
                    yield from _candidates(shortcut, known, evidence, texts, 2 * len(found))

    @cached_property
    def _compiled(self) -> Any:
        try:
            return regex.compile(self.expression)
        except regex.error as error:
            raise UsageError(
                f"The pattern {self.expression!r} is not a regular expression ({error}). Put a backslash before a "
                f"bracket or a star that stands for itself, or give one of: {', '.join(BUILT_IN)}."
            ) from error

    def _matches_nothing(self) -> UsageError:
        return UsageError(
            f"The pattern {self.expression!r} matches the empty string. Make it need a character, as + does."
        )

    @property
    def words(self) -> list[str]:
        return [sample.strip()[:60] for sample in self.samples[:3]]

    def spans(self, text: str) -> Spans:
        try:
            spans = [match.span() for match in self._compiled.finditer(text, timeout=SECONDS_PER_TEXT)]
        except TimeoutError as error:
            raise UsageError(
                f"The pattern {self.expression!r} took over {SECONDS_PER_TEXT:g} second on the text {text!r:.60}. Take "
                "out any repeat within a repeat, such as (a+)+."
            ) from error
        if any(start == end for start, end in spans):
            raise self._matches_nothing()
        return spans

    def found_in(self, text: str) -> bool:
        passage = self.passage(text)
        return bool(passage) and (self.weights is None or group_of(passage, self.weights) == self.marked)

    def passage(self, text: str) -> str:
        return joined(*(text[start:end] for start, end in self.spans(text)))

    def groups(self, table: Table) -> list[str]:
        if self.weights is None:
            return super().groups(table)
        passages = map(self.passage, self.texts(table)[0])
        return [self.group_names[group_of(each, self.weights)] if each else "without" for each in passages]

    def fitted(self, table: Table) -> Self:
        if self.samples:
            return self
        holders = (text for texts in self.texts(table) for text in texts if self.found_in(text))
        firsts = [(text, *self.spans(text)[0]) for text in islice(holders, _SAMPLES_KEPT)]
        at_start = 2 * sum(start < len(text) - end for text, start, end in firsts) > len(firsts)
        return replace(self, samples=[text[start:end] for text, start, end in firsts], at_start=at_start)

    def add(self, text: str, rng: Generator) -> Edited | None:
        if not self.samples:
            return None
        sample = pick(self.samples, rng)
        return Edited(*(self._put(text, piece) for piece in (sample, neutral(sample, text, rng))))

    def _put(self, text: str, piece: str) -> str:
        """Beside the text or, if it then no longer matches, on a line of its own."""
        first, second = (piece, text) if self.at_start else (text, piece)
        beside = first + second if first[-1:].isspace() or second[:1].isspace() else joined(first, second)
        return beside if self.spans(beside) or not self.spans(piece) else f"{first}\n{second}"

    def describe(self, name: str) -> tuple[str, str | None]:
        like = f'text such as "{self.words[0]}"' if self.samples else f"what {self.expression} matches"
        return (f"Adding {like}", "adding neutral words") if name == "add" else (f"Removing {like}", REMOVING_OTHERS)

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        own = [edit for edit in super().edits(table, classes) if self.weights is None]
        varies = self.weights is not None or len({*self.samples}) >= _FEWEST_VALUES
        what = f'text such as "{self.words[0]}"' if self.samples else ""
        return [*own, *(swap_edit(self, table, classes, side, what) for side in self.sides(table) if varies)]


def named_patterns(given: str | Sequence[str] | None) -> list[Pattern]:
    """Each is the name of a built-in one, `header:` and a field's name, or a regular expression."""

    def named(name: Any) -> Pattern:
        if not isinstance(name := getattr(name, "pattern", name), str):
            raise UsageError(f"A pattern is a regular expression in a string, but got {name!r:.80}.")
        known = header_field(name.removeprefix("header:")) if name.startswith("header:") else BUILT_IN.get(name)
        return Pattern(expression=name) if known is None else Pattern(title=known.title, expression=known.expression)

    return list(map(named, [given] if isinstance(given, str) else given or []))


class _Matches(Candidate):
    is_form = True
    shortcut: Pattern
    doubt: str | None = None
    field_name: str | None = None

    def finished(self) -> Shortcut:
        """With the other header lines that tell the same, or erasing it would leave those to take over."""
        if self.held_out_groups is None:
            return self.shortcut
        whole, rows = self.shortcut, np.flatnonzero(self.groups < len(self.shortcut.group_names))
        fellows = [each for each in (self, *self.merged) if isinstance(each, _Matches) and self._is_fellow(each)]
        if len(fields := {str(each.field_name): each.shortcut.expression for each in fellows}) > 1:
            title = whole.title.replace(f"line {self.field_name}", f"lines {', '.join(fields)}")
            whole = replace(whole, title=title, expression="|".join(fields.values()))
        texts = whole.texts(self.evidence.table)[0]
        return replace(whole, weights=fit_weights([whole.passage(texts[row]) for row in rows], self.groups[rows]))

    def _is_fellow(self, other: "_Matches") -> bool:
        """Only what a header says can be pooled. Having any one of several lines would be true of every row."""
        are_fields = bool(self.field_name and other.field_name) and not (self.doubt or other.doubt)
        return are_fields and self.held_out_groups is not None

    def absorbs(self, other: Candidate) -> bool:
        if isinstance(other, _Matches) and (
            self._is_fellow(other) or other.shortcut.expression == self.shortcut.expression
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
    passages = [shortcut.passage(text) for text in texts]
    if (rows := np.array(list(map(bool, passages)))).sum() < _FEWEST_ROWS:
        return
    if (p_value := evidence.adjusted(evidence.test_groups(rows), tests)) < FALSE_ALARM_RATE:
        having = _Matches(shortcut, evidence, rows, p_value)
        having.field_name = known.field_name
        having.doubt = None if known.is_boilerplate else "It can be a real reason for the label, as a link is for spam."
        yield having
    matrix, _ = word_matrix(passages)
    predicted, p_value = predict_labels(evidence, sparse.csr_array(matrix)[:, 1:])
    if len({*passages}) > _FEWEST_VALUES and (p_value := evidence.adjusted(p_value, tests)) < FALSE_ALARM_RATE:
        groups, marked = (
            np.where(rows, predicted, len(evidence.label_names)),
            most_telling_group(crosstab(predicted[rows], evidence.labels[rows])),
        )
        shortcut = replace(
            shortcut, group_names=[f"those that suggest {name}" for name in evidence.label_names], marked=marked
        )
        saying = _Matches(shortcut, evidence, groups, p_value, marked=marked, held_out_groups=groups)
        saying.field_name = known.field_name
        if _is_prose(
            passages,
            evidence.shared(_ordinary_words, evidence, shortcut.side or 0),
            skipped=int(bool(known.field_name)),
        ):
            saying.doubt = "It reads like the rest of the text, so it may be part of what the text says."
        yield saying


def _ordinary_words(evidence: Evidence, side: int) -> set[str]:
    known = Pattern(
        expression="|".join(BUILT_IN[name].expression for name in ("headers", "emails", "urls", "signatures"))
    )
    texts = evidence.table.sample(FITTED_TEXTS).texts[side]
    counts = Counter(
        word
        for text in texts
        for word in {*words_of(known.erased(text))}
        if word[0].isalpha() and not _IS_CODE.search(word)
    )
    return {word for word, count in counts.items() if count >= _ORDINARY_ROWS}


def _is_prose(passages: list[str], ordinary: set[str], skipped: int) -> bool:
    words = [word for passage in passages[:FITTED_TEXTS] for word in words_of(passage)[skipped:]]
    return sum(word in ordinary for word in words) > _PROSE_SHARE * len(words)
