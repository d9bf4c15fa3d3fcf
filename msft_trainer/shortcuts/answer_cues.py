"""The cues by which one answer of a preference pair can differ from the other, and what they alone predict.

Tables of answers have two lines a pair, the chosen answer first.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import regex
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from msft_trainer.data.table import Table
from msft_trainer.shortcuts import Column, Length, LineBreaks, Markdown, Pattern, Shortcut
from msft_trainer.shortcuts.base import ASKING_AGAIN, Change, Edit, rows_of
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, SHORTCUT, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.targets import Preference
from msft_trainer.text.english import FLATTERY, REFUSAL
from msft_trainer.text.language import is_other_than_english
from msft_trainer.text.phrases import split_sentences

COMPARED_KINDS = (Length, Column)
"""`answer_candidates` proposes these, since they tell more of an answer beside its rival than alone."""
SHOWN_FIRST = "shown first"
"""Follows an answer's text in a row, if the model is to be shown that answer first."""

_GROUP_NAMES = ["has less", "has as much", "has more"]
_HAS_MORE = 2
_STRONG_AGREEMENT = 0.6
"""Of the pairs that differ in the cue."""
_STRONG_ACCURACY = 0.55
"""Of all pairs, if those that do not differ are guessed."""
_MAY_BE_THE_CAUSE = 0.5
"""A cue with so much of the length's strength may be what makes the answers longer."""
_CLAIM = 4
"""Beats the claim of any cue that a search has found in single answers."""
_FEWEST_USES = 10
_MOST_PHRASES = 15
_MOST_SOURCES = 50

_CLAUSE_MARKS = ",:\uff0c\uff1a"
_SENTENCE_MARKS = ".!?\u3002\uff01\uff1f"
_MARKS = _CLAUSE_MARKS + _SENTENCE_MARKS
_OPENER = regex.compile(rf"\A\s*+([^{_MARKS}\n]{{2,40}}[{_MARKS}]|\S+ \S+ \S+)")
_FIRST_WORDS = regex.compile(r"\S+ \S+ \S+|\S{6}")
_REST_OF_LAST_SENTENCE = rf"[^{_SENTENCE_MARKS}\n]*+[{_SENTENCE_MARKS}]?\s*\Z"
_REFUSALS = Pattern(title="A refusal", expression=REFUSAL, at_start=True)

_MAY_BE_A_REASON = "Whether an answer refuses is part of what it says, so this may be the judges' real reason."
_MAY_WRITE_BETTER = "One source may well write better answers. A model can also learn to know it by its habits."
_FULLER_IS_BETTER = "A fuller answer is often the better one, so a correction costs some accuracy on pairs like these."


@dataclass(kw_only=True)
class _Order(Shortcut):
    """Which of two answers a judge is shown first. It is in no text, so it can be checked and not treated."""

    kind = "order"
    title: str = "The order of the answers"

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        rows = rows_of(table)

        def show_first(number: int, rng: Generator) -> Change:
            return Change(rows[number], (*rows[number], SHOWN_FIRST))

        return [Edit("order", "Showing an answer first", ASKING_AGAIN, show_first)]


def answer_order() -> Shortcut:
    """Returns the cue of being the answer that is shown first."""
    return _Order()


def form_cues() -> list[Shortcut]:
    """Returns the cues of an answer's form: its length, its line breaks and its markdown."""
    return [Length(), LineBreaks(), Markdown()]


def usual_answer_cues(texts: Sequence[str]) -> list[Shortcut]:
    """Returns the cues of form and, if the answers are English, a flattering opener."""
    if is_other_than_english(texts):
        return form_cues()
    openers = "|".join(_escaped(opener) for opener in FLATTERY)
    flattery = Pattern(
        title="A flattering opener", expression=rf"\A\s*(?:{openers})", samples=list(FLATTERY), at_start=True
    )
    return [*form_cues(), flattery]


def sides_of(cue: Shortcut, answers: Table) -> np.ndarray:
    """Returns, for each pair, 1 if the chosen answer has more of the cue, -1 if it has less, and otherwise 0."""
    return np.sign(Preference.leads(cue.amounts(answers)))


def length_sides(answers: Table) -> np.ndarray:
    """Returns, for each pair, 1 if the chosen answer is the longer, -1 if it is the shorter, and otherwise 0."""
    return sides_of(Length(), answers)


def group_by_comparison(candidate: Candidate) -> None:
    """Groups the answers by whether each has more of the candidate's cue than its rival, or less."""
    candidate.groups = _compared(candidate.shortcut, candidate.evidence.table)
    candidate.group_names = list(_GROUP_NAMES)
    candidate.marked = _HAS_MORE
    candidate.rows = candidate.groups == _HAS_MORE
    if candidate.held_out_groups is None:
        candidate.strength = candidate.evidence.strength(candidate.groups)


def answer_candidates(evidence: Evidence) -> list[Candidate]:
    """Returns the cues of form, refusals, stock openers and closers, and the answers' sources, each with its test."""

    def tested(cue: Shortcut, tests: int) -> _AnswerCue:
        groups = _compared(cue, evidence.table)
        p_value = evidence.adjusted(evidence.test_groups(groups == _HAS_MORE), tests)
        return _AnswerCue(cue, evidence, groups, p_value, marked=_HAS_MORE)

    length, line_breaks, markdown, refusal = (tested(cue, tests=4) for cue in (*form_cues(), _REFUSALS))
    length.cost = _FULLER_IS_BETTER
    refusal.doubt = _MAY_BE_A_REASON
    candidates: list[Candidate] = [length, line_breaks, markdown, refusal]

    phrases = _stock_phrases(evidence.table.texts[0])
    candidates += [tested(phrase, len(phrases)) for phrase in phrases]
    sources = _sources(evidence.table)
    for source in sources:
        candidate = tested(source, len(sources))
        candidate.doubt = _MAY_WRITE_BETTER
        candidates.append(candidate)
    return candidates


