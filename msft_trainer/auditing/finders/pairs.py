"""Shortcuts of paired texts: how far the two overlap, and labels that one side gives away alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from msft_trainer.auditing.corpus import Corpus, incidence_of_keys
from msft_trainer.auditing.cue import Cue, Spans
from msft_trainer.auditing.finders.measures import Measure, measured_cue
from msft_trainer.auditing.statistics import crosstab, most_telling_group
from msft_trainer.auditing.study import FALSE_ALARM_RATE, Study
from msft_trainer.auditing.word_model import predict_labels
from msft_trainer.data.phrases import Phrases

_TESTS = 2
_WORDS = 10


def find(study: Study) -> Iterator[Cue]:
    if len(study.corpora) != 2:
        return
    first, second = study.corpora

    def shared_words(row: int) -> Spans:
        shared = first.words[[row]].multiply(second.words[[row]]).nonzero()[1]
        return Phrases([study.vocabulary.tokens[token] for token in shared]).spans(second.texts[row])

    for cue in measured_cue(study, "overlap", "Word overlap", overlap_measures(first, second), _TESTS):
        yield replace(cue, corpus=second, locate=shared_words)
    yield from _one_side(study, first, second)
    yield from _one_side(study, second, first)


def overlap_measures(first: Corpus, second: Corpus) -> dict[str, Measure]:
    """How much of each side the other repeats, in words and, to see their order, in neighbouring pairs of words."""
    (first_rows, first_keys), (second_rows, second_keys) = first.word_pairs(), second.word_pairs()
    rows, keys = np.concatenate([first_rows, second_rows + len(first)]), np.concatenate([first_keys, second_keys])
    pairs = incidence_of_keys(rows, keys, 2 * len(first))

    def repeated(side: sparse.csr_array, other: sparse.csr_array) -> Measure:
        return Measure(side.multiply(other).sum(axis=1) / np.maximum(side.sum(axis=1), 1), ".0%")

    return {
        f"of {second.name}'s words": repeated(second.words, first.words),
        f"of {first.name}'s words": repeated(first.words, second.words),
        f"of {second.name}'s word pairs": repeated(pairs[len(first) :], pairs[: len(first)]),
    }


def _one_side(study: Study, corpus: Corpus, other: Corpus) -> Iterator[Cue]:
    features = sparse.hstack([corpus.words, incidence_of_keys(*corpus.word_pairs(), len(study))], format="csr")
    predicted, p_value = predict_labels(study, features)
    if (p_value := study.adjusted(p_value, _TESTS)) >= FALSE_ALARM_RATE:
        return
    marked = most_telling_group(crosstab(predicted, study.labels))
    held = corpus.words.sum(axis=0)
    surplus = corpus.words.T @ (study.labels == marked) - held * (study.labels == marked).mean()
    best = np.argsort(-surplus / np.sqrt(held + 10), kind="stable")[:_WORDS]
    words = [study.vocabulary.tokens[token] for token in best if surplus[token] > 0]
    yield Cue(
        kind="one_side",
        title=f"{corpus.name} alone predicts the label",
        words=words,
        groups=predicted,
        p_value=p_value,
        group_names=[f"{corpus.name} suggests {name}" for name in study.label_names],
        marked=marked,
        own_words=[],
        rest=other.words,
        corpus=corpus,
        locate=lambda row: Phrases(words).spans(corpus.texts[row]),
    )
