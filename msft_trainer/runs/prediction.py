"""Labels a table with a classifier."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table, TargetOptions, read_table
from msft_trainer.data.table_writer import check_fits
from msft_trainer.errors import UsageError
from msft_trainer.models.predictor import UNANSWERED, Predictor
from msft_trainer.models.reading import read_for

logger = logging.getLogger(__name__)


def read_file_for(classifier: Predictor, path: str, options: TargetOptions) -> tuple[Predictor, Table]:
    """Reads the columns that the classifier was trained on, unless `options` names others."""
    return read_for(classifier, options, lambda own, saved: read_table(path, own, for_prediction=True, saved=saved))


def predict(classifier: Predictor, table: Table, output: Path) -> tuple[pd.DataFrame, dict[str, float]]:
    """The table with each row's answer, and the scores on those rows that had a label.

    What the format of `output` cannot hold is refused before any inference.
    """
    target = classifier.target
    assert table.cells is not None
    cells, as_lists = table.cells, output.suffix in (".jsonl", ".parquet")
    for name in filter(cells.columns.tolist().count, table.text_columns):  # With any broken character mended.
        if cells[name].dtype == object:
            cells[name] = cells[name].mask(cells[name].map(type).eq(str), table.frame[name].to_numpy())
    check_fits(cells, output)
    usual = filter(None, [getattr(classifier, "columns", {}).get("delimiter"), ",", ";", "|"])
    delimiter = None if as_lists else next((mark for mark in usual if mark not in "".join(target.names)), "\n")
    if taken := [name for name in target.answers(np.empty((0, len(target.names)))) if name in table.frame]:
        raise UsageError(f"{table.source} already has a column {taken[0]!r}, which would be lost. Rename it.")
    labels = _labels(classifier, table)
    outputs = classifier.outputs(table.texts)
    failed, predictions, scores = np.isnan(outputs).any(axis=1), target.from_outputs(outputs), {}
    if failed.all():
        raise UsageError(
            f"The model gave no answer for any of the {len(failed):,} rows. Raise --max_gen_toks if it reasons first, "
            "or change the prompt."
        )
    if failed.any():
        predictions[failed] = -1
        logger.warning("The model gave no answer for %d of %d rows, marked %s.", failed.sum(), len(failed), UNANSWERED)
    if labels is not None:
        scored = table.is_labelled
        scores = target.score(labels[scored], predictions[scored], outputs=None if failed.any() else outputs[scored])
        scores |= {"unparsed": float(failed[scored].mean())} if failed.any() else {}
    answers = target.answers(outputs, delimiter)
    answers["prediction"] = answers["prediction"].mask(failed, UNANSWERED) if failed.any() else answers["prediction"]
    answers = answers if getattr(classifier, "has_probabilities", True) else answers[["prediction"]]
    return pd.concat([cells.reset_index(drop=True), answers], axis=1), scores


def _labels(classifier: Predictor, table: Table) -> np.ndarray | None:
    if not table.is_labelled.any():
        return None
    try:
        return classifier.target.as_named_in(table).encode(table)
    except UsageError as error:
        logger.warning("The file is labelled, but not scored. %s", error)
        return None
