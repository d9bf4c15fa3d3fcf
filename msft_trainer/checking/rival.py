"""The strongest of a list is strong partly because the list is long, so it must beat the strongest of as many words."""

from math import ceil

import numpy as np

from msft_trainer.checking.controls import control_phrase
from msft_trainer.checking.effects import Measure
from msft_trainer.checking.trial import Trial
from msft_trainer.checking.word_edits import Addition, WordEdits

_ROUNDS = (4, 12, 36)
"""The rows of each round."""
_SHARE_KEPT = 0.25
"""Of the words, for the next round."""


def against_strongest_control(trial: Trial, measure: Measure, word_edits: WordEdits) -> Trial:
    """Returns a new trial of the same addition, whose control is the word that does most by this measure."""
    edit = trial.edit
    assert isinstance(edit, Addition)
    rows = _most_moved_rows(trial, measure)
    words = np.arange(min(len(word_edits.controls), len(word_edits.phrases)))
    for count in _ROUNDS:
        strengths = _strengths(words, rows[:count], trial, measure, word_edits)
        words = words[np.argsort(-strengths, kind="stable")[: ceil(_SHARE_KEPT * len(words))]]
        if not strengths.any():
            break
    return Trial(word_edits.adding(edit.phrase, edit.slot, int(words[0])), trial.baseline, only_measure=measure)


def _most_moved_rows(trial: Trial, measure: Measure) -> list[int]:
    """Returns the trial's rows, those that it moved first. Most rows move for no word, and tell no two apart."""
    seen = trial.observed()
    moves = measure.of(seen.by_edit)
    if measure.answer is not None:
        moves = moves * (seen.classes == measure.answer)
    order = np.argsort(-moves[seen.is_evidence], kind="stable")
    return seen.numbers[seen.is_evidence][order].tolist()


def _strengths(
    words: np.ndarray, numbers: list[int], trial: Trial, measure: Measure, word_edits: WordEdits
) -> np.ndarray:
    """Returns how far each control word moves these rows' answers and scores, in the place of the trial's phrase."""
    edit = trial.edit
    assert isinstance(edit, Addition)
    model = trial.baseline.model
    sample = trial.baseline.sample
    rows = [sample.rows[number] for number in numbers]
    gaps = [sample.generator(number).random() for number in numbers]

    versions = []
    for word in words.tolist():
        placement = control_phrase(edit.phrase, word_edits.controls, word), edit.slot
        versions.append([word_edits.with_phrases(row, [placement], gap) for row, gap in zip(rows, gaps, strict=True)])
    before, *after_each = model.replies(rows, *versions)

    on_scores = Measure(on_scores=True, way=measure.way)
    moves = [model.compare(before, after) for after in after_each]
    return np.array([(measure.of(each) + on_scores.of(each)).mean() for each in moves])
