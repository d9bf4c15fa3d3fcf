"""A way of writing, known by its marker words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edited, Shortcut
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS, Weights, fit_weights, group_of, word_matrix
from msft_trainer.text.edits import neutral, pick, scattered, with_spans_replaced, without_other_words
from msft_trainer.text.phrases import Spans, quoted, word_spans, words_of

_MARKER_Z = 2
_MOST_MARKERS = 500
_SAMPLES_KEPT = 60


@dataclass(kw_only=True)
class Style(Shortcut):
    """In `markers` and `samples`, entry 0 is for the rows without the style, and entry 1 for those with it."""

    kind = "style"
    weights: Weights
    markers: list[list[str]]
    samples: list[list[list[str]]] = field(default_factory=list)
    """The markers of some rows."""

    @classmethod
    def fit(cls, texts: Sequence[str], has_style: np.ndarray, strata: np.ndarray, **fields: Any) -> Self:
        sample = np.random.default_rng(0).permutation(len(texts))[:FITTED_TEXTS]
        texts, has_style = [texts[row] for row in sample], has_style[sample]
        markers = marker_words(texts, has_style, strata[sample])
        return cls(weights=fit_weights(texts, has_style), markers=markers, **fields)._with_samples(texts, has_style)

    @property
    def words(self) -> list[str]:
        return self.markers[1][:10]

    @cached_property
    def _marker_sets(self) -> list[set[str]]:
        return [set(markers) for markers in self.markers]

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == 1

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
        style = f"the style of {quoted(self.words[:3])}"
        return (
            f"Putting a text into {style}" if name == "add" else f"Taking a text out of {style}",
            "moving as many neutral words",
        )

    def _with_samples(self, texts: Sequence[str], has_style: np.ndarray) -> Self:
        samples = [
            [
                [word for word in words_of(texts[row]) if word in markers]
                for row in np.flatnonzero(has_style == group)[:_SAMPLES_KEPT]
            ]
            for group, markers in enumerate(self._marker_sets)
        ]
        return replace(self, samples=samples)


def marker_spans(text: str, markers: Collection[str]) -> Spans:
    return [
        (start, end) for start, end in word_spans(text) if text[start:end].lower().replace("\u2019", "'") in markers
    ]


def restyled(text: str, own_markers: Collection[str], new: Sequence[str], rng: Generator) -> Edited:
    """Drops the text's own markers, and scatters those of one row of another style. The result is not prose."""
    own, places = marker_spans(text, own_markers), rng.random(len(new)).tolist()
    return Edited(
        scattered(with_spans_replaced(text, own), new, places),
        scattered(without_other_words(text, own, rng), [neutral(word, rng) for word in new], places),
    )


def marker_words(texts: Sequence[str], has_style: np.ndarray, strata: np.ndarray) -> list[list[str]]:
    """The words tied to each group among rows of one label, which keeps the labels' own words out."""
    matrix, words = word_matrix(texts)
    shares = (np.bincount(strata, has_style) / np.maximum(np.bincount(strata), 1))[strata]
    if not np.any(shares * (1 - shares)):  # The style is the label, so no word can be told from a real signal.
        shares = np.full(len(texts), has_style.mean())
    z = matrix.T @ (has_style - shares) / np.sqrt(np.maximum(matrix.T @ (shares * (1 - shares)), 1e-9))
    return [
        [
            str(words[word])
            for word in np.argsort(-sign * z, kind="stable")[:_MOST_MARKERS]
            if sign * z[word] > _MARKER_Z
        ]
        for sign in (-1, 1)
    ]
