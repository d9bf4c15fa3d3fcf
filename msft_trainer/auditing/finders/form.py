"""How a text looks, whatever it says: its length, letter case, punctuation and stray spacing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.finders.measures import Measure, measured_cue
from msft_trainer.auditing.text_column import TextColumn, holders, incidence
from msft_trainer.shortcuts import Wording
from msft_trainer.shortcuts.form import HABITS, Capitals, Habit, Length, capitals
from msft_trainer.text.phrases import MARKUP

_MARKS_RANKED = 10
_MIN_MARK_ROWS = 5
_SENTENCE_MARKS = re.compile(r"""[.,!?;:'"()\[\]\\\-\u2018-\u201d\u2026]""")
_TESTS = len(HABITS) + 2


def find(evidence: Evidence) -> Iterator[Cue]:
    for text_column in evidence.text_columns:
        place = evidence.place(text_column)
        per_word = np.array(list(map(capitals, text_column.texts))) / np.maximum(text_column.lengths, 1)
        for kind, shortcut, measures in (
            ("length", Length(), {"words": Measure(text_column.lengths, "d")}),
            ("case", Capitals(), {"capitals a word": Measure(per_word, ".2f")}),
        ):
            for cue in measured_cue(evidence, kind, shortcut.title + place, measures, _TESTS, shortcut):
                yield replace(cue, text_column=text_column)
        for name, habit in HABITS.items():
            rows = np.array([bool(habit.shows(text)) for text in text_column.texts])
            if (p_value := evidence.adjusted(evidence.test_groups(rows), _TESTS)) < FALSE_ALARM_RATE:
                kind, title = "case" if habit.is_of_case else "punctuation", f"Text with {name}{place}"
                yield Cue(kind, title, [name], rows, p_value, partial(Habit, name=name), text_column=text_column)
        yield from _marks(evidence, text_column)


def _marks(evidence: Evidence, text_column: TextColumn) -> Iterator[Cue]:
    """Single marks and emoji, and runs of them such as "!!" and ":)"."""
    runs_with = defaultdict(list)
    for token in np.flatnonzero(~evidence.vocabulary.is_word):
        run = evidence.vocabulary.tokens[token]
        pieces = [run[start : start + size] for size in (1, 2, 3) for start in range(len(run))]
        for mark in dict.fromkeys([run] if MARKUP.fullmatch(run) else pieces):
            runs_with[mark].append(token)
    if not runs_with:
        return
    marks = list(runs_with)
    columns = np.repeat(np.arange(len(marks)), [len(runs) for runs in runs_with.values()])
    in_run = incidence(np.concatenate(list(runs_with.values())), columns, len(evidence.vocabulary.ids), len(marks))
    matrix = (text_column.words_at(~text_column.is_word) @ in_run).sign().tocsc()
    common = np.flatnonzero(np.diff(matrix.indptr) >= _MIN_MARK_ROWS)
    p_values, information = evidence.test_features(matrix[:, common])
    for index in np.argsort(-information, kind="stable")[:_MARKS_RANKED]:
        if (p_value := evidence.adjusted(p_values[index], len(common))) < FALSE_ALARM_RATE:
            yield _mark_cue(evidence, text_column, marks[common[index]], holders(matrix, [common[index]]), p_value)


def _mark_cue(evidence: Evidence, text_column: TextColumn, mark: str, rows: np.ndarray, p_value: float) -> Cue:
    title, shortcut = f"The mark {mark}{evidence.place(text_column)}", partial(Wording, phrases=[mark])
    cue = Cue("punctuation", title, [mark], rows, p_value, shortcut, own_words=[], text_column=text_column)
    # Erasing an emoji, a # or a tag leaves no trace. Erasing a full stop leaves a text that lacks one.
    return replace(cue, removability=1.0 if mark[0] in "<&" or not _SENTENCE_MARKS.search(mark) else None)
