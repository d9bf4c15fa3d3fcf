"""How a cue stands to the rest of its text. This needs no encoder.

A real signal is part of what a text says, so among rows of one label it often varies with the rest of the text: a
joyful comment that says "glad" needs fewer other happy words. A cue that came from elsewhere knows the label and
nothing more.
"""

import numpy as np
from scipy import sparse

from msft_trainer.evaluation.contingency import centred_within, crosstab, leading_axis
from msft_trainer.shortcuts.candidate import Candidate, Correlation
from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence

_PART_OF_CUE_CORRELATION = 0.15


class ContextReader:
    def __init__(self, evidence: Evidence) -> None:
        self._rows = np.flatnonzero(evidence.counted)
        self._labels, self._words = evidence.labels[self._rows], evidence.words[self._rows]
        self._holders = self._words.sum(axis=0)
        self._folds = [np.flatnonzero(evidence.folds[self._rows] == fold) for fold in range(FOLDS)]
        self._fold_words = [self._words[fold] for fold in self._folds]

    def read(self, cue: Candidate) -> None:
        if cue.own_words is None or cue.is_word_list:
            return
        groups, cue.context_label_correlation = cue.groups[self._rows], Correlation()
        group_scores, label_scores, correlation = leading_axis(crosstab(groups, self._labels))
        cue_side = centred_within(group_scores[groups], self._labels)
        # Where the cue all but equals the label, no rows of one label are left to compare.
        if (cue_side**2).sum() < 5 or not correlation:
            return
        words = self._fold_words if cue.rest is None else [cue.rest[self._rows[fold]] for fold in self._folds]
        visible = self._visible(cue, cue_side)
        # Centred within the cue's groups, so that no word earns a weight for going with the cue.
        label_side = centred_within(label_scores[self._labels], groups)
        cue.context_label_correlation = _correlation(cue_side, self._predicted(words, label_side, visible), correlation)
        cue.context_subject_correlation = _correlation(cue_side, self._predicted(words, cue_side, visible), 1)

    def _visible(self, cue: Candidate, cue_side: np.ndarray) -> np.ndarray:
        """Hides the cue's own words and those that come with it or in its place, as one style's do for another's."""
        spread = np.linalg.norm(cue_side) * np.sqrt(self._holders * (1 - self._holders / len(self._rows)))
        correlations = np.abs(self._words.T @ cue_side.astype(np.float32)) / np.maximum(spread, 1e-9)
        visible = correlations < max(_PART_OF_CUE_CORRELATION, 4 / np.sqrt(len(self._rows)))
        visible[np.array([*(cue.own_words or ()), *cue.related_tokens()], dtype=np.intp)] = False
        return visible.astype(np.float32)

    def _predicted(self, fold_words: list[sparse.csr_array], target: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """What each row's visible words say of `target`, judged by the other folds, and centred within its label."""
        sums = [words.T @ target[fold].astype(np.float32) for words, fold in zip(fold_words, self._folds, strict=True)]
        total, predicted = np.sum(sums, axis=0), np.zeros(len(self._rows))
        for words, fold, own in zip(fold_words, self._folds, sums, strict=True):
            predicted[fold] = words @ (visible * (total - own) / (self._holders + 10))
        return centred_within(predicted, self._labels)


def _correlation(cue_side: np.ndarray, rest: np.ndarray, unit: float) -> Correlation:
    if not (scale := np.linalg.norm(cue_side) * np.linalg.norm(rest) * unit):
        return Correlation()
    return Correlation(float(cue_side @ rest / scale), float(np.linalg.norm(cue_side * rest) / scale))
