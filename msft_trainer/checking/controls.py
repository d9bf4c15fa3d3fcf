"""Words to set against a suspect's: the rows' own, as rare as it is, and telling nothing about the answer."""

from collections.abc import Sequence

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.text.edits import joined
from msft_trainer.text.english import NEUTRAL_WORDS
from msft_trainer.text.phrases import words_of

_FEWEST_WORDS = 20
_FEWEST_ROWS, _MOST_DEVIATION, _MOST_Z = 4, 0.1, 3
"""Fewer rows cannot show that a word tells nothing, and one real signal among the controls would hide any lean."""


def control_words(phrases: Sequence[str], model: Answers) -> list[str]:
    """At least one for each phrase, if the rows have that many. Each phrase's closest match comes first."""
    (matrix, words), (unedited,) = model.sample.words, model.replies(model.sample.rows[: model.sample.size])
    kept = model.is_answered & model.sample.is_original[: model.sample.size]
    matrix, answers = matrix[kept], unedited.marks[kept] / model.unit
    counts, answers = np.asarray(matrix.sum(axis=0)).ravel(), answers - answers.mean(axis=0)
    deviations = np.abs(matrix.T @ answers).max(axis=1, initial=0) / np.maximum(counts, 1)
    is_chance = deviations * np.sqrt(counts) <= _MOST_Z * answers.std(axis=0).max(initial=0) + 1e-6
    own = [words_of(phrase) for phrase in phrases]
    taken = {word for each in own for word in each}
    is_free = np.array([word[0].isalpha() and word not in taken for word in words], dtype=bool)
    free = np.flatnonzero(is_free & (counts >= _FEWEST_ROWS) & is_chance & (deviations <= _MOST_DEVIATION))
    free = np.random.default_rng(model.sample.seed).permutation(free)
    count_of, rarity, chosen = dict(zip(words, counts, strict=True)), np.log1p(counts[free]), []
    for phrase in (own * -(-_FEWEST_WORDS // len(own)))[: len(free)]:
        nearest = np.abs(rarity - np.log1p(min((count_of.get(word, 0) for word in phrase), default=0))).argmin()
        chosen.append(str(words[free[nearest]]))
        rarity[nearest] = np.inf
    return chosen or [word for word in NEUTRAL_WORDS if word not in taken]


def control_phrase(like: str, words: Sequence[str], first: int) -> str:
    """As many of the words as `like` has, from the one numbered `first`, and capitalised if it is."""
    phrase = joined(*(words[(first + step) % len(words)] for step in range(len(words_of(like)) or 1)))
    return phrase.capitalize() if like[:1].isupper() else phrase
