"""A shortcut while an audit weighs it: its rows, its signs, and how it stands to the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.evaluation.contingency import conditional_information, crosstab, entropy, information
from msft_trainer.shortcuts.base import Shortcut
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS

SHORTCUT, UNCLEAR, SIGNAL = "shortcut", "unclear", "signal"
Judgement = tuple[str, list[str]]
"""A verdict, and its reasons in sentences."""
TELLING_STRENGTH = 0.05
"""Clean data has many weaker cues that mean nothing and go with the label by accident."""
NEARLY_AS_STRONG = 0.75
MEANINGLESS_Z, MEANINGFUL_Z = 1.0, 1.5

_SAME_ROWS_INFORMATION, _LEFT_UNEXPLAINED = 0.6, 0.4
_USUAL_TIE, _TIE_SPREAD = 0.25, 0.2
"""What is assumed of a cue until its rows say otherwise."""
_TIE_THAT_HALVES_THE_SCORE = 0.15


@dataclass
class Correlation:
    """A correlation between a cue and the rest of the text, among rows of one label. A real signal has one."""

    size: float = 0.0
    error: float = math.inf

    @property
    def is_clear(self) -> bool:
        return abs(self.size) > max(3 * self.error, 0.1)

    @property
    def is_ruled_out(self) -> bool:
        return not self.is_clear and abs(self.size) + self.error < 0.2

    @property
    def weight(self) -> float:
        trust = _TIE_SPREAD**2 / (_TIE_SPREAD**2 + self.error**2)
        likely = _USUAL_TIE + trust * (abs(self.size) - _USUAL_TIE)
        return max(1 / (1 + (likely / _TIE_THAT_HALVES_THE_SCORE) ** 2), 0.1)


@dataclass(eq=False)
class Candidate:
    """As it stands, it suits a cue with no meaning of its own. A kind that knows more overrides the methods."""

    is_wording: ClassVar[bool] = False
    """Whether it is nothing but its words, so that erasing those removes it."""
    is_form: ClassVar[bool] = False
    """Whether it is how a text looks, whatever it says."""
    is_word_list: ClassVar[bool] = False
    """Whether it is a fixed list of words, each too rare to stand out."""
    needs_meaning: ClassVar[bool] = False
    """Whether its verdict asks an encoder what its words mean."""
    least_strength: ClassVar[float] = TELLING_STRENGTH

    shortcut: Shortcut
    evidence: Evidence
    groups: np.ndarray
    p_value: float
    """Already adjusted for every test of the audit."""
    kind: str = ""
    """Of its finding, where that is not the shortcut's."""
    marked: int = 1
    """The group that counts as having the cue."""
    own_words: Sequence[int] | None = None
    """The tokens to hide when asking what the rest of the text says. None for a cue that has no meaning to share."""
    rest: sparse.csr_array | None = None
    """The words of the rest of each row, for a cue that is whole sentences or one side of a pair."""
    removability: float | None = None
    """How cleanly its words lift out of their sentences, from 0 to 1."""
    held_out_groups: np.ndarray | None = None
    """Each row's group as the other rows' labels decide it, where its own label has a say in `groups`."""

    context_label_correlation: Correlation | None = None
    """To how far the other words lean to its labels, as a share of its own correlation with them."""
    context_subject_correlation: Correlation = field(default_factory=Correlation)
    """To what the other words are about."""
    meaning: float | None = None
    """How strongly its words are expected to point to its labels."""
    group_names: list[str] = field(default_factory=list)
    merged: list["Candidate"] = field(default_factory=list)
    inherited_score: float = 0.0
    """That of a vaguer cue whose place it took."""

    def __post_init__(self) -> None:
        self.groups, self.kind = self.groups.astype(np.intp), self.kind or self.shortcut.kind

    @property
    def words(self) -> list[str]:
        return self.shortcut.words

    @cached_property
    def rows(self) -> np.ndarray:
        return self.groups == self.marked

    @cached_property
    def strength(self) -> float:
        return self.evidence.strength(self.groups if self.held_out_groups is None else self.held_out_groups)

    @property
    def suspicion(self) -> float:
        """What its strength is multiplied by in the ranking."""
        if self.context_label_correlation is None:
            return 1.0
        return self.context_label_correlation.weight * (
            1 if self.removability is None else 0.4 + 1.6 * self.removability**3
        )

    @property
    def score(self) -> float:
        return max(self.strength * self.suspicion, self.inherited_score)

    @property
    def follows_context(self) -> bool:
        return self.context_label_correlation is not None and self.context_label_correlation.is_clear

    @property
    def is_hard_to_remove(self) -> bool:
        """Whether its neighbours do not fit together without it."""
        return self.removability is not None and self.removability < 0.5

    def finished(self) -> Shortcut:
        """With whatever is too costly to fit for a candidate that may not become a finding."""
        return self.shortcut

    def recount(self) -> None:
        """Takes its rows and groups from the finished shortcut, as a check and a trainer will."""
        table = self.evidence.table
        self.shortcut = self.finished().fitted(table.sample(FITTED_TEXTS, self.evidence.seed))
        groups, self.rows = self.groups_and_holders()
        self.groups, names = pd.factorize(np.array(groups, dtype=object), sort=True)
        self.group_names = list(names)
        if self.held_out_groups is None:
            self.strength = self.evidence.strength(self.groups)

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        """A kind that is slow to find in a text gets both from one reading."""
        return self.shortcut.groups(self.evidence.table), self.shortcut.holders(self.evidence.table)

    def related_tokens(self) -> np.ndarray | list[int]:
        """Further tokens to hide, which are part of it though they do not name it."""
        return []

    def without_its_parts(self, others: Sequence["Candidate"]) -> list["Candidate"]:
        """All candidates, from the highest score down, less those that are only a part of this one."""
        return list(others)

    def absorbs(self, other: "Candidate") -> bool:
        """Whether a candidate with a lower score is the same cue again."""
        if not self.explains(other):
            return False
        # A real signal that all but equals the label marks the same rows as any strong style, and must not hide it.
        return other.is_wording or not self.is_hard_to_remove or self.co_occurs_with(other)

    def claim_to_replace(self, other: "Candidate") -> float:
        """Above 0 if it is the cause of a vaguer candidate with a higher score. The highest takes that one's place."""
        return 0

    def explains(self, other: "Candidate") -> bool:
        """Whether the two mark the same rows, or `other` comes with this one and then adds little about the label."""
        own, theirs, labels = self._counted(other)
        shared = crosstab(own, theirs)
        if information(shared) >= _SAME_ROWS_INFORMATION * max(entropy(shared.sum(axis=axis)) for axis in (0, 1)):
            return True
        left, _ = conditional_information(theirs, labels, given=own)
        # A strong cue leaves little for any other to add, so the two must also go together within a label.
        return left <= _LEFT_UNEXPLAINED * self.evidence.information(other.groups) and self.co_occurs_with(other)

    def co_occurs_with(self, other: "Candidate", least_shared: float = -math.inf) -> bool:
        """Whether, among rows of one label, they share more information than chance gives, and at least this much."""
        shared, p_value = conditional_information(*self._counted(other))
        return p_value < 1e-4 and shared >= least_shared

    def _counted(self, other: "Candidate") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counted = self.evidence.counted
        return self.groups[counted], other.groups[counted], self.evidence.labels[counted]

    def judge(self) -> Judgement:
        return self.shortcut_if_strong(["It predicts the label, though it is no part of what the text means."])

    def shortcut_if_strong(self, reasons: list[str]) -> Judgement:
        if self.strength < self.least_strength:
            return UNCLEAR, [*reasons, "But it is weak, and even sound data has many cues as weak as this."]
        return SHORTCUT, reasons

    def meaning_reasons(self) -> list[str]:
        if (z := self.meaning) is None:
            return ["The meaning of these words was not judged."]
        link = "no" if z < MEANINGLESS_Z else "a clear" if z >= MEANINGFUL_Z else "a weak"
        return [f"A language model finds {link} link between what these words mean and the labels they go with."]

    @property
    def lacks_meaning(self) -> bool:
        """A script without spaces is read letter by letter, and an encoder cannot judge one letter alone."""
        return self.meaning is not None and self.meaning < MEANINGLESS_Z and max(map(len, self.words)) > 1


class FormCandidate(Candidate):
    is_form = True
