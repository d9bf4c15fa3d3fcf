"""Which of the rows' own words move a classifier most."""

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.results import Member
from msft_trainer.checking.word_edits import WordEdits
from msft_trainer.shortcuts.base import Row
from msft_trainer.shortcuts.named import phrases_cue

_CANDIDATES = 16
_CONTROLS = 3
_ROWS = 8
_WORDS_LISTED = 12
_FEWEST_HOLDERS = 3
_LEAST_MOVE = 1e-3


def moving_words(baseline: Baseline) -> list[Member]:
    """Returns the words that move its scores most, when each is put into a few rows of every answer."""
    model = baseline.model
    sample = baseline.sample
    candidates = _words_that_go_with_answers(baseline)
    if not candidates:
        return []
    word_edits = WordEdits(phrases_cue(candidates), baseline)
    slots = [slot for slot in word_edits.slots if slot.is_plain]
    first_rows = np.flatnonzero(baseline.is_answered)[:_ROWS].tolist()
    numbers = list(dict.fromkeys([*baseline.rows_of_every_answer(2 * _ROWS), *first_rows]))[:_ROWS]

    def with_word(word: str, number: int) -> Row:
        placement = word, slots[number % len(slots)]
        return word_edits.with_phrases(sample.rows[number], [placement], sample.generator(number).random())

    tried = [*candidates, *word_edits.controls[:_CONTROLS]]
    versions = [[with_word(word, number) for number in numbers] for word in tried]
    before, *after_each = model.replies([sample.rows[number] for number in numbers], *versions)
    moves = np.array([((after.outputs - before.outputs) * ~after.failed[:, None]).mean(axis=0) for after in after_each])
    moves = moves[: len(candidates)] - np.median(moves[len(candidates) :], axis=0)

    found = []
    for word, by_label in zip(candidates, moves, strict=True):
        column = by_label.argmax() if model.target.is_exclusive else np.abs(by_label).argmax()
        if abs(by_label[column]) > _LEAST_MOVE * model.unit:
            found.append(Member(word, model.columns[column], float(by_label[column]), len(numbers)))
    return sorted(found, key=lambda member: -abs(member.change))[:_WORDS_LISTED]


def _words_that_go_with_answers(baseline: Baseline) -> list[str]:
    """Returns the words whose rows get scores that differ most clearly from the mean."""
    matrix, words = baseline.sample.words
    answered = np.flatnonzero(baseline.is_answered[: baseline.sample.size])
    outputs = baseline.unedited().outputs[answered]
    matrix = matrix[answered]
    holders = np.asarray(matrix.sum(axis=0)).ravel()
    deviations = np.abs(matrix.T @ (outputs - outputs.mean(axis=0))).max(axis=1, initial=0)
    clearness = deviations / np.sqrt(holders + _FEWEST_HOLDERS)
    clearest = np.argsort(-clearness, kind="stable")
    usable = [word for word in clearest if holders[word] >= _FEWEST_HOLDERS and clearness[word]]
    return [str(words[word]) for word in usable[:_CANDIDATES]]
