"""Single marks and emoji, and runs of them such as "!!" and ":)"."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from msft_trainer.shortcuts.base import register_shortcut
from msft_trainer.shortcuts.candidate import UNCLEAR, Candidate, FormCandidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import Vocabulary, holders, incidence
from msft_trainer.shortcuts.wording import Wording
from msft_trainer.text.phrases import MARKUP

_MARKS_RANKED = 10  # As many as a report shows.
_MIN_ROWS = 5  # A rarer mark is too little evidence.
_MAX_CHARACTERS = 3  # Enough for "..." and ":-)".
_SENTENCE_MARKS = re.compile(r"""[.,!?;:'"()\[\]\\\-\u2018-\u201d\u2026]""")


@register_shortcut
@dataclass(kw_only=True)
class Mark(Wording):
    """A punctuation mark, a symbol, an emoji or a piece of markup."""

    kind = "mark"

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if evidence.vocabulary.is_word.all():
            return
        marks, marks_in_token = _marks(evidence.vocabulary)
        for column in evidence.text_columns:
            tokens_in_row = column.words_at(~column.is_word)
            marks_in_row = (tokens_in_row @ marks_in_token).sign().tocsc()
            common = np.flatnonzero(np.diff(marks_in_row.indptr) >= _MIN_ROWS)
            p_values, information = evidence.test_features(marks_in_row[:, common])
            for index in np.argsort(-information, kind="stable")[:_MARKS_RANKED]:
                mark = marks[common[index]]
                is_erasable = _leaves_no_trace(mark)
                shortcut = cls(
                    title=_title(mark) + column.place,
                    side=column.side,
                    phrases=[mark],
                    method="erase" if is_erasable else "prior",
                )
                yield _MarkCandidate(
                    shortcut=shortcut,
                    evidence=evidence,
                    groups=holders(marks_in_row, [common[index]]),
                    p_value=evidence.adjusted(p_values[index], len(common)),
                    kind="punctuation",
                    own_words=[],
                    removability=1.0 if is_erasable else None,
                )

    @property
    def declared(self) -> list[str]:
        if self.method == "erase":
            return self.phrases
        return []


def _marks(vocabulary: Vocabulary) -> tuple[list[str], sparse.csr_array]:
    """Returns the marks in the tokens that are not words, and a matrix of which token holds which of them."""
    mark_ids: dict[str, int] = {}
    tokens = []
    marks = []
    for token in np.flatnonzero(~vocabulary.is_word):
        for mark in _pieces(vocabulary.tokens[token]):
            tokens.append(token)
            marks.append(mark_ids.setdefault(mark, len(mark_ids)))
    matrix = incidence(np.array(tokens), np.array(marks), len(vocabulary), len(mark_ids))
    return list(mark_ids), matrix


def _pieces(run: str) -> list[str]:
    """Returns the short pieces of a run of marks, the shortest first. Markup stays whole."""
    if MARKUP.fullmatch(run):
        return [run]
    pieces = []
    for size in range(1, _MAX_CHARACTERS + 1):
        pieces += [run[start : start + size] for start in range(len(run))]
    return list(dict.fromkeys(pieces))


def _leaves_no_trace(mark: str) -> bool:
    """Whether it can be erased, as an emoji, a # or a tag can. Erasing a full stop leaves a text that lacks one."""
    return mark.startswith(("<", "&")) or not _SENTENCE_MARKS.search(mark)


def _title(mark: str) -> str:
    # A lone comma or quote is easy to overlook, so it is named too.
    if len(mark) == 1:
        name = unicodedata.name(mark, "").lower()
        if name:
            return f"The character {mark} ({name})"
    return f'The characters "{mark}"'


class _MarkCandidate(FormCandidate):
    """A mark, which is called a shortcut only if it can be erased and does not follow what the text says."""

    def absorbs(self, other: Candidate) -> bool:
        if isinstance(other, _MarkCandidate) and self.words[0] in other.words[0]:
            return True
        return super().absorbs(other)

    def judge(self) -> Judgement:
        if self.follows_context or not self.removability:
            return UNCLEAR, ["Punctuation and symbols can carry meaning, which the audit cannot judge."]
        return super().judge()