class _AnswerCue(Candidate):
    """A cue whose groups say which answer of each pair has more of it."""

    doubt: str | None = None
    """Why it may be a good reason for a choice, however strong it is."""
    cost: str | None = None
    """What treating it gives up."""

    def absorbs(self, other: Candidate) -> bool:
        """Each cue of form is treated for itself, and a source hides nothing that a model can read."""
        if not self.shortcut.reads_text or (isinstance(other, _AnswerCue) and not other.is_phrase):
            return False
        if self.shortcut.is_changed_by_any_edit and other.strength >= _MAY_BE_THE_CAUSE * self.strength:
            return False
        return super().absorbs(other)

    @property
    def is_phrase(self) -> bool:
        """Whether it is a stock opener or closer."""
        return isinstance(self.shortcut, Pattern) and self.doubt is None

    def claim_to_replace(self, other: Candidate) -> float:
        if isinstance(other, _AnswerCue) or self.strength < NEARLY_AS_STRONG * other.strength:
            return 0
        return _CLAIM if self.absorbs(other) else 0

    def judge(self) -> Judgement:
        if self.doubt:
            return UNCLEAR, [self.doubt]
        more = self.rows[0::2].mean()
        less = self.rows[1::2].mean()
        agreement = max(more, less) / (more + less)
        accuracy = (1 + abs(more - less)) / 2
        if agreement < _STRONG_AGREEMENT or accuracy < _STRONG_ACCURACY:
            return UNCLEAR, ["It is more than chance, but too weak or too rare to decide many pairs."]
        reasons = ["An answer can gain or lose it without getting any better."]
        if self.cost:
            reasons.append(self.cost)
        return SHORTCUT, reasons


def _compared(cue: Shortcut, answers: Table) -> np.ndarray:
    """Returns each answer's place in `_GROUP_NAMES`."""
    sides = sides_of(cue, answers).astype(np.intp)
    return 1 + np.column_stack([sides, -sides]).ravel()


def _stock_phrases(texts: Sequence[str]) -> list[Shortcut]:
    """Returns the commonest openers and closers of the answers that are no refusals."""
    openers: Counter[str] = Counter()
    closers: Counter[str] = Counter()
    for text in texts:
        if _REFUSALS.found_in(text):
            continue
        opener = _OPENER.match(text)
        if opener and regex.search(r"\p{L}", opener[1]):
            openers[opener[1]] += 1
        sentences = split_sentences(text.strip())
        closer = _FIRST_WORDS.match(sentences[-1].strip()) if len(sentences) > 1 else None
        if closer:
            closers[closer[0]] += 1

    cues: list[Shortcut] = []
    for phrase in _common(openers):
        expression = rf"\A\s*{_escaped(phrase)}(?!(?<=\w)\w)"
        cues.append(Pattern(title=f'The opener "{phrase}"', expression=expression))
    for phrase in _common(closers):
        expression = rf"(?<=[\s{_SENTENCE_MARKS}]){_escaped(phrase)}{_REST_OF_LAST_SENTENCE}"
        cues.append(Pattern(title=f'The closer "{phrase}"', expression=expression))
    return cues


def _common(phrases: Counter[str]) -> list[str]:
    return [phrase for phrase, count in phrases.most_common(_MOST_PHRASES) if count >= _FEWEST_USES]


def _escaped(phrase: str) -> str:
    return regex.escape(phrase, literal_spaces=True)


def _sources(answers: Table) -> list[Shortcut]:
    """Returns a cue for each common value of the columns that say where each answer came from."""
    cues: list[Shortcut] = []
    for name, column in answers.frame.drop(columns=[*answers.text_columns, "label"]).items():
        if not column.map(pd.api.types.is_scalar).all():
            continue
        if pd.to_numeric(column, errors="coerce").notna().all():  # Such as a rating, which is the choice again.
            continue
        counts = column.dropna().astype(str).value_counts()
        values = counts.index[counts >= _FEWEST_USES].tolist()[:_MOST_SOURCES]
        # Of two sources, one wins exactly where the other loses.
        for value in values[:1] if len(counts) == 2 else values:
            cues.append(Column(title=f'The source "{value}"', name=str(name), values=values, marked=value))
    return cues


class PairBias:
    """Reads which answer has more of each cue, and how much more. With so few weights, it needs no folds."""

    def __init__(self, cues: Sequence[Shortcut], answers: Table) -> None:
        self._cues = [cue.fitted(answers) for cue in cues]
        features = self._features(answers)
        in_both_orders = np.vstack([features, -features])
        is_first_chosen = np.repeat([1, 0], len(features))
        self._model = LogisticRegression(fit_intercept=False, max_iter=1_000).fit(in_both_orders, is_first_chosen)

    def log_odds(self, answers: Table) -> np.ndarray:
        """Returns the log-odds that each pair's chosen answer is the one to be chosen, going by the cues alone."""
        return self._model.decision_function(self._features(answers))

    def _features(self, answers: Table) -> np.ndarray:
        leads = np.column_stack([Preference.leads(np.log1p(cue.amounts(answers))) for cue in self._cues])
        return np.hstack([np.sign(leads), np.tanh(leads)])
