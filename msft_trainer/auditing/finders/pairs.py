"""Shortcuts of paired texts: how far the two overlap, and labels that one side gives away alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.finders.measures import Measure, measured_cue
from msft_trainer.auditing.text_column import TextColumn, incidence_of_keys
from msft_trainer.auditing.word_model import predict_labels
from msft_trainer.shortcuts.pairs import OneSide, Overlap, overlap
from msft_trainer.shortcuts.word_groups import fit_weights
from msft_trainer.stats.contingency import crosstab, most_telling_group
from msft_trainer.text.phrases import Phrases, Spans

_TESTS = 2
_WORDS = 10


def find(evidence: Evidence) -> Iterator[Cue]:
    if len(evidence.text_columns) != 2:
        return
    first, second = evidence.text_columns

    def shared_words(row: int) -> Spans:
        shared = first.words[[row]].multiply(second.words[[row]]).nonzero()[1]
        return Phrases([evidence.vocabulary.tokens[token] for token in shared]).spans(second.texts[row])

    for cue in measured_cue(evidence, "overlap", "Word overlap", _overlap_measures(first, second), _TESTS, Overlap()):
        yield replace(cue, text_column=second, locate=shared_words)
    yield from _one_side(evidence, first, second)
    yield from _one_side(evidence, second, first)


def _overlap_measures(first: TextColumn, second: TextColumn) -> dict[str, Measure]:
    names = (f"of {second.name}'s words", f"of {first.name}'s words", f"of {second.name}'s word pairs")
    values = np.array(list(map(overlap, first.texts, second.texts)))
    return {name: Measure(column, ".0%") for name, column in zip(names, values.T, strict=True)}


def _one_side(evidence: Evidence, text_column: TextColumn, other: TextColumn) -> Iterator[Cue]:
    features = sparse.hstack(
        [text_column.words, incidence_of_keys(*text_column.word_pairs(), len(evidence))], format="csr"
    )
    predicted, p_value = predict_labels(evidence, features)
    if (p_value := evidence.adjusted(p_value, _TESTS)) >= FALSE_ALARM_RATE:
        return
    marked = most_telling_group(crosstab(predicted, evidence.labels))
    held = text_column.words.sum(axis=0)
    surplus = text_column.words.T @ (evidence.labels == marked) - held * (evidence.labels == marked).mean()
    best = np.argsort(-surplus / np.sqrt(held + 10), kind="stable")[:_WORDS]
    words = [evidence.vocabulary.tokens[token] for token in best if surplus[token] > 0]
    names = [f"{text_column.name} suggests {name}" for name in evidence.label_names]
    yield Cue(
        kind="one_side",
        title=f"{text_column.name} alone predicts the label",
        words=words,
        groups=predicted,
        p_value=p_value,
        group_names=names,
        marked=marked,
        own_words=[],
        rest=other.words,
        text_column=text_column,
        as_shortcut=lambda: OneSide(
            weights=fit_weights(text_column.texts, predicted), group_names=names, marked=marked, telling_words=words
        ),
    )
