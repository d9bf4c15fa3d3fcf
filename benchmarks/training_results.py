"""Records the runs under `runs/` in `results/training.json`: `python -m benchmarks.training_results`.

A method that is not under `runs/` keeps its recorded figures, so one recipe, or a part of one, can be rerun alone.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from sklearn.metrics import recall_score

from benchmarks.common import TRAINING_RESULTS
from msft_trainer.comparing.summary import Finished
from msft_trainer.data.output import write_json

RECIPES = Path(__file__).parents[1] / "recipes"
FIGURES = (
    "test_accuracy",
    "anti_accuracy",
    "test_macro_f1",
    "anti_macro_f1",
    "test_auc",
    "anti_auc",
    "train_seconds",
    "last_epochs_test_accuracy",
    "last_epochs_anti_accuracy",
)


def recalls(runs: list[Finished]) -> dict[str, list[float]]:
    """Per split, each label's recall, as the mean over seeds."""

    def of(scored: dict[str, Any]) -> np.ndarray:
        return recall_score(scored["labels"], scored["predictions"], labels=np.unique(scored["labels"]), average=None)

    return {
        split: np.mean([of(run.predictions[split]) for run in runs], axis=0).tolist() for split in runs[0].predictions
    }


def collect(folder: Path) -> dict[str, Any]:
    comparison = json.loads((folder / "compare.json").read_bytes())
    by_method = defaultdict(list)
    for run in comparison["runs"]:
        if run["error"] is None:
            by_method[run["name"]].append(Finished.load(folder / run["folder"]))
    methods = {
        entry["name"]: {
            "seeds": entry["seeds"],
            "bf16": by_method[entry["name"]][0].results["bf16"],
            **{key: entry["figures"][key] for key in FIGURES if key in entry["figures"]},
            "recall": recalls(by_method[entry["name"]]),
            "against_plain": entry["against_plain"],
            "training_accuracy": entry["training_accuracy"],
        }
        for entry in comparison["methods"]
    }
    return {"methods": methods}


def output_dirs() -> list[Path]:
    recipes = (yaml.load(path.read_bytes(), yaml.BaseLoader) for path in sorted(RECIPES.rglob("*.yaml")))
    return [Path(recipe["output_dir"]) for recipe in recipes if "output_dir" in recipe]


def main() -> None:
    recorded = json.loads(TRAINING_RESULTS.read_bytes())
    for folder in output_dirs():
        if (folder / "compare.json").exists():
            found, earlier = collect(folder), recorded["comparisons"].get(folder.name, {"methods": {}})
            recorded["comparisons"][folder.name] = found | {"methods": earlier["methods"] | found["methods"]}
        elif (folder / "all_results.json").exists():
            recorded["single_runs"][folder.name] = json.loads((folder / "all_results.json").read_bytes())
    write_json(TRAINING_RESULTS, recorded)


if __name__ == "__main__":
    main()
