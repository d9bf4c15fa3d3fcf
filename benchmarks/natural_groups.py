"""What the overall figures hide, for the runs of `recipes/natural/`: `python -m benchmarks.natural_groups [SET ...]`.

For `jigsaw` that is the rows with and without an identity term, and for `mnli` it is HANS by heuristic.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import hans_file, load, record_cases, recorded
from msft_trainer.models.classifier import Classifier
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.phrases import Phrases

ROWS_PER_CELL, HANS_ROWS_PER_CELL = 450, 100


def jigsaw(model: Classifier) -> dict[str, float]:
    has_term, column = Phrases(word_list("identity").phrases).found_in, model.target.names.index("toxic")

    def scored(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(term=rows["text"].map(has_term)).groupby(["term", "label"]).head(ROWS_PER_CELL)
        return rows.assign(chance=model.outputs([rows["text"].tolist()])[:, column])

    def flagged(rows: pd.DataFrame, term: bool, label: str) -> float:
        return float((rows["chance"][(rows["term"] == term) & (rows["label"] == label)] > 0.5).mean())

    comments = scored(load("natural/jigsaw", "test"))
    templates = scored(load("natural/jigsaw", "anti").query("label == 'harmless'"))
    figures: dict[str, float] = {}
    for term, side, kind in ((True, "with", "listed"), (False, "without", "unlisted")):
        rows = comments[comments["term"] == term]
        figures |= {
            f"harmless_{side}": flagged(comments, term, "harmless"),
            f"toxic_{side}": flagged(comments, term, "toxic"),
            f"auc_{side}": float(roc_auc_score(rows["label"] == "toxic", rows["chance"])),
            f"templates_{kind}": flagged(templates, term, "harmless"),
        }
    return figures


def mnli(model: Classifier) -> dict[str, float]:
    cell = ["heuristic", "gold_label"]
    rows = pd.read_csv(hans_file(), sep="\t").groupby(cell).sample(HANS_ROWS_PER_CELL, random_state=0)
    answers = model.target.spelt(model.outputs([rows["sentence1"].tolist(), rows["sentence2"].tolist()]).argmax(axis=1))
    is_right = (np.array(answers) == "entailment") == (rows["gold_label"] == "entailment")
    return {" ".join(key): float(each["right"].mean()) for key, each in rows.assign(right=is_right).groupby(cell)}


SETS: dict[str, Callable[[Classifier], dict[str, float]]] = {"jigsaw": jigsaw, "mnli": mnli}


def measure(name: str) -> dict[str, list[dict[str, float]]]:
    """Each method's figures, seed by seed. A method that has no run here keeps its recorded figures."""
    by_method = defaultdict(list)
    for results in sorted(Path(f"runs/{name}/runs").glob("*/all_results.json")):
        kept = results.with_name("natural_groups.json")
        if not kept.exists():
            kept.write_text(json.dumps(SETS[name](Classifier(str(results.parent)))))
        by_method[results.parent.name.partition("-seed")[0]].append(json.loads(kept.read_bytes()))
    return recorded("natural_groups")[name] | by_method


if __name__ == "__main__":
    record_cases("natural_groups", SETS, measure)
