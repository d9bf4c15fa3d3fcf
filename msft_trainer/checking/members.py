"""Which words move a model most: the members of a list, or the words of the rows themselves."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.results import Member
from msft_trainer.checking.trial import generator_for
from msft_trainer.data.table import Table
from msft_trainer.shortcuts import Wording
from msft_trainer.shortcuts.base import Change, Edit, Row, replaced, rows_of
from msft_trainer.shortcuts.word_groups import word_matrix
from msft_trainer.text.edits import neutral, pick
from msft_trainer.text.english import NEUTRAL_WORDS

_CONTROLS = NEUTRAL_WORDS[:3]
_CANDIDATES, _WORDS_LISTED = 40, 12
_MIN_WORD_ROWS = 3
_CLOSE_CALL_BAR = 2


def moves_by_word(wording: Wording, rows: Sequence[Row], sides: Sequence[int], model: Answers, seed: int) -> np.ndarray:
    """Each phrase's mean change in each output when it is put into the same rows, beyond a neutral word's."""
    places = [generator_for(seed, number).random() for number in range(len(rows))]

    def with_word(word: str) -> list[Row]:
        chosen = (sides[number % len(sides)] for number in range(len(rows)))
        return [
            replaced(row, {side: wording.put(row[side], word, where)})
            for row, side, where in zip(rows, chosen, places, strict=True)
        ]

    before, *after = model.outputs(rows, *map(with_word, [*wording.phrases, *_CONTROLS]))
    moves = np.mean(after, axis=1) - before.mean(axis=0)
    return moves[: len(wording.phrases)] - np.median(moves[len(wording.phrases) :], axis=0)


def ranked_members(wording: Wording, moves: np.ndarray, names: list[str]) -> list[Member]:
    """By the label on which the members differ most. Of two labels, that is the second."""
    column = moves.shape[1] - 1 - int((np.ptp(moves, axis=0) + np.abs(moves).max(axis=0)).round(6)[::-1].argmax())
    order = np.argsort(-moves[:, column], kind="stable")
    return [Member(wording.phrases[member], names[column], float(moves[member, column])) for member in order]


def member_edits(
    wording: Wording, members: list[Member], table: Table, classes: np.ndarray, close_calls: Container[int]
) -> list[Edit]:
    """Adding the strongest member, and swapping the two ends. A mean over a long list would hide a few that matter."""
    strongest = max(members, key=lambda member: abs(member.change)).word
    added = [edit for edit in replace(wording, phrases=[strongest]).edits(table, classes) if edit.name == "add"]
    rows, side, (high, low) = rows_of(table), wording.sides(table)[-1], (members[0].word, members[-1].word)

    def swap(number: int, rng: np.random.Generator) -> Change:
        where, (for_control,) = rng.random(), rng.spawn(1)
        words = (low, high, neutral(low, for_control), pick(NEUTRAL_WORDS, for_control))
        return Change(*(replaced(rows[number], {side: wording.put(rows[number][side], word, where)}) for word in words))

    swapped = Edit("members", f'Writing "{high}" in place of "{low}"', "swapping two neutral words", swap)
    # A model that is sure of nearly every row can let a word decide all the others, and barely move the mean.
    where_unsure = replace(
        swapped,
        description=f'Where the model is least sure, writing "{high}" in place of "{low}"',
        change=lambda number, rng: swap(number, rng) if number in close_calls else None,
        bar=_CLOSE_CALL_BAR,
    )
    return [*added, swapped, where_unsure]


def moving_words(rows: Sequence[Row], tried_on: Sequence[Row], model: Answers, seed: int) -> list[Member]:
    """The candidates are the words that go with the model's answers. Each is then put into other rows."""
    (outputs,), (matrix, words) = model.outputs(rows), word_matrix([" ".join(row) for row in rows])
    holders = np.asarray(matrix.sum(axis=0)).ravel()
    ties = np.abs(matrix.T @ (outputs - outputs.mean(axis=0))).max(axis=1) / np.sqrt(holders + _MIN_WORD_ROWS)
    best = [word for word in np.argsort(-ties, kind="stable") if holders[word] >= _MIN_WORD_ROWS and word][:_CANDIDATES]
    if not best or not tried_on:
        return []
    wording = Wording(phrases=[str(words[word]) for word in best], place="anywhere")
    moves = moves_by_word(wording, tried_on, range(len(rows[0])), model, seed)
    columns = (moves if model.target.is_exclusive else np.abs(moves)).argmax(axis=1)
    found = [
        Member(word, model.target.names[column], float(row[column]))
        for word, row, column in zip(wording.phrases, moves, columns, strict=True)
    ]
    return sorted((word for word in found if abs(word.change) > 1e-3), key=lambda word: -abs(word.change))[
        :_WORDS_LISTED
    ]
