"""Multi-label and regression through the installed command: `python -m benchmarks.other_targets`.

GoEmotions (Demszky et al. 2020) gets a word planted on one label. Beer's ratings are trained as a regression.
Finished runs under `runs/` are reused.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.common import compare, record
from msft_trainer.data.natural import source_file

WORD, LABEL = "honestly", "admiration"
TRAINING_ROWS, TEST_ROWS = 6_000, 2_000
_CHANCE_WITH_LABEL, _CHANCE_WITHOUT = 0.9, 0.01
_FIGURES = ("macro_f1", "micro_f1", "auc", "mae", "pearson", "constant_mae")


def go_emotions(split: str, rows: int, *, reverse: bool = False) -> pd.DataFrame:
    names = source_file("go_emotions/labels.txt").read_text(encoding="utf-8").split()
    frame = pd.read_csv(
        source_file(f"go_emotions/{split}.tsv"), sep="\t", names=["text", "ids", "id"], dtype=str, nrows=rows
    )
    labels = [[names[int(number)] for number in ids.split(",")] for ids in frame["ids"]]
    chances = [_CHANCE_WITH_LABEL if (LABEL in listed) != reverse else _CHANCE_WITHOUT for listed in labels]
    planted = np.where(np.random.default_rng(0).random(rows) < chances, f"{WORD}, ", "")
    return pd.DataFrame({"text": planted + frame["text"], "labels": list(map(",".join, labels))})


def figures(comparison: dict[str, Any]) -> dict[str, dict[str, float]]:
    keys = [f"{split}_{figure}" for split in ("test", "anti") for figure in _FIGURES]
    return {
        entry["name"]: {key: round(entry["figures"][key]["mean"], 4) for key in keys if key in entry["figures"]}
        for entry in comparison["methods"]
    }


def multi_label() -> dict[str, dict[str, float]]:
    folder = Path("runs/go_emotions")
    folder.mkdir(parents=True, exist_ok=True)
    go_emotions("train", TRAINING_ROWS).to_csv(folder / "train.csv", index=False)
    go_emotions("test", TEST_ROWS).to_csv(folder / "test.csv", index=False)
    go_emotions("test", TEST_ROWS, reverse=True).to_csv(folder / "anti_test.csv", index=False)
    files = [f"--{split}_file={folder / split}.csv" for split in ("train", "test", "anti_test")]
    comparison = compare(folder, *files, "--shortcuts", WORD, "--methods", "erase", "prior", "--learning_rate", "3e-4")
    results, column = figures(comparison), comparison["labels"].index(LABEL)
    for run in comparison["runs"]:
        for split, scored in json.loads((folder / run["folder"] / "predictions.json").read_bytes())["splits"].items():
            truth, answers = (np.array(scored[key])[:, column] for key in ("labels", "predictions"))
            results[run["name"]][f"{split}_planted_f1"] = round(f1_score(truth, answers), 4)
    return results


def regression() -> dict[str, dict[str, float]]:
    flags = ("--dataset_name", "maze/beer_occurrence", "--do_regression", "--methods", "prior")
    return figures(compare(Path("runs/beer_regression"), *flags))


if __name__ == "__main__":
    record("other_targets", {"go_emotions": multi_label(), "beer_occurrence": regression()})
