"""A way of writing, or the topic of a whole row, known by its marker words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, explained_share, most_telling_group, typical_items
from msft_trainer.shortcuts.base import Edited, Row, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.clusters import cluster_rows
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.word_model import recall_without
from msft_trainer.shortcuts.word_groups import (
    FITTED_TEXTS,
    Weights,
    fit_weights,
    fitting_sample,
    group_of,
    margin_of,
    word_matrix,
)
from msft_trainer.text.edits import neutral, pick, scattered, with_spans_replaced, without_other_words
from msft_trainer.text.english import FUNCTION_WORDS
from msft_trainer.text.phrases import Spans, folded, quoted, word_spans, words_of

_MARKER_Z = 2  # Lenient, since a marker that an edit misses leaves the style in the text.
_MAX_MARKERS = 500  # These two bound the size of a stored style.
_SAMPLES_KEPT = 60
_WORDS_SHOWN = 10
_MARKERS_PER_EDIT = 3  # For a style that has no samples.
_MIN_WORDS = 4  # A cluster that fewer words make is no style, and the search for wording names it better.
_TESTS = 2  # The better of two clusterings is tested.
_DISTINCT_RECALL = 0.8  # Well above the 0.5 of chance.
_STILL_CLEAR_RECALL = 0.9  # Stricter, since the style then hides the words from the report.
_MIN_EXPECTED_ROWS = 5  # A word that chance would put in fewer of a group's rows may be missing by luck.
_TIMES_RARER = 10  # A word that is this much rarer than chance in a group is as good as absent.
_SHARE_OF_HABIT_STRENGTH = 0.5  # Low, since treating a habit alone would leave the rest of its style.


@register_shortcut
@dataclass(kw_only=True)
class Style(Shortcut):
    """A way of writing, which a linear model on words tells from the others.

    In `markers` and `samples`, entry 0 is for the rows without the style, and entry 1 for those with it.
    """

    kind = "style"
    weights: Weights
    """Tells which group a text is in."""
    markers: list[list[str]]
    """The words that an edit takes out of a text."""
    samples: list[list[list[str]]] = field(default_factory=list)
    """The markers of some rows, which an edit puts into a text."""
    group_names: list[str] = field(default_factory=lambda: ["without", "with"])
    marked: int = 1
    """The group that has the style."""
    typical_words: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        clustering = evidence.shared(cluster_rows, evidence)
        if clustering is None or all(len(words) < _MIN_WORDS for words in clustering.words):
            return
        if len(clustering.words) == 2:
            # Either one splits the rows alike, so name the one that has words of its own.
            marked = int(clustering.sharpness.argmax())
        else:
            marked = most_telling_group(crosstab(clustering.clusters, evidence.labels))
        style = cls(
            title=f"A style or topic with {_named_by(clustering.words[marked], count=4)}",
            side=evidence.text_columns[0].side,
            weights={},
            markers=[[], []],
            group_names=clustering.names,
            marked=marked,
            typical_words=clustering.words[marked],
        )
        p_value = evidence.adjusted(evidence.test_groups(clustering.clusters), _TESTS)
        own_words = [evidence.vocabulary.ids[word] for words in clustering.words for word in words]
        yield _StyleCandidate(style, evidence, clustering.clusters, p_value, marked=marked, own_words=own_words)

    @classmethod
    def fit(cls, texts: Sequence[str], groups: np.ndarray, strata: np.ndarray, **fields: Any) -> Self:
        """Returns the style that tells these groups of texts apart. `strata` are the texts' labels."""
        sample = fitting_sample(len(texts))
        texts = [texts[row] for row in sample]
        groups = groups[sample]
        has_style = groups == fields.get("marked", 1)
        fields["weights"] = fit_weights(texts, groups)
        fields["markers"] = marker_words(texts, has_style, strata[sample])
        return cls(**fields)._with_samples(texts, has_style)

    @property
    def words(self) -> list[str]:
        return self.typical_words or self.markers[1][:_WORDS_SHOWN]

    @cached_property
    def _marker_sets(self) -> list[set[str]]:
        return [set(markers) for markers in self.markers]

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == self.marked

    def groups(self, table: Table) -> list[str]:
        texts = self.texts(table)[0]
        return [self.group_names[group_of(text, self.weights)] for text in texts]

    def sureness(self, table: Table) -> np.ndarray:
        texts = self.texts(table)[0]
        return np.array([margin_of(text, self.weights) for text in texts])

    def highlights(self, row: Row, side: int) -> Spans:
        return marker_spans(row[side], self.words)

    def spans(self, text: str) -> Spans:
        return marker_spans(text, self._marker_sets[1])

    def fitted(self, table: Table) -> Self:
        texts = self.texts(table)[0][:FITTED_TEXTS]
        if self.samples:
            return self
        has_style = np.array([self.found_in(text) for text in texts])
        return self._with_samples(texts, has_style)

    def add(self, text: str, rng: Generator) -> Edited:
        return self._moved_to(1, text, rng)

    def remove(self, text: str, rng: Generator) -> Edited:
        return self._moved_to(0, text, rng)

    def describe(self, name: str) -> tuple[str, str | None]:
        verb = "Mixing in" if name == "add" else "Replacing"
        return f"{verb} {_named_by(self.words, count=3)}", "doing the same with neutral words"

    def _moved_to(self, group: int, text: str, rng: Generator) -> Edited:
        """Returns the text with the markers of one row of this group in place of those of the other group."""
        samples = self.samples[group]
        if not samples:
            samples = [self.markers[group][:_MARKERS_PER_EDIT]]
        new_markers = pick(samples, rng)
        return restyled(text, self._marker_sets[1 - group], new_markers, rng)

    def _with_samples(self, texts: Sequence[str], has_style: np.ndarray) -> Self:
        """Returns the style with the markers of the first rows of each group as its `samples`."""
        samples = []
        for group, markers in enumerate(self._marker_sets):
            of_group = []
            for row in np.flatnonzero(has_style == group)[:_SAMPLES_KEPT]:
                of_group.append([word for word in words_of(texts[row]) if word in markers])
            samples.append(of_group)
        return replace(self, samples=samples)


