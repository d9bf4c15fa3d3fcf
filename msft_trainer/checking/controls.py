"""Words to set against a suspect's: the rows' own, as rare as it is, and telling nothing about the answer."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from msft_trainer.checking.sample import Sample
from msft_trainer.text.edits import joined
from msft_trainer.text.english import NEUTRAL_WORDS
from msft_trainer.text.phrases import words_of

_FEWEST_WORDS = 20
_FEWEST_ROWS = 4
"""Fewer cannot show that a word tells nothing, and one real signal among the controls would hide any lean."""
_MOST_DEVIATION = 0.1
_MOST_Z = 3
_PADDING_WORDS = 50


def control_words(phrases: Sequence[str], sample: Sample, answers: np.ndarray, is_evidence: np.ndarray) -> list[str]:
    """Returns at least one word for each phrase, if the rows have that many. Each one's closest match comes first.

    `answers` are a model's marks for the sample's first rows, and `is_evidence` says which of those to go by.
    """
    words, counts, is_idle = _idle_words(sample, answers, is_evidence)
    suspects = [words_of(phrase) for phrase in phrases]
    taken = {word for suspect in suspects for word in suspect}
    is_free = np.array([word[0].isalpha() and word not in taken for word in words], dtype=bool)
    choices = np.random.default_rng(sample.seed).permutation(np.flatnonzero(is_free & is_idle))

    count_of = dict(zip(words, counts, strict=True))
    log_counts = np.log1p(counts[choices])
    to_match = suspects * ceil(_FEWEST_WORDS / len(suspects))
    chosen = []
    for suspect in to_match[: len(choices)]:
        rarest_count = min((count_of.get(word, 0) for word in suspect), default=0)
        nearest = np.abs(log_counts - np.log1p(rarest_count)).argmin()
        chosen.append(str(words[choices[nearest]]))
        log_counts[nearest] = np.inf  # No word is chosen twice.
    return chosen or [word for word in NEUTRAL_WORDS if word not in taken]


def padding_words(sample: Sample, answers: np.ndarray, is_evidence: np.ndarray) -> list[str]:
    """Returns words that tell nothing, drawn as often as the rows use them, so that they tokenize alike."""
    words, counts, is_idle = _idle_words(sample, answers, is_evidence)
    chances = counts * is_idle * np.array([word[0].isalpha() for word in words], dtype=bool)
    if not chances.any():
        return list(NEUTRAL_WORDS)
    return np.random.default_rng(sample.seed).choice(words, _PADDING_WORDS, p=chances / chances.sum()).tolist()


def control_phrase(like: str, words: Sequence[str], first: int) -> str:
    """Returns as many of the words as `like` has, from the one numbered `first`, and capitalised if it is."""
    count = len(words_of(like)) or 1
    phrase = joined(*(words[(first + step) % len(words)] for step in range(count)))
    return phrase.capitalize() if like[:1].isupper() else phrase


def _idle_words(
    sample: Sample, answers: np.ndarray, is_evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the sample's words, how many texts hold each, and whether those get the same answers as the others."""
    matrix, words = sample.words
    is_evidence = np.repeat(is_evidence, sample.task.texts_per_row)
    matrix = matrix[is_evidence]
    answers = answers.reshape(len(is_evidence), -1)[is_evidence]
    answers = answers - answers.mean(axis=0)

    counts = np.asarray(matrix.sum(axis=0)).ravel()
    deviations = np.abs(matrix.T @ answers).max(axis=1, initial=0) / np.maximum(counts, 1)
    is_chance = deviations * np.sqrt(counts) <= _MOST_Z * answers.std(axis=0).max(initial=0) + 1e-6
    return words, counts, (counts >= _FEWEST_ROWS) & is_chance & (deviations <= _MOST_DEVIATION)
