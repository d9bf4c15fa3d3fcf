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
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of, margin_of, word_matrix
from msft_trainer.text.edits import neutral, pick, scattered, with_spans_replaced, without_other_words
from msft_trainer.text.english import FUNCTION_WORDS
from msft_trainer.text.phrases import Spans, folded, quoted, word_spans, words_of

_MARKER_Z = 2
_MOST_MARKERS = 500
_SAMPLES_KEPT = 60
_MIN_WORDS = 4
_DISTINCT_RECALL, _STILL_CLEAR_RECALL = 0.8, 0.9


@register_shortcut
@dataclass(kw_only=True)
class Style(Shortcut):
    """In `markers` and `samples`, entry 0 is for the rows without the style, and entry 1 for those with it."""

    kind = "style"
    weights: Weights
    markers: list[list[str]]
    samples: list[list[list[str]]] = field(default_factory=list)
    """The markers of some rows."""
    group_names: list[str] = field(default_factory=lambda: ["without", "with"])
    marked: int = 1
    typical_words: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        clustering = evidence.shared(cluster_rows, evidence)
        # A cluster that one or two words make is no style, and the search for wording names it better.
        if clustering is None or max(map(len, clustering.words)) < _MIN_WORDS:
            return
        if len(clustering.words) == 2:  # Either one splits the rows alike, so name the one that has words of its own.
            marked = int(clustering.sharpness.argmax())
        else:
            marked = most_telling_group(crosstab(clustering.clusters, evidence.labels))
        style = cls(
            title=f"A style or topic with {_named_by(clustering.words[marked], 4)}",
            side=evidence.text_columns[0].side,
            weights={},
            markers=[[], []],
            group_names=clustering.names,
            marked=marked,
            typical_words=clustering.words[marked],
        )
        p_value = evidence.adjusted(evidence.test_groups(clustering.clusters), 2)
        own_words = [evidence.vocabulary.ids[word] for typical in clustering.words for word in typical]
        yield _Clusters(style, evidence, clustering.clusters, p_value, marked=marked, own_words=own_words)

    @classmethod
    def fit(cls, texts: Sequence[str], groups: np.ndarray, strata: np.ndarray, **fields: Any) -> Self:
        sample = np.random.default_rng(0).permutation(len(texts))[:FITTED_TEXTS]
        texts, has_style = [texts[row] for row in sample], groups[sample] == fields.get("marked", 1)
        fields |= {
            "weights": fit_weights(texts, groups[sample]),
            "markers": marker_words(texts, has_style, strata[sample]),
        }
        return cls(**fields)._with_samples(texts, has_style)

    @property
    def words(self) -> list[str]:
        return self.typical_words or self.markers[1][:10]

    @cached_property
    def _marker_sets(self) -> list[set[str]]:
        return [set(markers) for markers in self.markers]

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == self.marked

    def groups(self, table: Table) -> list[str]:
        return [self.group_names[group_of(text, self.weights)] for text in self.texts(table)[0]]

    def sureness(self, table: Table) -> np.ndarray:
        return np.array([margin_of(text, self.weights) for text in self.texts(table)[0]])

    def highlights(self, row: Row, side: int) -> Spans:
        return marker_spans(row[side], self.words)

    def spans(self, text: str) -> Spans:
        return marker_spans(text, self._marker_sets[1])

    def fitted(self, table: Table) -> Self:
        texts = self.texts(table)[0][:FITTED_TEXTS]
        return self if self.samples else self._with_samples(texts, np.array(list(map(self.found_in, texts))))

    def add(self, text: str, rng: Generator) -> Edited:
        return self._restyled(text, 1, rng)

    def remove(self, text: str, rng: Generator) -> Edited:
        return self._restyled(text, 0, rng)

    def _restyled(self, text: str, group: int, rng: Generator) -> Edited:
        new = pick(self.samples[group] or [self.markers[group][:3]], rng)
        return restyled(text, self._marker_sets[1 - group], new, rng)

    def describe(self, name: str) -> tuple[str, str | None]:
        verb = "Mixing in" if name == "add" else "Replacing"
        return f"{verb} {_named_by(self.words, 3)}", "doing the same with neutral words"

    def _with_samples(self, texts: Sequence[str], has_style: np.ndarray) -> Self:
        samples = [
            [
                [word for word in words_of(texts[row]) if word in markers]
                for row in np.flatnonzero(has_style == group)[:_SAMPLES_KEPT]
            ]
            for group, markers in enumerate(self._marker_sets)
        ]
        return replace(self, samples=samples)


