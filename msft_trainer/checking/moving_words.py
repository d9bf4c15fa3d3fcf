"""Which of the rows' own words move a model most."""

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.results import Member
from msft_trainer.checking.trial import generator_for
from msft_trainer.checking.word_edits import WordEdits
from msft_trainer.shortcuts import Wording

_CANDIDATES, _CONTROLS, _ROWS, _WORDS_LISTED = 16, 3, 8, 12
_MIN_WORD_ROWS = 3


def moving_words(model: Answers) -> list[Member]:
    """The candidates are the words that go with the model's answers. Each is then put into rows of every answer."""
    sample, (matrix, words) = model.sample, model.sample.words
    (unedited,), answered = model.replies(sample.rows[: sample.size]), np.flatnonzero(model.is_answered)
    outputs, matrix = unedited.outputs[answered], matrix[answered]
    holders = np.asarray(matrix.sum(axis=0)).ravel()
    ties = np.abs(matrix.T @ (outputs - outputs.mean(axis=0))).max(axis=1, initial=0) / np.sqrt(
        holders + _MIN_WORD_ROWS
    )
    best = [
        str(words[word]) for word in np.argsort(-ties, kind="stable") if holders[word] >= _MIN_WORD_ROWS and ties[word]
    ]
    if not (best := best[:_CANDIDATES]):
        return []
    word_edits = WordEdits(Wording(phrases=best), model)
    numbers = list(dict.fromkeys([*model.rows_of_every_answer(2 * _ROWS), *answered[:_ROWS].tolist()]))[:_ROWS]
    slots = [slot for slot in word_edits.slots if slot.is_plain]

    def with_word(word: str) -> list[tuple[str, ...]]:
        return [
            word_edits.with_phrases(
                sample.rows[row], [(word, slots[row % len(slots)])], generator_for(sample.seed, row).random()
            )
            for row in numbers
        ]

    before, *after = model.replies(
        [sample.rows[row] for row in numbers], *map(with_word, [*best, *word_edits.controls[:_CONTROLS]])
    )
    moves = np.array([((each.outputs - before.outputs) * ~each.failed[:, None]).mean(axis=0) for each in after])
    moves = moves[: len(best)] - np.median(moves[len(best) :], axis=0)
    columns = (moves if model.target.is_exclusive else np.abs(moves)).argmax(axis=1)
    found = [
        Member(word, model.target.names[column], float(row[column]), len(numbers))
        for word, row, column in zip(best, moves, columns, strict=True)
        if abs(row[column]) > 1e-3 * model.unit
    ]
    return sorted(found, key=lambda word: -abs(word.change))[:_WORDS_LISTED]
