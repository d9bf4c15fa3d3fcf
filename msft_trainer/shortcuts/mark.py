"""Single marks and emoji, and runs of them such as "!!" and ":)"."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from msft_trainer.shortcuts.base import register_shortcut
from msft_trainer.shortcuts.candidate import (
    UNCLEAR,
    Candidate,
    FormCandidate,
    Judgement,
)
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import holders, incidence
from msft_trainer.shortcuts.wording import Wording
from msft_trainer.text.phrases import MARKUP

_RANKED, _MIN_ROWS = 10, 5
_SENTENCE_MARKS = re.compile(r"""[.,!?;:'"()\[\]\\\-\u2018-\u201d\u2026]""")


@register_shortcut
@dataclass(kw_only=True)
class Mark(Wording):
    kind = "mark"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        runs_with = defaultdict(list)
        for token in np.flatnonzero(~evidence.vocabulary.is_word):
            run = evidence.vocabulary.tokens[token]
            pieces = [run[start : start + size] for size in (1, 2, 3) for start in range(len(run))]
            for mark in dict.fromkeys([run] if MARKUP.fullmatch(run) else pieces):
                runs_with[mark].append(token)
        if not (marks := list(runs_with)):
            return
        columns = np.repeat(np.arange(len(marks)), [len(runs) for runs in runs_with.values()])
        in_run = incidence(np.concatenate(list(runs_with.values())), columns, len(evidence.vocabulary.ids), len(marks))
        for column in evidence.text_columns:
            matrix = (column.words_at(~column.is_word) @ in_run).sign().tocsc()
            common = np.flatnonzero(np.diff(matrix.indptr) >= _MIN_ROWS)
            tested, information = evidence.test_features(matrix[:, common])
            for index in np.argsort(-information, kind="stable")[:_RANKED]:
                mark = marks[common[index]]
                # Erasing an emoji, a # or a tag leaves no trace. Erasing a full stop leaves a text that lacks one.
                lifts_out = mark[0] in "<&" or not _SENTENCE_MARKS.search(mark)
                title, method = _title(mark) + column.place, "erase" if lifts_out else "prior"
                yield _Marks(
                    cls(title=title, side=column.side, phrases=[mark], method=method),
                    evidence,
                    holders(matrix, [common[index]]),
                    evidence.adjusted(tested[index], len(common)),
                    "punctuation",
                    own_words=[],
                    removability=1.0 if lifts_out else None,
                )

    @property
    def declared(self) -> list[str]:
        return self.phrases if self.method == "erase" else []


def _title(mark: str) -> str:
    """A lone comma or quote is easy to overlook, so it is named too."""
    name = unicodedata.name(mark, "").lower() if len(mark) == 1 else ""
    return f"The character {mark} ({name})" if name else f'The characters "{mark}"'


class _Marks(FormCandidate):
    def absorbs(self, other: Candidate) -> bool:
        return (isinstance(other, _Marks) and self.words[0] in other.words[0]) or super().absorbs(other)

    def judge(self) -> Judgement:
        if self.follows_context or not self.removability:
            return UNCLEAR, ["Punctuation and symbols can carry meaning, which the audit cannot judge."]
        return super().judge()
