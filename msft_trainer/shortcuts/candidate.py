"""A shortcut while an audit weighs it: its rows, the signs for and against it, and how it relates to the others."""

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

SHORTCUT = "shortcut"
UNCLEAR = "unclear"
SIGNAL = "signal"
Judgement = tuple[str, list[str]]
"""A verdict, and its reasons in sentences."""

TELLING_STRENGTH = 0.05
"""The least strength of a shortcut. Clean data has many weaker cues that go with the label by accident."""
NEARLY_AS_STRONG = 0.75
"""A cue with this share of another's strength may take its place, if it is the more exact name."""
MEANINGLESS_Z = 1.0
"""Words whose meaning is below this point to their labels no more than ordinary words do."""
MEANINGFUL_Z = 1.5
"""Words whose meaning reaches this clearly point to their labels. In between, the audit does not decide."""

_CLEAR_CORRELATION = 0.1  # With many rows, even a correlation too small to matter is significant.
_CLEAR_STANDARD_ERRORS = 3  # Many cues are tested, so the usual two would often be luck.
_SMALL_CORRELATION = 0.2  # Below the usual one, even with a standard error added.
_USUAL_CORRELATION = 0.25  # What is assumed of a cue until its rows say otherwise.
_USUAL_CORRELATION_SPREAD = 0.2  # How far cues are assumed to differ from that.
_CORRELATION_THAT_HALVES_THE_SCORE = 0.15
_MIN_WEIGHT = 0.1  # A very strong cue stays in the ranking, however much it looks like a real signal.

_UNREMOVABLE_FACTOR = 0.4  # The score of a cue that cannot be lifted out is cut to this.
_REMOVABLE_BONUS = 1.6  # With this added, the score of one that lifts out cleanly is doubled.
_EASY_REMOVABILITY = 0.5  # Halfway between neighbours that meet by chance and neighbours that belong together.

_SAME_ROWS_INFORMATION = 0.6  # Two cues that share this much of their entropy mark the same rows.
_LEFT_UNEXPLAINED = 0.4  # A cue that keeps no more of its information, given another, adds little.
_CO_OCCURRENCE_P_VALUE = 1e-4  # Strict, since every pair of candidates is tested.


@dataclass
class Correlation:
    """A correlation between a cue and its context, the rest of the text, among rows of one label.

    A real signal has one, since it is part of what the text says. A cue that came from elsewhere has none.
    """

    size: float = 0.0
    error: float = math.inf
    """The standard error. Infinite if the correlation could not be measured."""

    @property
    def is_clear(self) -> bool:
        """Whether it is both significant and large enough to matter."""
        return abs(self.size) > max(_CLEAR_STANDARD_ERRORS * self.error, _CLEAR_CORRELATION)

    @property
    def is_ruled_out(self) -> bool:
        """Whether the rows show that it is small."""
        return not self.is_clear and abs(self.size) + self.error < _SMALL_CORRELATION

    @property
    def weight(self) -> float:
        """A factor on the cue's score: 1 without a correlation, and less the larger it is likely to be."""
        trust = _USUAL_CORRELATION_SPREAD**2 / (_USUAL_CORRELATION_SPREAD**2 + self.error**2)
        likely_size = _USUAL_CORRELATION + trust * (abs(self.size) - _USUAL_CORRELATION)
        weight = 1 / (1 + (likely_size / _CORRELATION_THAT_HALVES_THE_SCORE) ** 2)
        return max(weight, _MIN_WEIGHT)


