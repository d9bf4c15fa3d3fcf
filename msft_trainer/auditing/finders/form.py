"""How a text looks, whatever it says: its length, letter case, punctuation and stray spacing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from msft_trainer.auditing.cue import Cue, Spans
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.finders.measures import Measure, measured_cue
from msft_trainer.auditing.text_column import TextColumn, holders, incidence

_MARKS_RANKED = 10
_MIN_MARK_ROWS = 5
_HABITS: list[tuple[str, str, Callable[[str], object]]] = [
    ("case", "no capital letters", lambda text: text.islower()),
    ("case", "all capital letters", lambda text: text.isupper()),
    ("case", "a small first letter", lambda text: text.lstrip()[:1].islower()),
    ("case", "a word in capitals", re.compile(r"[A-Z]{3}").search),
    ("punctuation", "no closing punctuation", lambda text: text.rstrip()[-1:].isalnum()),
    ("punctuation", "space at the start or end", lambda text: text != text.strip()),
    ("punctuation", "double spaces", lambda text: "  " in text),
    ("punctuation", "a line break", lambda text: "\n" in text.strip()),
    ("punctuation", "a space before punctuation", re.compile(r" [,.!?]").search),
]
_TESTS = len(_HABITS) + 2
_CAPITAL = re.compile(r"[A-Z\u00c0-\u00de\u0391-\u03a9\u0410-\u042f]")


def find(evidence: Evidence) -> Iterator[Cue]:
    for text_column in evidence.text_columns:
        place = evidence.place(text_column)
        yield from measured_cue(
            evidence, "length", f"Length{place}", {"words": Measure(text_column.lengths, "d")}, _TESTS
        )
        capitals = np.array([len(_CAPITAL.findall(text)) for text in text_column.texts]) / np.maximum(
            text_column.lengths, 1
        )
        measures = {"capitals a word": Measure(capitals, ".2f")}
        for cue in measured_cue(evidence, "case", f"Letter case{place}", measures, _TESTS):
            cue.text_column = text_column
            yield cue
        for kind, name, shows in _HABITS:
            rows = np.array([bool(shows(text)) for text in text_column.texts])
            if (p_value := evidence.adjusted(evidence.test_groups(rows), _TESTS)) < FALSE_ALARM_RATE:
                yield Cue(kind, f"Text with {name}{place}", [name], rows, p_value, text_column=text_column)
        yield from _marks(evidence, text_column)


def _marks(evidence: Evidence, text_column: TextColumn) -> Iterator[Cue]:
    """Single marks and emoji, and runs of them such as "!!" and ":)"."""
    runs_with = defaultdict(list)
    for token in np.flatnonzero(~evidence.vocabulary.is_word):
        run = evidence.vocabulary.tokens[token]
        pieces = [run[start : start + size] for size in (1, 2, 3) for start in range(len(run))]
        for mark in dict.fromkeys([run] if run == "\\n" else pieces):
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
    def locate(row: int) -> Spans:
        return [match.span() for match in re.finditer(f"(?:{re.escape(mark)})+", text_column.texts[row])]

    title = f"The mark {mark}{evidence.place(text_column)}"
    return Cue("punctuation", title, [mark], rows, p_value, own_words=[], text_column=text_column, locate=locate)
