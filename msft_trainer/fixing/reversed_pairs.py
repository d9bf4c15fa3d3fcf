"""Edits held-out pairs so that the cues favour the rejected answer. Real ones of that kind are often too few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from msft_trainer.data.preferences import Preferences
from msft_trainer.shortcuts import Length, Shortcut
from msft_trainer.shortcuts.answer_cues import sides_of
from msft_trainer.text.edits import joined
from msft_trainer.text.phrases import word_spans


def reversed_pairs(pairs: Preferences, cues: Sequence[Shortcut], train: Preferences, seed: int) -> Preferences:
    """The two answers trade their cues. Cutting one can spoil it, so this shows a lean, and never proves a gain."""
    rng = np.random.default_rng(seed)
    for cue in sorted(cues, key=lambda each: isinstance(each, Length)):
        usual, fitted = 1 if sides_of(cue, train.responses).sum() >= 0 else -1, cue.fitted(train.responses)
        edited = []
        for (chosen, rejected), side in zip(pairs.pairs, sides_of(cue, pairs.responses), strict=True):
            texts = chosen.text, rejected.text
            if side != -usual and isinstance(cue, Length):
                texts = _as_long_as(*texts), _as_long_as(texts[1], texts[0])
            elif side != -usual:
                texts = _moved(fitted, *texts, rng) if usual > 0 else _moved(fitted, texts[1], texts[0], rng)[::-1]
            edited.append((chosen._replace(text=texts[0]), rejected._replace(text=texts[1])))
        pairs = replace(pairs, pairs=edited)
    return pairs


def _moved(cue: Shortcut, source: str, target: str, rng: Generator) -> tuple[str, str]:
    added = None if cue.found_in(target) else cue.add(target, rng)
    return cue.erased(source) or source, added[0] if added else target


def _as_long_as(text: str, other: str) -> str:
    """Cut, or repeated."""
    own, wanted = len(word_spans(text)), len(word_spans(other))
    if not own or not wanted or own == wanted:
        return text
    text = joined(text.rstrip(), *[text.strip()] * (wanted // own))
    return text[: word_spans(text)[:wanted][-1][1]]
