"""The labelling of a fix without its models: a task, a rule for a model, and the first command's steps."""

from pathlib import Path

import numpy as np
import pandas as pd

from msft_trainer.data.options import ProductionOptions
from msft_trainer.data.table import as_table
from msft_trainer.labelling.evidence import Evidence
from msft_trainer.labelling.production import Production
from msft_trainer.labelling.task import Task
from msft_trainer.targets import SingleLabel


class AlwaysFirst:
    """Answers the first label, unless the text has an exclamation mark."""

    def outputs(self, texts):
        return np.eye(2)[[int("!" in text) for text in texts[0]]]


def task(names=("bad", "good"), column="label"):
    train = pd.DataFrame({"text": ["one thing", "quite another"], column: list(names)})
    return Task.of(as_table(train, ProductionOptions(["text"], column), source="train"), SingleLabel(list(names)))


def texts(count, start=0):
    rng = np.random.default_rng(start)
    return [" ".join("".join(rng.choice(list("abcdefgh"), 5)) for _ in range(4)) for _ in range(count)]


def run(log, wanted=None, *, folder="fixed", of=None, learnt=(), **options):
    """Returns the evidence, and the path of the sheet that waits for labels."""
    Path(folder).mkdir(exist_ok=True)
    production = Production(log, of or task(), ProductionOptions(**options), Path(folder))
    production.settle(AlwaysFirst())
    evidence = Evidence(production, None, learnt, seed=0)
    if count := evidence.rows_to_draw(wanted, 20):
        left = len(evidence.undrawn)
        evidence.draw(count, np.ones(left), np.arange(left))
    sheet = evidence.sheet()
    return evidence, sheet and Path(sheet.path)


def read(sheet):
    return pd.read_csv(sheet, dtype=str, keep_default_na=False, encoding="utf-8-sig")


def fill(sheet, labels, column="label"):
    rows = read(sheet)
    rows[column] = labels if not callable(labels) else rows["text"].map(labels)
    rows.to_csv(sheet, index=False)
    return rows


def labels_in(evidence):
    return dict(evidence.table.frame.iloc[:, :2].to_numpy())
