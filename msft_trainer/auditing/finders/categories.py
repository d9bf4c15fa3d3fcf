"""A stock phrase whose blank is filled from one category or another, as in "Posted from <a city or a country>"."""

from collections.abc import Iterator

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.ngrams import Ngrams
from msft_trainer.auditing.seams import room_to_remove
from msft_trainer.auditing.text_column import TextColumn
from msft_trainer.shortcuts import Category
from msft_trainer.stats.contingency import crosstab, leading_axis
from msft_trainer.text.phrases import quoted

_FRAMES = 30
_MIN_FRAME_SHARE = 0.1
_MAX_BLANK_WORDS = 20
_MIN_RECURRING_SHARE = 0.7
_MIN_FILLERS = 4
_WORDS_SHOWN = 15


def find_categories(evidence: Evidence, ngrams: Ngrams) -> Iterator[Cue]:
    rows = np.diff(ngrams.matrix.indptr)
    # One word is a frame only as a heading, such as "Location:".
    common = np.flatnonzero((rows >= _MIN_FRAME_SHARE * len(evidence)) & ((ngrams.lengths > 1) | (ngrams.apart > 0.9)))
    for index in common[np.argsort(-rows[common] * ngrams.lengths[common] ** 2, kind="stable")[:_FRAMES]]:
        frame = ngrams.tokens(index)
        for blank_follows, (starts, ends) in _blanks(ngrams.text_column, frame).items():
            starts, ends, rest = _without_shared_end(ngrams.text_column, starts, ends, blank_follows)
            fillers, ids = ngrams.text_column.number_runs(starts, ends)
            filler_of = np.zeros(len(evidence), dtype=np.intp)
            filler_of[ngrams.text_column.token_rows[starts]] = ids + 1
            uses = np.bincount(filler_of[evidence.counted], minlength=len(fillers) + 1)
            recurring = (filler_of > 0) & (uses[filler_of] > 1)
            # In free prose what comes next is seldom the same twice.
            if recurring.sum() < _MIN_RECURRING_SHARE * rows[index] or (uses[1:] > 1).sum() < _MIN_FILLERS:
                continue
            p_value = evidence.adjusted(evidence.test_groups(filler_of, recurring), 2 * _FRAMES)
            if p_value < FALSE_ALARM_RATE:
                sides = (frame, rest) if blank_follows else (rest, frame)
                yield _cue(evidence, ngrams.text_column, sides, fillers, filler_of, p_value)


def _blanks(text_column: TextColumn, frame: tuple[int, ...]) -> dict[bool, tuple[np.ndarray, np.ndarray]]:
    """The rest of the clause after a frame that opens it (True), and before a frame that closes it (False)."""
    starts, ends = text_column.clauses

    def holds_frame(positions: np.ndarray) -> np.ndarray:
        found = np.flatnonzero(ends - starts >= len(frame))
        for offset, token in enumerate(frame):
            found = found[text_column.tokens[positions[found] + offset] == token]
        return found

    opened, closed = holds_frame(starts), holds_frame(ends - len(frame))
    # After "Location:" the blank is the next clause.
    following = text_column.tokens[np.minimum(starts[opened] + len(frame), len(text_column.tokens) - 1)]
    is_heading = following == text_column.vocabulary.ids.get(":", -1)
    filled = np.minimum(opened + is_heading, len(starts) - 1)
    in_sentence = text_column.token_sentences[starts[filled]] == text_column.token_sentences[starts[opened]]
    after = np.where(filled > opened, starts[filled], starts[opened] + len(frame))[in_sentence]
    blanks = {True: (after, ends[filled][in_sentence]), False: (starts[closed], ends[closed] - len(frame))}
    short = {side: (last > first) & (last - first <= _MAX_BLANK_WORDS) for side, (first, last) in blanks.items()}
    return {side: (first[short[side]], last[short[side]]) for side, (first, last) in blanks.items()}


def _without_shared_end(
    text_column: TextColumn, starts: np.ndarray, ends: np.ndarray, blank_follows: bool
) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """In "Ich habe das in ___ geschrieben" the stock phrase goes on after the blank. Also returns that part."""
    shared: list[int] = []
    while len(starts):
        outer = text_column.tokens[ends - 1 if blank_follows else starts]
        usual = int(np.bincount(outer).argmax())
        has_it = (outer == usual) & (ends - starts > 1)
        if has_it.mean() < _MIN_RECURRING_SHARE:
            break
        starts, ends = starts[has_it] + (not blank_follows), ends[has_it] - blank_follows
        shared.append(usual)
    return starts, ends, tuple(shared[::-1] if blank_follows else shared)


def _cue(
    evidence: Evidence,
    text_column: TextColumn,
    frame: tuple[tuple[int, ...], tuple[int, ...]],
    fillers: list[tuple[int, ...]],
    filler_of: np.ndarray,
    p_value: float,
) -> Cue:
    filled = filler_of > 0
    _, label_scores, _ = leading_axis(crosstab(filler_of[filled], evidence.labels[filled]))
    scores = np.zeros(len(evidence))
    scores[filled] = label_scores[evidence.labels[filled]]
    totals = np.bincount(filler_of, scores * evidence.counted, minlength=len(fillers) + 1)

    def sides(leanings: np.ndarray) -> np.ndarray:
        return np.where(filled, 1 + (leanings > 1e-9), 0)

    spelt = [evidence.vocabulary.spell(filler) for filler in fillers]
    leaning = totals[1:] / np.sqrt(np.bincount(filler_of, minlength=len(fillers) + 1)[1:] + 1)
    order = np.argsort(-leaning, kind="stable")
    blank = " ___ ".join(map(evidence.vocabulary.spell, frame)).strip()

    members, contrast = ([spelt[index] for index in order[::sign] if sign * leaning[index] > 0] for sign in (1, -1))
    words, others = members[:_WORDS_SHOWN], contrast[:_WORDS_SHOWN]
    return Cue(
        kind="category",
        title=f'What fills "{blank}"{evidence.place(text_column)}: {quoted(words[:3])} against {quoted(others[:3])}',
        words=words,
        groups=sides(totals[filler_of]),
        # Otherwise rare fillers would seem to predict their labels perfectly.
        held_out_groups=sides(totals[filler_of] - scores * evidence.counted),
        p_value=p_value,
        group_names=["not filled", f"like {quoted(others[:3])}", f"like {quoted(words[:3])}"],
        marked=2,
        shortcuts=[spelt[index] for index in order],
        own_words=[token for phrase in (*frame, *fillers) for token in phrase],
        removability=room_to_remove(text_column, filled, sum(map(len, frame)) + 1),
        text_column=text_column,
        as_shortcut=lambda: Category(template=blank.replace("___", "{}") + ".", members=members, contrast=contrast),
    )