@dataclass(eq=False)
class Candidate:
    """A proposed shortcut, with the group of each audited row and what the audit has learnt about it.

    This class suits a cue with no meaning of its own. A kind of shortcut that knows more overrides the methods.
    """

    is_wording: ClassVar[bool] = False
    """Whether it is nothing but its words, so that erasing those removes it."""
    is_form: ClassVar[bool] = False
    """Whether it is how a text looks, whatever it says."""
    is_word_list: ClassVar[bool] = False
    """Whether it is a fixed list of words, each too rare to stand out."""
    needs_meaning: ClassVar[bool] = False
    """Whether its verdict asks an encoder what its words mean."""
    least_strength: ClassVar[float] = TELLING_STRENGTH
    """The strength that it needs to be called a shortcut."""

    shortcut: Shortcut
    evidence: Evidence
    groups: np.ndarray
    """The number of each row's group."""
    p_value: float
    """Already adjusted for every test of the audit."""
    kind: str = ""
    """The kind of its finding. By default that of the shortcut."""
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
    """With how far the other words lean to its labels, as a share of its own correlation with those labels."""
    context_subject_correlation: Correlation = field(default_factory=Correlation)
    """With what the other words are about."""
    meaning: float | None = None
    """How strongly its words are expected to point to its labels, as a z-score."""
    group_names: list[str] = field(default_factory=list)
    merged: list["Candidate"] = field(default_factory=list)
    """The candidates that turned out to be the same cue."""
    inherited_score: float = 0.0
    """The score of a vaguer cue whose place it took."""

    def __post_init__(self) -> None:
        self.groups = self.groups.astype(np.intp)
        self.kind = self.kind or self.shortcut.kind

    @property
    def words(self) -> list[str]:
        return self.shortcut.words

    @cached_property
    def rows(self) -> np.ndarray:
        """Whether each row has the cue."""
        return self.groups == self.marked

    @cached_property
    def strength(self) -> float:
        """The share of the label's entropy that its groups remove."""
        if self.held_out_groups is not None:
            return self.evidence.strength(self.held_out_groups)
        return self.evidence.strength(self.groups)

    @property
    def suspicion(self) -> float:
        """The factor on its strength in the ranking. It is higher the more the cue looks added to its texts."""
        if self.context_label_correlation is None:
            return 1.0
        weight = self.context_label_correlation.weight
        if self.removability is None:
            return weight
        # Cubed, so that only a cue that lifts out all but perfectly gets the bonus.
        return weight * (_UNREMOVABLE_FACTOR + _REMOVABLE_BONUS * self.removability**3)

    @property
    def score(self) -> float:
        """What the audit ranks it by."""
        return max(self.strength * self.suspicion, self.inherited_score)

    @property
    def follows_context(self) -> bool:
        """Whether it varies with what the rest of the text says of the label, as a real signal does."""
        return self.context_label_correlation is not None and self.context_label_correlation.is_clear

    @property
    def is_hard_to_remove(self) -> bool:
        """Whether the words on either side of it do not fit together without it."""
        return self.removability is not None and self.removability < _EASY_REMOVABILITY

    @property
    def lacks_meaning(self) -> bool:
        """Whether an encoder has found no link between its words and its labels."""
        if self.meaning is None:
            return False
        # A script without spaces is read letter by letter, and an encoder cannot judge one letter alone.
        return self.meaning < MEANINGLESS_Z and any(len(word) > 1 for word in self.words)

    def finished(self) -> Shortcut:
        """Returns the shortcut with whatever is too costly to fit for a candidate that may not become a finding."""
        return self.shortcut

    def recount(self) -> None:
        """Finishes the shortcut, and takes the rows and groups from it, as a check and a trainer will."""
        sample = self.evidence.table.sample(FITTED_TEXTS, self.evidence.seed)
        self.shortcut = self.finished().fitted(sample)
        groups, self.rows = self.groups_and_holders()
        self.groups, names = pd.factorize(np.array(groups, dtype=object), sort=True)
        self.group_names = list(names)
        if self.held_out_groups is None:
            self.strength = self.evidence.strength(self.groups)

    def groups_and_holders(self) -> tuple[list[str], np.ndarray]:
        """Returns each row's group, and whether it has the cue. A slow kind overrides this to read the texts once."""
        table = self.evidence.table
        return self.shortcut.groups(table), self.shortcut.holders(table)

    def related_tokens(self) -> np.ndarray | list[int]:
        """Returns the tokens beyond `own_words` that are part of the cue, and so are no part of its context."""
        return []

    def without_its_parts(self, others: Sequence["Candidate"]) -> list["Candidate"]:
        """Given all candidates from the highest score down, returns those that are not just a part of this one."""
        return list(others)

    def absorbs(self, other: "Candidate") -> bool:
        """Whether a candidate with a lower score is the same cue again."""
        if not self.explains(other):
            return False
        if other.is_wording or not self.is_hard_to_remove:
            return True
        # A real signal that all but equals the label marks the same rows as any strong style, and must not hide it.
        return self.co_occurs_with(other)

    def claim_to_replace(self, other: "Candidate") -> float:
        """Returns more than 0 if this is the cause of a vaguer candidate with a higher score.

        The candidate with the highest claim takes the vaguer one's place. True counts as 1.
        """
        return 0

    def explains(self, other: "Candidate") -> bool:
        """Whether the two mark the same rows, or `other` comes with this one and then adds little about the label."""
        own_groups, other_groups, labels = self._counted(other)
        table = crosstab(own_groups, other_groups)
        own_entropy = entropy(table.sum(axis=1))
        other_entropy = entropy(table.sum(axis=0))
        if information(table) >= _SAME_ROWS_INFORMATION * max(other_entropy, own_entropy):
            return True
        information_left, _ = conditional_information(other_groups, labels, given=own_groups)
        adds_little = information_left <= _LEFT_UNEXPLAINED * self.evidence.information(other.groups)
        # A strong cue leaves little for any other to add, so the two must also go together within a label.
        return adds_little and self.co_occurs_with(other)

    def co_occurs_with(self, other: "Candidate", least_shared: float = -math.inf) -> bool:
        """Whether, among rows of one label, they share more information than chance gives, and at least this much."""
        own_groups, other_groups, labels = self._counted(other)
        shared, p_value = conditional_information(own_groups, other_groups, given=labels)
        return p_value < _CO_OCCURRENCE_P_VALUE and shared >= least_shared

    def _counted(self, other: "Candidate") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns its own groups, the other's groups and the labels, in the rows that count as evidence."""
        counted = self.evidence.counted
        return self.groups[counted], other.groups[counted], self.evidence.labels[counted]

    def judge(self) -> Judgement:
        """Returns its verdict, with the reasons."""
        return self.shortcut_if_strong(["It predicts the label, though it is no part of what the text means."])

    def shortcut_if_strong(self, reasons: list[str]) -> Judgement:
        """Returns the verdict `shortcut` for these reasons, or `unclear` if the cue is too weak for that."""
        if self.strength < self.least_strength:
            return UNCLEAR, [*reasons, "But it is weak, and even sound data has many cues as weak as this."]
        return SHORTCUT, reasons

    def shortcut_if_meaningless(self, reasons: list[str]) -> Judgement:
        """Returns the verdict `shortcut` for a strong cue whose words lack meaning, and otherwise `unclear`."""
        if self.lacks_meaning:
            return self.shortcut_if_strong(reasons)
        return UNCLEAR, reasons

    def meaning_reasons(self) -> list[str]:
        """Returns what the encoder found, as reasons for a verdict."""
        if self.meaning is None:
            return ["The meaning of these words was not judged."]
        if self.meaning < MEANINGLESS_Z:
            link = "no link"
        elif self.meaning >= MEANINGFUL_Z:
            link = "a clear link"
        else:
            link = "a weak link"
        return [f"A language model finds {link} between what these words mean and the labels they go with."]


class FormCandidate(Candidate):
    """A cue in how a text looks, such as its length or its letter case."""

    is_form = True


class OneTextCandidate(Candidate):
    """A cue in one text of a pair. Whatever it means, it should tell nothing of the label, so a weak one counts."""

    least_strength = 0.03

    def judge(self) -> Judgement:
        reason = "The label of a pair should depend on both texts, but this cue is in only one."
        return self.shortcut_if_strong([reason])
