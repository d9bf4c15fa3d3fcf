"""Asks for labels on production rows, for a model to learn from."""

import logging

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import ROWS_TO_LABEL
from msft_trainer.fixing.with_labels import LabelledProduction
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.evidence import Sheet
from msft_trainer.labelling.picking import interest_for_learning, spread_order

logger = logging.getLogger(__name__)


def ask_for_labels(labelled: LabelledProduction, wanted: int | None, *, is_sheet_given: bool) -> Sheet | None:
    """Draws rows until `wanted` have been drawn, and returns the sheet that has gaps, if any."""
    evidence = labelled.evidence
    if not evidence.pool.rows:
        raise UsageError("The model has trained on every production row, so none can judge it. Give newer rows.")
    count = evidence.rows_to_draw(wanted, ROWS_TO_LABEL)
    if count:
        _draw_for_learning(labelled, count)
    labelled.figures.counts = evidence.counts
    if is_sheet_given and not count and not labelled.figures.counts.proving and not evidence.is_by_model.any():
        columns = " and ".join(evidence.task.form.columns)
        raise UsageError(f"Too few rows of the sheet have a label yet. Fill in its column {columns}, and save it.")
    if labelled.figures.counts.proving and not evidence.is_enough:
        logger.warning("Mending takes %d different labelled rows, and two labels among them.", FEWEST_LABELS)
    if evidence.is_enough and not count and (is_sheet_given or wanted is None):
        return None
    sheet = evidence.sheet()
    if sheet is not None:
        logger.info("You can start to label the rows in %s.", sheet.path)
    return sheet


def _draw_for_learning(labelled: LabelledProduction, count: int) -> None:
    target, pool = labelled.aim.target, labelled.evidence.pool.take(labelled.evidence.undrawn)
    outputs = labelled.old.predictor.outputs(list(zip(*pool.rows, strict=True)))
    answers = target.strata(target.from_outputs(outputs))
    likely_labels = outputs if not target.is_continuous else np.eye(answers.max() + 1)[answers]
    order = spread_order([" ".join(row) for row in pool.rows], answers, count, labelled.models.seed)
    labelled.evidence.draw(count, interest_for_learning(likely_labels, pool.weights), order)
