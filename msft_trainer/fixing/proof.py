"""Asks for labels on rows where two models disagree, and judges the delivered model by those."""

import logging
from pathlib import Path

import numpy as np

from msft_trainer.evaluation.scoring import gain_on_fresh_rows, score
from msft_trainer.fixing import production_figures
from msft_trainer.fixing.candidates import Judged
from msft_trainer.fixing.figures import Figures
from msft_trainer.fixing.label_figures import TwoModels
from msft_trainer.fixing.results import PRODUCTION, Difference, Suspect
from msft_trainer.fixing.subject import Attempt
from msft_trainer.fixing.with_labels import LabelledProduction
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.evidence import Sheet
from msft_trainer.labelling.picking import interest_for_proof
from msft_trainer.labelling.record import Round
from msft_trainer.labelling.task import digest_of
from msft_trainer.models.loading import model_identity

logger = logging.getLogger(__name__)

ROWS_FOR_PROOF = 50


def ask_for_proof(labelled: LabelledProduction, unproven: Attempt) -> Sheet | None:
    """Returns a sheet of rows to judge the delivered model by, most of which the two models disagree on."""
    evidence = labelled.evidence
    judges = _judges(labelled, unproven)
    if not any(each.judges == judges for each in evidence.rounds):
        pool = evidence.pool.take(evidence.undrawn)
        if evidence.is_labelled_whole or len(pool.rows) < FEWEST_LABELS:
            return None
        old, new = labelled.answers(evidence.task.table(pool.rows), unproven.model)
        change = np.abs(new - old).sum(axis=1)
        disagree = change > (np.quantile(change, 0.5) if labelled.aim.target.is_continuous else 0)
        if not disagree.any():
            return None
        order = np.lexsort((new.argmax(axis=1), old.argmax(axis=1), disagree))
        evidence.draw(ROWS_FOR_PROOF, interest_for_proof(disagree, pool.weights), order, judges)
    return evidence.sheet(judges)


def proved(labelled: LabelledProduction, suspects: list[Suspect], figures: Figures) -> Attempt | None:
    """Returns the model that was delivered, if the rows that were drawn to judge it prove its gain."""
    evidence = labelled.evidence
    drawn = evidence.answered_rounds[-1]
    attempt = _judged_by(labelled, drawn, suspects)
    if attempt is None:
        return None

    proving = np.flatnonzero(evidence.weights)
    rows, table = labelled.rows(evidence.weights), evidence.table.take(proving)
    metric = labelled.aim.metric(rows.labels)
    old, new = labelled.answers(table, attempt.model)
    fresh = evidence.weights_in(drawn)[proving]
    if np.array_equal(old[fresh > 0], new[fresh > 0]):
        return None
    level = labelled.next_level()
    found = gain_on_fresh_rows(metric, rows, old, new, fresh, level)
    if found.low <= 0:
        message = "The %d rows that were drawn for proof put the gain at %.3f (%.3f to %.3f). They now teach."
        logger.warning(message, found.rows, found.mean, found.low, found.high)
        return None

    before = score(metric, rows, old).mean
    after = before + metric.sign * found.mean
    figures.differences[PRODUCTION] = Difference(before, after, found, level)
    figures.note("plain", PRODUCTION, {metric.name: before})
    figures.note("treated", PRODUCTION, {metric.name: after})
    labelled.figures.is_proof = True
    plain, delivered = (labelled.models.outputs(model, table) for model in (labelled.old, attempt.model))
    TwoModels(labelled.aim, rows, Judged(plain, plain), Judged(delivered, delivered), fresh).fill(labelled.figures)
    unseen = np.flatnonzero(fresh)
    attempt.changed_rows = production_figures.changed_rows(labelled.aim, table.take(unseen), old[unseen], new[unseen])
    return attempt


def _judged_by(labelled: LabelledProduction, drawn: Round, suspects: list[Suspect]) -> Attempt | None:
    """Returns the model that a round was drawn for. None if it has none, or the old model or the aim has changed."""
    if drawn.judges is None:
        return None
    folder = labelled.models.recipe.output_dir / "runs" / drawn.judges["new"]
    if not folder.exists():
        return None
    treated = [each for each in suspects if each.title in drawn.judges["treated"]]
    for suspect in treated:
        suspect.method = drawn.judges["treated"][suspect.title]
    attempt = Attempt(labelled.models.load(folder, drawn.judges["method"]), treated, is_favoured=True)
    return attempt if _judges(labelled, attempt) == drawn.judges else None


def _judges(labelled: LabelledProduction, attempt: Attempt) -> dict[str, object]:
    """Returns what the record keeps of the two models that a round is drawn for."""
    return {
        "old": digest_of(repr(model_identity(labelled.old.path))),
        "new": Path(attempt.model.path).name,
        "method": attempt.model.method,
        "metric": labelled.aim.metric_name,
        "floors": repr(labelled.aim.floors),
        "treated": {each.title: each.method for each in attempt.suspects},
    }
