"""Trains the candidates on the labelled production rows, and sets the favoured one against the old model."""

import logging

import numpy as np

from msft_trainer.evaluation.splits import folds as split_into_folds
from msft_trainer.fixing import production_figures
from msft_trainer.fixing.candidates import MENDED, OLD, RETHRESHOLDED, CrossFitted, Judged, Outputs, choose, ranks_worse
from msft_trainer.fixing.classifiers import Mend
from msft_trainer.fixing.figures import Figures, difference
from msft_trainer.fixing.label_figures import TwoModels
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import level_of_look
from msft_trainer.fixing.results import EARLIER, PRODUCTION
from msft_trainer.fixing.subject import Attempt
from msft_trainer.fixing.suspects import BreakingCues
from msft_trainer.fixing.with_labels import LabelledProduction
from msft_trainer.labelling.task import digest_of

logger = logging.getLogger(__name__)

FOLDS = 3
_TRAFFIC_ROWS = 400
"""So many unlabelled rows place a threshold."""


def mend(labelled: LabelledProduction, start: Model, cues: BreakingCues, figures: Figures) -> Attempt:
    """Trains on the labels, and returns the candidate that they favour or, if that is the old model, the mended."""
    logger.info("Training on the %d labelled production rows.", len(labelled.evidence.rows))
    maker = _CandidateMaker(labelled)
    made = {OLD: maker.old(), MENDED: maker.mended(start, cues)}
    if rethresholded := maker.rethresholded():
        made[RETHRESHOLDED] = rethresholded
    candidates = {name: model for name, (model, _) in made.items()}
    attempt = _chosen(labelled, candidates, {name: judged for name, (_, judged) in made.items()}, figures)

    every_row = np.arange(len(labelled.evidence.rows))
    if attempt.model is candidates[MENDED]:
        attempt.suspects = cues.to_treat(every_row)
    attempt.watched = [each for each in cues.breaking(every_row) if each not in attempt.suspects]
    return attempt


class _CandidateMaker:
    """Each of its methods returns a finished model, and the outputs by which the labelled rows judge it."""

    def __init__(self, labelled: LabelledProduction) -> None:
        evidence, target = labelled.evidence, labelled.aim.target
        traffic = evidence.pool.sample(_TRAFFIC_ROWS, labelled.models.seed)
        labels = target.encode(evidence.table)
        folds = split_into_folds(evidence.families, FOLDS, labelled.models.seed, target.strata(labels))
        self._labelled = labelled
        self._models = labelled.models
        self._table = evidence.table
        self._traffic = evidence.task.table(traffic.rows)
        self._fitted = CrossFitted(labelled.aim, evidence.marks, evidence.weights, folds, traffic.weights)
        self._learnt = [digest_of(*row) for row in evidence.rows]

    def old(self) -> tuple[Model, Judged]:
        outputs = self._models.outputs(self._labelled.old, self._table)
        return self._labelled.old, Judged(outputs, outputs)

    def rethresholded(self) -> tuple[Model, Judged] | None:
        """None if the old model has no threshold to set, lacks a label, or is best as it is."""
        old, aim = self._labelled.old, self._labelled.aim
        if not aim.has_threshold or len(old.predictor.target.names) < len(aim.target.names):
            return None
        by_fold = [Outputs(self._models.outputs(old, self._table), self._models.outputs(old, self._traffic))] * FOLDS
        model = self._with_threshold(old, by_fold)
        return None if model is old else (model, self._fitted.judged(by_fold))

    def mended(self, start: Model, cues: BreakingCues) -> tuple[Model, Judged]:
        def short_run(seen: np.ndarray) -> Mend:
            shortcuts = [each.shortcut for each in cues.to_treat(seen)]
            return Mend(start, shortcuts, self._labelled.lessons.of(seen), len(self._learnt))

        by_fold = []
        for fold in range(FOLDS):
            logger.info("Fold %d of %d.", fold + 1, FOLDS)
            without_fold = short_run(np.flatnonzero(self._fitted.folds != fold))
            by_fold.append(Outputs(*self._models.outputs_after(without_fold, [self._table, self._traffic])))
        model = self._models.mended(short_run(np.arange(len(self._learnt))), self._learnt)
        model = self._with_threshold(model, by_fold)
        own = self._models.outputs(model, self._table)
        return model, self._fitted.no_better_than(self._fitted.judged(by_fold), own)

    def _with_threshold(self, model: Model, by_fold: list[Outputs]) -> Model:
        offsets = self._fitted.offsets(by_fold, self._models.outputs(model, self._traffic))
        return self._models.with_offsets(model, offsets, self._traffic, self._learnt)


def _chosen(
    labelled: LabelledProduction, candidates: dict[str, Model], outputs: dict[str, Judged], figures: Figures
) -> Attempt:
    """Chooses among the candidates, and notes the figures of the one that is set against the old model."""
    evidence, aim = labelled.evidence, labelled.aim
    proving = np.flatnonzero(evidence.weights)
    rows = labelled.rows(evidence.weights)
    on_proving = {name: each.take(proving) for name, each in outputs.items()}
    favoured = choose(aim, rows, on_proving)
    name = MENDED if favoured == OLD else favoured

    _note(labelled, PRODUCTION, evidence.weights, outputs[OLD], outputs[name], figures, labelled.next_level())
    if evidence.earlier_weights.any():
        _note(labelled, EARLIER, evidence.earlier_weights, outputs[OLD], outputs[name], figures, level_of_look(1))
    old, new = aim.answers(on_proving[OLD].outputs), aim.answers(on_proving[name].outputs)
    labelled.figures.candidates = production_figures.candidates(aim, rows, candidates, on_proving)
    TwoModels(aim, rows, on_proving[OLD], on_proving[name]).fill(labelled.figures, is_favoured=favoured != OLD)
    return Attempt(
        candidates[name],
        suspects=[],
        is_favoured=favoured != OLD,
        ranks_worse=ranks_worse(aim, rows, on_proving[OLD].scores, on_proving[name].scores),
        changed_rows=production_figures.changed_rows(aim, evidence.table.take(proving), old, new),
    )


def _note(
    labelled: LabelledProduction,
    name: str,
    weights: np.ndarray,
    old: Judged,
    new: Judged,
    figures: Figures,
    level: float,
) -> None:
    """Adds both models' figures on the labelled rows that have one of these weights."""
    aim, rows = labelled.aim, labelled.rows(weights)
    old, new = old.take(weights > 0), new.take(weights > 0)
    figures.note("plain", name, production_figures.weighted_figures(aim, rows, old))
    figures.note("treated", name, production_figures.weighted_figures(aim, rows, new))
    before, after = aim.answers(old.outputs), aim.answers(new.outputs)
    figures.differences[name] = difference(aim.metric(rows.labels), rows, before, after, level)
