"""Stock phrases with a blank, as in "Posted from ___", whose fillers go with the label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.ngrams import Ngrams, find_ngrams
from msft_trainer.shortcuts.search.text_column import TextColumn, Tokens

_FRAMES_TRIED = 30  # Each one costs two tests: for a blank after it, and for one before it.
_MIN_FRAME_SHARE = 0.1  # A rarer stock phrase leaves too few rows for each filler.
_HEADING_SHARE = 0.9  # A word that is nearly always a clause of its own is a heading, such as "Location:".
_MAX_BLANK_WORDS = 20  # Room for the longest names.
_MIN_RECURRING_SHARE = 0.7  # In free prose, what comes next is seldom the same twice.
_MIN_SHARED_END_SHARE = 0.7  # A word at the far end of most blanks belongs to the stock phrase.
_MIN_FILLERS = 4  # Two on each side. Fewer are found as phrases.

_Runs = tuple[np.ndarray, np.ndarray]
"""The first position of each of some runs of tokens, and the position after its last."""


class Blank(NamedTuple):
    """A stock phrase, and what fills it in each row."""

    before: Tokens
    """The words of the stock phrase before the blank."""
    after: Tokens
    fillers: list[Tokens]
    filler_of_row: np.ndarray
    """The number of each row's filler, counted from 1. It is 0 in a row without the stock phrase."""
    p_value: float


def find_blanks(evidence: Evidence, column: TextColumn) -> Iterator[Blank]:
    """Yields the blanks whose fillers recur, and go with the label by more than chance."""
    ngrams = evidence.shared(find_ngrams, column)
    for index in _frames(ngrams, len(evidence)):
        frame = ngrams.tokens(index)
        rows_with_frame = ngrams.row_counts[index]

        runs, ending = _without_shared_end(column, _runs_after(column, frame), at_start=False)
        yield from _tested(evidence, column, runs, frame, ending, rows_with_frame)

        runs, opening = _without_shared_end(column, _runs_before(column, frame), at_start=True)
        yield from _tested(evidence, column, runs, opening, frame, rows_with_frame)


def _frames(ngrams: Ngrams, num_rows: int) -> np.ndarray:
    """Returns the indices of the phrases that may be the fixed part of a stock phrase, the long and common first."""
    is_common = ngrams.row_counts >= _MIN_FRAME_SHARE * num_rows
    is_heading = ngrams.whole_clause_shares > _HEADING_SHARE
    frames = np.flatnonzero(is_common & ((ngrams.lengths > 1) | is_heading))
    priority = ngrams.row_counts[frames] * ngrams.lengths[frames] ** 2
    order = np.argsort(-priority, kind="stable")
    return frames[order[:_FRAMES_TRIED]]


def _runs_after(column: TextColumn, frame: Tokens) -> _Runs:
    """Returns the rest of each clause that the frame opens. After a heading's colon, it is the next clause."""
    starts, ends = column.clauses
    opened = _clauses_with(column, frame, starts)
    frame_ends = starts[opened] + len(frame)
    next_tokens = column.tokens[np.minimum(frame_ends, len(column.tokens) - 1)]
    is_heading = next_tokens == column.vocabulary.ids.get(":", -1)
    next_clauses = np.minimum(opened + 1, len(starts) - 1)
    filled = np.where(is_heading, next_clauses, opened)

    blank_starts = np.where(filled > opened, starts[filled], frame_ends)
    blank_ends = ends[filled]
    in_same_sentence = column.token_sentences[starts[filled]] == column.token_sentences[starts[opened]]
    return _short_runs(blank_starts[in_same_sentence], blank_ends[in_same_sentence])


def _runs_before(column: TextColumn, frame: Tokens) -> _Runs:
    """Returns the rest of each clause that the frame closes."""
    starts, ends = column.clauses
    frame_starts = ends - len(frame)
    closed = _clauses_with(column, frame, frame_starts)
    return _short_runs(starts[closed], frame_starts[closed])


def _clauses_with(column: TextColumn, frame: Tokens, positions: np.ndarray) -> np.ndarray:
    """Returns the indices of the clauses that hold the frame, given the position where it would start in each."""
    starts, ends = column.clauses
    clauses = np.flatnonzero(ends - starts >= len(frame))
    for offset, token in enumerate(frame):
        matches = column.tokens[positions[clauses] + offset] == token
        clauses = clauses[matches]
    return clauses


def _short_runs(starts: np.ndarray, ends: np.ndarray) -> _Runs:
    lengths = ends - starts
    fits = (lengths > 0) & (lengths <= _MAX_BLANK_WORDS)
    return starts[fits], ends[fits]


def _without_shared_end(column: TextColumn, runs: _Runs, *, at_start: bool) -> tuple[_Runs, Tokens]:
    """Returns the runs without the words that most of them share at one end, and those words.

    In "Ich habe das in ___ geschrieben" the stock phrase goes on after the blank.
    """
    starts, ends = runs
    shared: list[int] = []
    while len(starts):
        outer_positions = starts if at_start else ends - 1
        outer_tokens = column.tokens[outer_positions]
        usual = int(np.bincount(outer_tokens).argmax())
        has_it = (outer_tokens == usual) & (ends - starts > 1)
        if has_it.mean() < _MIN_SHARED_END_SHARE:
            break
        starts = starts[has_it]
        ends = ends[has_it]
        if at_start:
            starts += 1
            shared.append(usual)
        else:
            ends -= 1
            shared.insert(0, usual)
    return (starts, ends), tuple(shared)


def _tested(
    evidence: Evidence, column: TextColumn, runs: _Runs, before: Tokens, after: Tokens, rows_with_frame: int
) -> Iterator[Blank]:
    """Yields the blank that these runs fill, if its fillers recur and go with the label."""
    starts, ends = runs
    fillers, ids = column.number_runs(starts, ends)
    filler_of_row = np.zeros(len(evidence), dtype=np.intp)
    filler_of_row[column.token_rows[starts]] = ids + 1

    uses = np.bincount(filler_of_row[evidence.counted], minlength=len(fillers) + 1)
    recurs = uses > 1
    recurs[0] = False
    has_recurring_filler = recurs[filler_of_row]
    if recurs.sum() < _MIN_FILLERS or has_recurring_filler.sum() < _MIN_RECURRING_SHARE * rows_with_frame:
        return

    unadjusted = evidence.test_groups(filler_of_row, has_recurring_filler)
    p_value = evidence.adjusted(unadjusted, 2 * _FRAMES_TRIED)
    if p_value < FALSE_ALARM_RATE:
        yield Blank(before, after, fillers, filler_of_row, p_value)
