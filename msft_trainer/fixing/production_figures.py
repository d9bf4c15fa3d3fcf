"""The figures that a report gives of the labelled production rows. Each is weighted to stand for the traffic."""

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.evaluation.metrics import auc
from msft_trainer.evaluation.scoring import LabelledRows, score
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import METRICS
from msft_trainer.fixing.candidates import Judged
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.results import Candidate, ChangedRow
from msft_trainer.models.predictor import as_marks

_CHANGED_SHOWN = 4


def weighted_figures(aim: Aim, rows: LabelledRows, judged: Judged) -> dict[str, float]:
    """Returns every metric of one model, by name."""
    answers = aim.answers(judged.outputs)
    metrics = [aim.metric(rows.labels, name) for name in METRICS]
    figures = {metric.name: score(metric, rows, answers).mean for metric in metrics}
    if aim.target.is_continuous:
        figures["mae"] = float(np.average(np.abs(rows.labels - answers)[:, 0], weights=rows.weights))
    elif (area := auc(rows.labels, judged.scores, rows.weights)) is not None:
        figures["auc"] = area
    return figures


def candidates(aim: Aim, rows: LabelledRows, models: dict[str, Model], outputs: dict[str, Judged]) -> list[Candidate]:
    """Returns each candidate's metric and AUC, and where it is saved."""
    listed = []
    for name, model in models.items():
        figures = weighted_figures(aim, rows, outputs[name])
        listed.append(Candidate(name, model.method, model.path, figures[aim.metric_name], figures.get("auc")))
    return listed


def changed_rows(aim: Aim, table: Table, old: np.ndarray, new: np.ndarray) -> list[ChangedRow]:
    """Returns a few of the rows whose answer got most better, and a few of those whose answer got most worse."""
    target = aim.target
    labels = as_marks(target, target.encode(table))
    gains = np.abs(labels - old).sum(axis=1) - np.abs(labels - new).sum(axis=1)
    texts = list(zip(*table.texts, strict=True))
    label, plain, treated = (target.spelt(target.from_outputs(marks), ", ") for marks in (labels, old, new))
    if target.is_continuous:
        plain, treated = ([f"{value:.4g}" for value in marks[:, 0]] for marks in (old, new))

    changed = []
    for sign in (1, -1):
        largest = np.argsort(-sign * gains, kind="stable")[:_CHANGED_SHOWN]
        for row in largest[sign * gains[largest] > 0]:
            changed.append(ChangedRow(list(texts[row]), label[row], plain[row], treated[row], is_better=sign > 0))
    return changed
