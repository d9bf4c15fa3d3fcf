"""Edits held-out pairs so that the cues favour the rejected answer. Real ones of that kind are often too few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from msft_trainer.data.preferences import Preferences
from msft_trainer.shortcuts import Length, Shortcut
from msft_trainer.shortcuts.answer_cues import sides_of
from msft_trainer.text.edits import joined, pick
from msft_trainer.text.phrases import word_spans

_LENGTH_RATIO, _MOST_DONORS = 2, 50


def reversed_pairs(pairs: Preferences, cues: Sequence[Shortcut], train: Preferences, seed: int) -> Preferences:
    """The chosen answer keeps its content, and the rejected one gains none that bears on the prompt."""
    rng, donors = np.random.default_rng(seed), [rejected.text.strip() for _, rejected in train.pairs]
    for cue in sorted(cues, key=lambda each: isinstance(each, Length)):
        usual, fitted = 1 if sides_of(cue, train.responses).sum() >= 0 else -1, cue.fitted(train.responses)
        edited = []
        for (chosen, rejected), side in zip(pairs.pairs, sides_of(cue, pairs.responses), strict=True):
            texts = chosen.text, rejected.text
            if side != -usual and isinstance(cue, Length):
                words = int(len(word_spans(chosen.text)) * _LENGTH_RATIO**usual)
                texts = chosen.text, _of_length(rejected.text, max(words, 1), donors, rng)
            elif side != -usual:
                texts = _moved(fitted, *texts, rng) if usual > 0 else _moved(fitted, texts[1], texts[0], rng)[::-1]
            edited.append((chosen._replace(text=texts[0]), rejected._replace(text=texts[1])))
        pairs = replace(pairs, pairs=edited)
    return pairs


def _moved(cue: Shortcut, source: str, target: str, rng: Generator) -> tuple[str, str]:
    added = None if cue.found_in(target) else cue.add(target, rng)
    return cue.erased(source) or source, added[0] if added else target


def _of_length(text: str, words: int, donors: list[str], rng: Generator) -> str:
    for _ in range(_MOST_DONORS):
        if len(spans := word_spans(text)) >= words:
            return text[: spans[words - 1][1]]
        text = joined(text.rstrip(), pick(donors, rng))
    return text
