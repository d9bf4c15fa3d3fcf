"""Labels a table with a classifier."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from msft_trainer.data.table import ReadOptions, Table, as_table, read_table
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.targets.metrics import score

logger = logging.getLogger(__name__)

PREDICTION_COLUMN = "prediction"


def read_for(classifier: Classifier, path: str, options: ReadOptions) -> Table:
    """Reads the columns that the classifier was trained on, unless `options` names others."""
    trained_texts = classifier.columns.get("text", [])
    if options.text_column_names is None and len(trained_texts) == 2:
        options = replace(options, text_column_names=trained_texts)
    table = read_table(path, options, for_prediction=True)
    if table.label_column is None and (label := classifier.columns.get("label")) in table.frame:
        options = replace(options, text_column_names=table.text_columns, label_column_name=label)
        return as_table(table.frame, options, source=table.source, for_prediction=True)
    return table


def predict(classifier: Classifier, table: Table) -> tuple[pd.DataFrame, dict[str, float]]:
    """The table with each row's label and probabilities, and the scores on those rows that had a label."""
    names = classifier.labels.names
    columns = [f"probability_{name}" for name in names]
    if taken := [name for name in (PREDICTION_COLUMN, *columns) if name in table.frame]:
        raise UsageError(f"{table.source} already has a column {taken[0]!r}, which would be lost. Rename it.")
    labels = _label_ids(classifier, table)
    probabilities = classifier.probabilities(table.texts)
    predictions = probabilities.argmax(axis=1)
    added = pd.DataFrame(probabilities.astype(float).round(6), columns=columns)
    added.insert(0, PREDICTION_COLUMN, np.array(names)[predictions])
    labelled = labels >= 0
    scores = score(labels[labelled], predictions[labelled]) if labelled.any() else {}
    return pd.concat([table.frame, added], axis=1), scores


def _label_ids(classifier: Classifier, table: Table) -> np.ndarray:
    unscored = np.full(len(table.frame), -1)
    if table.label_column is None:
        return unscored
    try:
        return classifier.labels.encode(table)
    except UsageError as error:
        logger.warning("The file is labelled, but not scored. %s", error)
        return unscored
