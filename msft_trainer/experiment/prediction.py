"""Labels a table with a classifier."""

import logging

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table, TargetOptions, read_table
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.predictor import options_for

logger = logging.getLogger(__name__)


def read_for(classifier: Classifier, path: str, options: TargetOptions) -> Table:
    """Reads the columns that the classifier was trained on, unless `options` names others."""
    options, saved = options_for(classifier, options)
    return read_table(path, options, for_prediction=True, saved=saved)


def predict(classifier: Classifier, table: Table, *, as_lists: bool) -> tuple[pd.DataFrame, dict[str, float]]:
    """The table with each row's answer, and the scores on those rows that had a label.

    Several labels of a row come `as_lists`, or else in one delimited cell.
    """
    target = classifier.target
    usual = filter(None, [classifier.columns.get("delimiter"), ",", ";", "|"])
    delimiter = None if as_lists else next((mark for mark in usual if mark not in "".join(target.names)), "\n")
    if taken := [name for name in target.answers(np.empty((0, len(target.names)))) if name in table.frame]:
        raise UsageError(f"{table.source} already has a column {taken[0]!r}, which would be lost. Rename it.")
    labels = _labels(classifier, table)
    outputs = classifier.outputs(table.texts)
    scores = {}
    if labels is not None:
        scored = table.is_labelled
        scores = target.score(labels[scored], target.from_outputs(outputs[scored]), outputs=outputs[scored])
    return pd.concat([table.frame, target.answers(outputs, delimiter)], axis=1), scores


def _labels(classifier: Classifier, table: Table) -> np.ndarray | None:
    if not table.is_labelled.any():
        return None
    try:
        return classifier.target.as_named_in(table).encode(table)
    except UsageError as error:
        logger.warning("The file is labelled, but not scored. %s", error)
        return None