class _StyleCandidate(Candidate):
    """The clusters of whole rows, of which the marked one may be a style."""

    shortcut: Style
    needs_meaning = True

    @cached_property
    def is_distinct(self) -> bool:
        """Whether its rows can be told from the others without the few words that name it."""
        return self._recall_without_words_of(self) >= _DISTINCT_RECALL

    def finished(self) -> Shortcut:
        texts = self.evidence.text_columns[0].texts
        return Style.fit(texts, self.groups, self.evidence.labels, **asdict(self.shortcut))

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        style = self.shortcut
        groups = style.groups(self.evidence.table)
        return groups, np.array(groups) == style.group_names[style.marked]

    def related_tokens(self) -> np.ndarray:
        """Returns the words that are absent from its rows or from the others. Many are too rare to correlate."""
        words = self.evidence.words[self.evidence.counted]
        has_style = self.rows[self.evidence.counted]
        is_absent = np.zeros(words.shape[1], dtype=bool)
        for rows in (has_style, ~has_style):
            expected = words.sum(axis=0) * rows.mean()
            seen = words.T @ rows.astype(np.float32)
            is_absent |= (expected >= _MIN_EXPECTED_ROWS) & (seen <= expected / _TIMES_RARER)
        return np.flatnonzero(is_absent)

    def without_its_parts(self, others: Sequence[Candidate]) -> list[Candidate]:
        """Merges the words that are each one trace of it among many, since erasing them would leave the rest."""
        traces = [other for other in others if other.is_wording and self.is_distinct and self._causes(other)]
        if traces and self._recall_without_words_of(traces[0]) >= _STILL_CLEAR_RECALL:
            self.merged = traces
            self.inherited_score = traces[0].score
        return [other for other in others if other not in self.merged]

    def absorbs(self, other: Candidate) -> bool:
        if other.is_form and self._brings(other):
            return True
        # What is said in one part of the row, if the rest does not echo it, is a cue of its own.
        echo = other.context_label_correlation
        if other.rest is not None and echo is not None and echo.is_ruled_out:
            return False
        return super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        is_habit = other.is_form and other.own_words is None
        is_strong = self.strength >= _SHARE_OF_HABIT_STRENGTH * other.strength
        return is_habit and is_strong and self.is_distinct and self._brings(other)

    def judge(self) -> Judgement:
        reasons = self.meaning_reasons()
        if not self.is_distinct:
            return UNCLEAR, [*reasons, "These rows have little else in common, so this may not be a style at all."]
        return self.shortcut_if_meaningless(reasons)

    def _recall_without_words_of(self, cue: Candidate) -> float:
        return recall_without(self.evidence, cue.own_words or [], self.rows)

    def _causes(self, other: Candidate) -> bool:
        """Whether it explains the other cue, and better than the label does."""
        own_groups, other_groups, labels = self._counted(other)
        by_style = explained_share(own_groups, other_groups)
        by_label = explained_share(labels, other_groups)
        return by_style > by_label and self.explains(other)

    def _brings(self, habit: Candidate) -> bool:
        """Whether a habit, among rows of one label, goes with the style more than it goes with the label at all."""
        about_label = self.evidence.information(habit.groups)
        return self.co_occurs_with(habit, least_shared=about_label) or self.explains(habit)


def _named_by(typical: Sequence[str], count: int) -> str:
    """Returns a style's name for a reader, to whom a number, or a word that any text may have, tells nothing."""
    words = [word for word in typical if not any(character.isdigit() for character in word)]
    if not words:
        return "unusual numbers or punctuation"
    with_content = [word for word in words if word not in FUNCTION_WORDS]
    shown = with_content or words
    return f"words such as {quoted(shown[:count], count)}"


def marker_spans(text: str, markers: Collection[str]) -> Spans:
    """Returns the spans of the text's words that are among the markers."""
    return [(start, end) for start, end in word_spans(text) if folded(text[start:end]) in markers]


def restyled(text: str, own_markers: Collection[str], new: Sequence[str], rng: Generator) -> Edited:
    """Drops the text's own markers, and scatters those of one row of another style. The result is not prose."""
    spans = marker_spans(text, own_markers)
    places = rng.random(len(new)).tolist()
    edited = scattered(with_spans_replaced(text, spans), new, places)

    shortened = without_other_words(text, spans, rng)
    neutral_words = [neutral(word, text, rng) for word in new]
    return Edited(edited, control=scattered(shortened, neutral_words, places))


def marker_words(texts: Sequence[str], has_style: np.ndarray, strata: np.ndarray) -> list[list[str]]:
    """Returns the words that mark the rows without the style, and those that mark the rows with it.

    Rows are compared within a label, which keeps the labels' own words out.
    """
    matrix, words = word_matrix(texts)
    share_by_label = np.bincount(strata, weights=has_style) / np.maximum(np.bincount(strata), 1)
    chances = share_by_label[strata]
    if np.all((chances == 0) | (chances == 1)):
        # The style is the label, so no word can be told from a real signal.
        chances = np.full(len(texts), has_style.mean())

    def typical_of(rows: np.ndarray, shares: np.ndarray) -> list[str]:
        indices = typical_items(matrix, rows, shares, _MAX_MARKERS, _MARKER_Z)
        return [str(words[index]) for index in indices]

    return [typical_of(~has_style, 1 - chances), typical_of(has_style, chances)]
