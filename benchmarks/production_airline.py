"""The Hub's SST-2 DistilBERT on airline tweets, with no training file: `python -m benchmarks.production_airline`.

In the case `neutral` the tweets have a label that the model lacks. Frozen MiniLM gets the same labels.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import normalize

from benchmarks.common import record_cases
from benchmarks.production_sets import airline_tweets
from msft_trainer import fix
from msft_trainer.evaluation.metrics import auc
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.models.sentence_vectors import sentence_vectors

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LOG_ROWS, SCORED_ROWS, TOKENS = 600, 800, 48


def _figures(scored: pd.DataFrame, names: list[str], outputs: np.ndarray) -> dict[str, float]:
    names = [name.lower() for name in names]
    marks = (scored["label"].to_numpy()[:, None] == np.array(names)).astype(float)
    balanced = balanced_accuracy_score(scored["label"], np.array(names)[outputs.argmax(axis=1)])
    return {"balanced_accuracy": round(balanced, 4), "auc": round(auc(marks, outputs) or 0.5, 4)}


def _of_model(name: str, scored: pd.DataFrame) -> dict[str, float]:
    model = Classifier(name, max_seq_length=TOKENS)
    return _figures(scored, model.target.names, model.outputs([scored["text"].tolist()]))


def measure(case: str) -> dict[str, Any]:
    tweets = airline_tweets()
    if case != "neutral":
        tweets = tweets.query("label != 'neutral'").reset_index(drop=True)
    log, scored = tweets[:LOG_ROWS], tweets[-SCORED_ROWS:]
    folder = Path("runs/production_airline") / case
    shutil.rmtree(folder, ignore_errors=True)
    settings: dict[str, Any] = {"trained_model": MODEL, "output_dir": folder, "max_seq_length": TOKENS}
    settings |= {"production": log[["text"]].assign(row=log.index), "disable_tqdm": True}
    if case == "neutral":
        settings["new_labels"] = "neutral"

    fix(**settings)
    sheet = pd.read_csv(folder / "to_label.csv")
    labelled = log.loc[sheet["row"]]
    sheet.assign(label=labelled["label"].to_numpy()).to_csv(folder / "to_label.csv", index=False)
    result = fix(**settings)

    def vectors(rows: pd.DataFrame) -> np.ndarray:
        return normalize(sentence_vectors(DEFAULT_MODEL, rows["text"].tolist(), folder, max_length=TOKENS))

    head = LogisticRegression(class_weight="balanced").fit(vectors(labelled), labelled["label"])
    return {
        "outcome": result.outcome,
        "method": result.method,
        "plain": _of_model(MODEL, scored),
        "fix": _of_model(result.model_dir, scored),
        "frozen": _figures(scored, list(head.classes_), head.predict_proba(vectors(scored))),
    }


if __name__ == "__main__":
    record_cases("production_airline", ("two_labels", "neutral"), measure)
