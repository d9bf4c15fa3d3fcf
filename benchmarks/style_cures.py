"""What `restyle` and `balance` add to `prior` on a style: `python -m benchmarks.style_cures [SET/SETTING/SEED ...]`.

No run is given group labels. Finished runs under `runs/` are reused.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import load, msft, record_cases
from benchmarks.training_results import FIGURES, recalls
from msft_trainer.comparing.summary import Finished
from msft_trainer.models.classifier import Classifier

SETTINGS = {
    "prior": ["--method=prior"],
    "restyle": ["--method=restyle+prior"],
    "balance": ["--method=prior", "--method_options=prior.balance=1"],
}
CASES = [
    f"{name}/{setting}/{seed}"
    for name in ("emotion_author", "emotion_register")
    for setting in SETTINGS
    for seed in range(3)
]
RAREST, COMMONEST = 3, 0


def auc_within_style(name: str, model: Classifier) -> float:
    """The rarest label's test rows and the commonest label's anti-test rows share a style, so it cannot help."""
    rare, common = (
        model.outputs([load(name, split).query(f"label == '{label}'")["text"].tolist()[:100]])
        for split, label in (("test", RAREST), ("anti", COMMONEST))
    )
    odds = [each[RAREST] / each[COMMONEST] for each in (*rare, *common)]
    return float(roc_auc_score(np.arange(len(odds)) < len(rare), odds))


def measure(case: str) -> dict[str, Any]:
    (name, setting, seed), folder = case.split("/"), Path("runs/style_cures") / case
    if not (folder / "all_results.json").exists():
        flags = [*SETTINGS[setting], "--seed", seed, "--bf16", "--save_strategy=no"]
        msft("train", f"--dataset_name=maze/{name}", *flags, "--output_dir", folder)
    results = json.loads((folder / "all_results.json").read_bytes())
    return {key: results[key] for key in FIGURES} | {
        "recall": recalls([Finished.load(folder)]),
        "auc_within_style": auc_within_style(name, Classifier(str(folder))),
    }


if __name__ == "__main__":
    record_cases("style_cures", CASES, measure)
