"""A stock phrase whose blank is filled from one category or another, as in "Posted from <a city or a country>"."""

from collections.abc import Iterator

import numpy as np

from msft_trainer.auditing.corpus import Corpus
from msft_trainer.auditing.cue import Cue, Spans, quoted
from msft_trainer.auditing.ngrams import Ngrams
from msft_trainer.auditing.seams import room_to_remove
from msft_trainer.auditing.statistics import crosstab, leading_axis
from msft_trainer.auditing.study import FALSE_ALARM_RATE, Study
from msft_trainer.data.phrases import Phrases

_FRAMES = 30
_MIN_FRAME_SHARE = 0.1
_MAX_FILLER_WORDS = 8
_MIN_RECURRING_SHARE = 0.7
_MIN_FILLERS = 4
_WORDS_SHOWN = 15


def find_categories(study: Study, ngrams: Ngrams) -> Iterator[Cue]:
    rows = np.diff(ngrams.matrix.indptr)
    # One word is a frame only as a heading, such as "Location:".
    common = np.flatnonzero((rows >= _MIN_FRAME_SHARE * len(study)) & ((ngrams.lengths > 1) | (ngrams.apart > 0.9)))
    for index in common[np.argsort(-rows[common] * ngrams.lengths[common] ** 2, kind="stable")[:_FRAMES]]:
        frame = ngrams.tokens(index)
        for blank_follows, (starts, ends) in _blanks(ngrams.corpus, frame).items():
            fillers, ids = ngrams.corpus.number_runs(starts, ends)
            filler_of = np.zeros(len(study), dtype=np.intp)
            filler_of[ngrams.corpus.token_rows[starts]] = ids + 1
            uses = np.bincount(filler_of[study.counted], minlength=len(fillers) + 1)
            recurring = (filler_of > 0) & (uses[filler_of] > 1)
            # In free prose what comes next is seldom the same twice.
            if recurring.sum() < _MIN_RECURRING_SHARE * rows[index] or (uses[1:] > 1).sum() < _MIN_FILLERS:
                continue
            p_value = study.adjusted(study.test_groups(filler_of, recurring), 2 * _FRAMES)
            if p_value < FALSE_ALARM_RATE:
                yield _cue(study, ngrams.corpus, frame, blank_follows, fillers, filler_of, p_value)


def _blanks(corpus: Corpus, frame: tuple[int, ...]) -> dict[bool, tuple[np.ndarray, np.ndarray]]:
    """The rest of the clause after a frame that opens it (True), and before a frame that closes it (False)."""
    starts, ends = corpus.clauses

    def holds_frame(positions: np.ndarray) -> np.ndarray:
        found = np.flatnonzero(ends - starts >= len(frame))
        for offset, token in enumerate(frame):
            found = found[corpus.tokens[positions[found] + offset] == token]
        return found

    opened, closed = holds_frame(starts), holds_frame(ends - len(frame))
    # After "Location:" the blank is the next clause.
    following = corpus.tokens[np.minimum(starts[opened] + len(frame), len(corpus.tokens) - 1)]
    is_heading = following == corpus.vocabulary.ids.get(":", -1)
    filled = np.minimum(opened + is_heading, len(starts) - 1)
    in_sentence = corpus.token_sentences[starts[filled]] == corpus.token_sentences[starts[opened]]
    after = np.where(filled > opened, starts[filled], starts[opened] + len(frame))[in_sentence]
    blanks = {True: (after, ends[filled][in_sentence]), False: (starts[closed], ends[closed] - len(frame))}
    short = {side: (last > first) & (last - first <= _MAX_FILLER_WORDS) for side, (first, last) in blanks.items()}
    return {side: (first[short[side]], last[short[side]]) for side, (first, last) in blanks.items()}


def _cue(
    study: Study,
    corpus: Corpus,
    frame: tuple[int, ...],
    blank_follows: bool,
    fillers: list[tuple[int, ...]],
    filler_of: np.ndarray,
    p_value: float,
) -> Cue:
    filled = filler_of > 0
    _, label_scores, _ = leading_axis(crosstab(filler_of[filled], study.labels[filled]))
    scores = np.zeros(len(study))
    scores[filled] = label_scores[study.labels[filled]]
    totals = np.bincount(filler_of, scores * study.counted, minlength=len(fillers) + 1)

    def sides(leanings: np.ndarray) -> np.ndarray:
        return np.where(filled, 1 + (leanings > 1e-9), 0)

    spelt = [study.vocabulary.spell(filler) for filler in fillers]
    leaning = totals[1:] / np.sqrt(np.bincount(filler_of, minlength=len(fillers) + 1)[1:] + 1)
    order = np.argsort(-leaning, kind="stable")
    words = [spelt[index] for index in order[:_WORDS_SHOWN] if leaning[index] > 0]
    others = [spelt[index] for index in order[::-1][:_WORDS_SHOWN] if leaning[index] < 0]
    stock = study.vocabulary.spell(frame)
    blank = f"{stock} ___" if blank_follows else f"___ {stock}"

    def locate(row: int) -> Spans:
        text = corpus.texts[row]
        spans = Phrases([spelt[filler_of[row] - 1]]).spans(text) if filled[row] else []
        frames = Phrases([stock]).spans(text)
        return sorted(spans, key=lambda span: min((abs(span[0] - start) for start, _ in frames), default=0))[:1]

    return Cue(
        kind="category",
        title=f'What fills "{blank}"{study.place(corpus)}: {quoted(words[:3])} against {quoted(others[:3])}',
        words=words,
        groups=sides(totals[filler_of]),
        # Otherwise rare fillers would seem to predict their labels perfectly.
        held_out_groups=sides(totals[filler_of] - scores * study.counted),
        p_value=p_value,
        group_names=["not filled", f"like {quoted(others[:3])}", f"like {quoted(words[:3])}"],
        marked=2,
        shortcuts=[spelt[index] for index in order],
        own_words=[token for phrase in (frame, *fillers) for token in phrase],
        removability=room_to_remove(corpus, filled, len(frame) + 1),
        corpus=corpus,
        locate=locate,
    )
