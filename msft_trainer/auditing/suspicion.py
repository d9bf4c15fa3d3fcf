"""Signs that put the likelier shortcuts first. They need no encoder, and do not decide a verdict.

A real signal is part of what a text says, so among rows of one label it often varies with the rest of the text: a
joyful comment that says "glad" needs fewer other happy words. A cue that came from elsewhere knows the label and
nothing more.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from msft_trainer.auditing.cue import POOLED_KINDS, Cue
from msft_trainer.auditing.evidence import FOLDS, Evidence
from msft_trainer.stats.contingency import centred_within, crosstab, leading_axis

_USUAL_TIE, _TIE_SPREAD = 0.25, 0.2
"""What is assumed of a cue until its rows say otherwise."""
_HALVING_TIE = 0.15
_LOWEST_TIE_WEIGHT = 0.1
_PART_OF_CUE_CORRELATION = 0.15
_WOVEN = 0.5


@dataclass
class Signs:
    has_meaning: bool
    """False for a cue such as length, whose full strength counts."""
    tie: float | None = None
    """The cue's correlation with the rest of the text within a label, over its correlation with the label."""
    tie_error: float = math.inf
    removability: float | None = None
    is_main_topic: bool = False
    """No other topic's sentences predict the label as well, so this may be what the label is about."""

    @property
    def is_tied(self) -> bool:
        return self.tie is not None and abs(self.tie) > max(3 * self.tie_error, 0.1)

    @property
    def is_detached(self) -> bool:
        return self.tie is not None and not self.is_tied and abs(self.tie) + self.tie_error < 0.2

    @property
    def is_woven(self) -> bool:
        return self.removability is not None and self.removability < _WOVEN

    @property
    def suspicion(self) -> float:
        """What the cue's strength is multiplied by in the ranking."""
        if not self.has_meaning:
            return 1.0
        trust = _TIE_SPREAD**2 / (_TIE_SPREAD**2 + self.tie_error**2)
        likely_tie = _USUAL_TIE + trust * (abs(self.tie or 0) - _USUAL_TIE)
        weight = max(1 / (1 + (likely_tie / _HALVING_TIE) ** 2), _LOWEST_TIE_WEIGHT)
        if self.removability is not None:
            weight *= 0.4 + 1.6 * self.removability**3
        return weight / 3 if self.is_main_topic else weight


class SignReader:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.rows = np.flatnonzero(evidence.counted)
        self.labels, self.words = evidence.labels[self.rows], evidence.words[self.rows]
        self.holders = self.words.sum(axis=0)
        self.folds = [np.flatnonzero(evidence.folds[self.rows] == fold) for fold in range(FOLDS)]
        self.fold_words = [self.words[fold] for fold in self.folds]

    def read(self, cue: Cue) -> Signs:
        if cue.own_words is None or cue.kind in POOLED_KINDS:
            return Signs(has_meaning=False)
        return Signs(True, *self._tie(cue), cue.removability)

    def _tie(self, cue: Cue) -> tuple[float | None, float]:
        groups = cue.groups[self.rows]
        group_scores, label_scores, correlation = leading_axis(crosstab(groups, self.labels))
        cue_side = centred_within(group_scores[groups], self.labels)
        target = centred_within(label_scores[self.labels], groups)
        fold_words = self.fold_words if cue.rest is None else [cue.rest[self.rows[fold]] for fold in self.folds]
        rest = centred_within(self._leaning(fold_words, target, self._visible(cue, cue_side)), self.labels)
        # Where the cue all but equals the label, no rows of one label are left to compare.
        if (cue_side**2).sum() < 5 or not rest.any() or not correlation:
            return None, math.inf
        scale = np.linalg.norm(cue_side) * np.linalg.norm(rest) * correlation
        return float(cue_side @ rest / scale), float(np.linalg.norm(cue_side * rest) / scale)

    def _visible(self, cue: Cue, cue_side: np.ndarray) -> np.ndarray:
        """Hides the cue's own words and those that come with it or in its place, as one style's do for another's."""
        spread = np.linalg.norm(cue_side) * np.sqrt(self.holders * (1 - self.holders / len(self.rows)))
        correlations = np.abs(self.words.T @ cue_side.astype(np.float32)) / np.maximum(spread, 1e-9)
        visible = correlations < max(_PART_OF_CUE_CORRELATION, 4 / np.sqrt(len(self.rows)))
        if cue.kind == "style":  # A style has many words that are too rare to correlate, yet absent from other rows.
            for side in (cue.rows[self.rows], ~cue.rows[self.rows]):
                chance = self.holders * side.mean()
                visible &= (chance < 5) | (self.words.T @ side.astype(np.float32) > chance / 10)
        visible[np.asarray(cue.own_words, dtype=np.intp)] = False
        return visible.astype(np.float32)

    def _leaning(self, fold_words: list[sparse.csr_array], target: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """How far each row's visible words lean to the cue's labels, judged by the other folds.

        `target` is centred within the cue's groups, so that no word earns a weight for going with the cue.
        """
        sums = [words.T @ target[fold].astype(np.float32) for words, fold in zip(fold_words, self.folds, strict=True)]
        total = np.sum(sums, axis=0)
        leaning = np.zeros(len(self.rows))
        for words, fold, own in zip(fold_words, self.folds, sums, strict=True):
            leaning[fold] = words @ (visible * (total - own) / (self.holders + 10))
        return leaning