class _Clusters(Candidate):
    shortcut: Style
    needs_meaning = True

    @cached_property
    def is_distinct(self) -> bool:
        """Whether its rows can be told from the others without the few words that name it."""
        return recall_without(self.evidence, self.own_words or [], self.rows) >= _DISTINCT_RECALL

    def finished(self) -> Shortcut:
        return Style.fit(
            self.evidence.text_columns[0].texts, self.groups, self.evidence.labels, **asdict(self.shortcut)
        )

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        groups = self.shortcut.groups(self.evidence.table)
        return groups, np.array(groups) == self.shortcut.group_names[self.shortcut.marked]

    def related_tokens(self) -> np.ndarray:
        """A style has many words that are too rare to correlate with it, yet absent from the other rows."""
        words, rows = self.evidence.words[self.evidence.counted], self.rows[self.evidence.counted]
        is_absent = np.zeros(words.shape[1], dtype=bool)
        for side in (rows, ~rows):
            chance = words.sum(axis=0) * side.mean()
            is_absent |= (chance >= 5) & (words.T @ side.astype(np.float32) <= chance / 10)
        return np.flatnonzero(is_absent)

    def without_its_parts(self, others: Sequence[Candidate]) -> list[Candidate]:
        """Words that are one trace among many must not stand for a style, since erasing them would leave the rest."""
        traces = [other for other in others if other.is_wording and self.is_distinct and self._causes(other)]
        if traces and recall_without(self.evidence, traces[0].own_words or [], self.rows) >= _STILL_CLEAR_RECALL:
            self.merged, self.inherited_score = traces, traces[0].score
        return [other for other in others if other not in self.merged]

    def absorbs(self, other: Candidate) -> bool:
        if other.is_form and self._comes_with(other):
            return True
        # What is said in one part of the row, if the rest does not echo it, is a cue of its own.
        is_apart = (
            other.rest is not None
            and other.context_label_correlation is not None
            and other.context_label_correlation.is_ruled_out
        )
        return not is_apart and super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        is_strong = self.is_distinct and self.strength >= other.strength / 2
        return other.is_form and other.own_words is None and is_strong and self._comes_with(other)

    def _causes(self, other: Candidate) -> bool:
        own, theirs, labels = self._counted(other)
        return explained_share(own, theirs) > explained_share(labels, theirs) and self.explains(other)

    def _comes_with(self, form: Candidate) -> bool:
        """Whether a habit, among rows of one label, goes with the style more than it goes with the label at all."""
        return self.co_occurs_with(form, self.evidence.information(form.groups)) or self.explains(form)

    def judge(self) -> Judgement:
        reasons = self.meaning_reasons()
        if not self.is_distinct:
            return UNCLEAR, [*reasons, "These rows have little else in common, so this may not be a style at all."]
        return self.shortcut_if_strong(reasons) if self.lacks_meaning else (UNCLEAR, reasons)


def _named_by(typical: Sequence[str], count: int) -> str:
    """A number, or a word that any text may have, tells a reader nothing about a style."""
    words = [word for word in typical if not any(map(str.isdigit, word))]
    shown = [word for word in words if word not in FUNCTION_WORDS] or words
    return f"words such as {quoted(shown[:count], count)}" if shown else "unusual numbers or punctuation"


def marker_spans(text: str, markers: Collection[str]) -> Spans:
    return [(start, end) for start, end in word_spans(text) if folded(text[start:end]) in markers]


def restyled(text: str, own_markers: Collection[str], new: Sequence[str], rng: Generator) -> Edited:
    """Drops the text's own markers, and scatters those of one row of another style. The result is not prose."""
    own, places = marker_spans(text, own_markers), rng.random(len(new)).tolist()
    return Edited(
        scattered(with_spans_replaced(text, own), new, places),
        scattered(without_other_words(text, own, rng), [neutral(word, text, rng) for word in new], places),
    )


def marker_words(texts: Sequence[str], has_style: np.ndarray, strata: np.ndarray) -> list[list[str]]:
    """The words tied to each group among rows of one label, which keeps the labels' own words out."""
    matrix, words = word_matrix(texts)
    shares = (np.bincount(strata, has_style) / np.maximum(np.bincount(strata), 1))[strata]
    if not np.any(shares * (1 - shares)):  # The style is the label, so no word can be told from a real signal.
        shares = np.full(len(texts), has_style.mean())
    sides = ((~has_style, 1 - shares), (has_style, shares))
    return [[str(words[word]) for word in typical_items(matrix, *side, _MOST_MARKERS, _MARKER_Z)] for side in sides]
