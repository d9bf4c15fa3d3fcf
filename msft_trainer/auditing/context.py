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
_FEWEST_VARYING_ROWS = 5
_SMOOTHING_ROWS = 10


class ContextReader:
    """Measures how each cue correlates with the other words of its rows."""

    def __init__(self, evidence: Evidence) -> None:
        self._rows = np.flatnonzero(evidence.counted)
        self._labels = evidence.labels[self._rows]
        self._words = evidence.words[self._rows]
        self._holders = self._words.sum(axis=0)
        self._folds = [np.flatnonzero(evidence.folds[self._rows] == fold) for fold in range(FOLDS)]
        self._words_by_fold = [self._words[fold] for fold in self._folds]

    def read(self, cue: Candidate) -> None:
        """Sets the two correlations of a cue that has words of its own."""
        if cue.own_words is None or cue.is_word_list:
            return
        cue.context_label_correlation = Correlation()
        groups = cue.groups[self._rows]
        group_scores, label_scores, correlation_with_label = leading_axis(crosstab(groups, self._labels))
        cue_scores = centred_within(group_scores[groups], self._labels)
        # Where the cue all but equals the label, no rows of one label are left to compare.
        if (cue_scores**2).sum() < _FEWEST_VARYING_ROWS or not correlation_with_label:
            return

        words = self._words_by_fold
        if cue.rest is not None:
            words = [cue.rest[self._rows[fold]] for fold in self._folds]
        is_visible = self._visible_words(cue, cue_scores)
        # Centred within the cue's groups, so that no word earns a weight for going with the cue.
        label_targets = centred_within(label_scores[self._labels], groups)
        predicted_label = self._predicted(words, label_targets, is_visible)
        predicted_cue = self._predicted(words, cue_scores, is_visible)
        cue.context_label_correlation = _correlation(cue_scores, predicted_label, unit=correlation_with_label)
        cue.context_subject_correlation = _correlation(cue_scores, predicted_cue, unit=1)

    def _visible_words(self, cue: Candidate, cue_scores: np.ndarray) -> np.ndarray:
        """Returns 1 for each word, but 0 for the cue's own and for those that come with it or in its place."""
        word_spreads = np.sqrt(self._holders * (1 - self._holders / len(self._rows)))
        spreads = np.maximum(np.linalg.norm(cue_scores) * word_spreads, 1e-9)
        correlations = np.abs(self._words.T @ cue_scores.astype(np.float32)) / spreads
        is_visible = correlations < max(_PART_OF_CUE_CORRELATION, 4 / np.sqrt(len(self._rows)))
        is_visible[np.array([*(cue.own_words or ()), *cue.related_tokens()], dtype=np.intp)] = False
        return is_visible.astype(np.float32)

    def _predicted(self, words: list[sparse.csr_array], targets: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
        """Returns what each row's visible words say of its target, going by the other folds, centred in its label."""
        sums = [own.T @ targets[fold].astype(np.float32) for own, fold in zip(words, self._folds, strict=True)]
        total = np.sum(sums, axis=0)
        predicted = np.zeros(len(self._rows))
        for own_words, fold, own_sums in zip(words, self._folds, sums, strict=True):
            weights = is_visible * (total - own_sums) / (self._holders + _SMOOTHING_ROWS)
            predicted[fold] = own_words @ weights
        return centred_within(predicted, self._labels)


def _correlation(first: np.ndarray, second: np.ndarray, unit: float) -> Correlation:
    """Returns the correlation of two centred arrays in this unit, with its standard error."""
    scale = np.linalg.norm(first) * np.linalg.norm(second) * unit
    if not scale:
        return Correlation()
    return Correlation(float(first @ second / scale), float(np.linalg.norm(first * second) / scale))
