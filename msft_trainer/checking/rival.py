"""The strongest of a list is strong partly because the list is long, so it must beat the strongest of as many words."""

import numpy as np

from msft_trainer.checking.controls import control_phrase
from msft_trainer.checking.effects import Measure
from msft_trainer.checking.trial import Trial, generator_for
from msft_trainer.checking.word_edits import Addition, WordEdits

_ROUNDS = (4, 12, 36)
"""The rows of each round. A quarter of the words go on to the next."""


def against_strongest_control(trial: Trial, measure: Measure, word_edits: WordEdits) -> Trial:
    """The same edit beside the control word that does most by this measure."""
    edit, model, seen = trial.edit, trial.model, trial.observed()
    assert isinstance(edit, Addition)
    # Most rows move for no word at all. Those that the member moved tell the words apart soonest.
    strength = measure.of(seen.own) * (measure.answer is None or seen.classes == measure.answer)
    movable = seen.numbers[seen.is_original][np.argsort(-strength[seen.is_original], kind="stable")].tolist()
    words = np.arange(min(len(word_edits.controls), len(word_edits.phrases)))
    for count in _ROUNDS:
        rows = [(model.sample.rows[row], generator_for(model.sample.seed, row).random()) for row in movable[:count]]
        phrases = [control_phrase(edit.phrase, word_edits.controls, int(word)) for word in words]
        before, *after = model.replies(
            [row for row, _ in rows],
            *([word_edits.with_phrases(row, [(each, edit.slot)], where) for row, where in rows] for each in phrases),
        )
        by_scores = Measure(on_scores=True, direction=measure.direction)
        scores = [
            (measure.of(each) + by_scores.of(each)).mean() for each in (model.moves(before, one) for one in after)
        ]
        words = words[np.argsort(-np.array(scores), kind="stable")[: -(-len(words) // 4)]]
        if not any(scores):
            break
    return Trial(word_edits.of(edit.phrase, edit.slot, int(words[0])), model, only=measure)
