"""Scores each way to mend a model on labelled rows that it has not seen, and chooses among them."""

from dataclasses import dataclass, replace

import numpy as np

from msft_trainer.evaluation.metrics import auc
from msft_trainer.evaluation.scoring import LabelledRows, gain
from msft_trainer.evaluation.thresholds import Scores
from msft_trainer.fixing.aim import Aim

OLD, RETHRESHOLDED, MENDED = "plain", "rethresholded", "treated"
_RANKS_AS_WELL = 0.005
"""A loss of AUC that is put down to noise."""
_ANSWERS_WEIGHT = 0.5
"""The answers of a hundred rows are noisier than their scores, so their gain counts for less."""
_LIKELY = 0.6
"""A two-sided level, whose interval lies above zero if a gain has a chance of 80%."""


@dataclass
class Outputs:
    """One model's probabilities or values for the labelled rows, and for a sample of the traffic."""

    labelled: np.ndarray
    traffic: np.ndarray


@dataclass
class Judged:
    """A candidate's outputs for the labelled rows, each from a version that has not seen that row."""

    outputs: np.ndarray
    """At a threshold that the other folds have set. These give the answers."""
    scores: np.ndarray
    """On one scale for all folds, and without their thresholds. These rank the rows."""

    def take(self, rows: np.ndarray) -> "Judged":
        return Judged(self.outputs[rows], self.scores[rows])


@dataclass
class CrossFitted:
    """The rows that judge a candidate, the fold of each, and how the sample of the traffic is weighted."""

    aim: Aim
    labels: np.ndarray
    weights: np.ndarray
    """0 for a row that only teaches."""
    folds: np.ndarray
    traffic_weights: np.ndarray

    def judged(self, by_fold: list[Outputs]) -> Judged:
        """Returns each row's outputs from the model of its fold."""
        outputs = np.zeros_like(by_fold[0].labelled, dtype=float)
        for fold, model in enumerate(by_fold):
            own = self.folds == fold
            outputs[own] = model.labelled[own]
            if self.aim.has_threshold:
                offsets = self.offsets(by_fold, model.traffic, among=~own)
                outputs[own] = self.aim.probabilities(self.aim.logits(model.labelled[own]) + offsets)
        if not self.aim.has_threshold:
            return Judged(outputs, outputs)
        return Judged(outputs, self.aim.probabilities(self._logits(by_fold, self.aim.logits(by_fold[0].traffic))))

    def no_better_than(self, judged: Judged, own: np.ndarray) -> Judged:
        """Returns the folds' outputs, or the finished model's `own` where it does worse on rows that it has seen.

        A short run can go wrong, and the folds must not then vouch for it.
        """
        metric = self.aim.metric(self.labels[self.weights > 0])

        def merit(outputs: np.ndarray) -> float:
            return metric.sign * metric.of(self.labels, self.aim.answers(outputs), self.weights)

        return replace(judged, outputs=min(judged.outputs, own, key=merit))

    def offsets(self, by_fold: list[Outputs], traffic: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Returns the offsets for a model with these outputs on the traffic, going by the rows `among`, or by all."""
        rows = self.weights > 0
        if among is not None:
            rows &= among
        if not self.aim.has_threshold or len(np.unique(self.labels[rows], axis=0)) < 2:
            return np.zeros(self.labels.shape[1])
        own = self.aim.logits(traffic)
        labelled = Scores(self._logits(by_fold, own)[rows], self.weights[rows])
        return self.aim.offsets(labelled, self.labels[rows], Scores(own, self.traffic_weights))

    def _logits(self, by_fold: list[Outputs], own: np.ndarray) -> np.ndarray:
        """Returns each row's logits from the model of its fold, on the scale of a model with these on the traffic."""
        logits = np.zeros(self.labels.shape)
        for fold, model in enumerate(by_fold):
            in_fold = self.folds == fold
            logits[in_fold] = _rescaled(self.aim.logits(model.labelled[in_fold]), self.aim.logits(model.traffic), own)
        return logits


def _rescaled(logits: np.ndarray, their_traffic: np.ndarray, own_traffic: np.ndarray) -> np.ndarray:
    """Returns one model's logits on the scale of another, by what the two make of the same traffic."""
    their_spread, own_spread = (np.sqrt(each.var(axis=0).mean()) for each in (their_traffic, own_traffic))
    scale = own_spread / their_spread if their_spread > 1e-9 else 1.0
    return (logits - their_traffic.mean(axis=0)) * scale + own_traffic.mean(axis=0)


def choose(aim: Aim, rows: LabelledRows, judged: dict[str, Judged]) -> str:
    """Returns the name of the candidate that these rows favour.

    The mended model must rank the rows at least as well as the old one, so that it never wins by its threshold.
    """
    metric = aim.metric(rows.labels)
    answers = {name: aim.answers(each.outputs) for name, each in judged.items()}
    merits = {name: metric.sign * metric.of(rows.labels, each, rows.weights) for name, each in answers.items()}
    if aim.target.is_continuous:
        return MENDED if merits[MENDED] > merits[OLD] else OLD

    rival = OLD
    if RETHRESHOLDED in judged:
        likely = gain(metric, replace(rows, chances=None), answers[OLD], answers[RETHRESHOLDED], level=_LIKELY)
        if aim.floors or likely.low > 0:
            rival = RETHRESHOLDED
    ranking = ranking_gain(aim, rows, judged[OLD].scores, judged[MENDED].scores)
    if aim.floors:  # The user has said where the threshold goes, so only the ranking is left to decide.
        return MENDED if ranking > 0 else rival
    if ranking >= -_RANKS_AS_WELL and ranking + _ANSWERS_WEIGHT * (merits[MENDED] - merits[rival]) > 0:
        return MENDED
    return rival


def ranking_gain(aim: Aim, rows: LabelledRows, old: np.ndarray, new: np.ndarray) -> float:
    """Returns the gain in AUC: of the labels that have a least figure, or else of all."""
    if aim.target.is_continuous:
        return 0.0
    columns = sorted({floor.metric.column for floor in aim.floors}) or list(range(rows.labels.shape[1]))
    before, after = (auc(rows.labels[:, columns], each[:, columns], rows.weights) or 0.5 for each in (old, new))
    return after - before


def ranks_worse(aim: Aim, rows: LabelledRows, old: np.ndarray, new: np.ndarray) -> bool:
    return ranking_gain(aim, rows, old, new) < -_RANKS_AS_WELL
