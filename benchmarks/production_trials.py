"""What labelled production rows gain: `python -m benchmarks.production_trials [SET/SEED/LABELS[/SHARE] ...]`.

The rows are picked from one half of a production file, and labelled from its own labels. The other half is scored.
"""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import record_cases
from benchmarks.production_runs import SEEDS, Trial, frames, scores
from msft_trainer import fix
from msft_trainer.labelling.production import Production
from msft_trainer.models.classifier import Classifier
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits

SOURCES = ("headlines_politics", "headlines_celebrities", "essays")
OTHERS = ("cold", "jigsaw", "fever", "emotion_author", "beer_correlation")
CASES = [
    *(f"{name}/{seed}/100" for name in (*SOURCES, *OTHERS) for seed in SEEDS),
    *(f"{name}/0/{labels}" for name in SOURCES[::2] for labels in (25, 50, 200)),
    *(f"{name}/0/100/{share}" for name in SOURCES[::2] for share in (0.15, 0.8)),
]


def filled_sheet(trial: Trial, model: Path, labels: int, folder: Path) -> Path:
    """The picking of the first command, without its training."""
    pool = trial.halves()[0]
    texts = pool.drop(columns="label")
    settings = {"train_file": frames(trial.name)["train"], "model_name_or_path": str(model)}
    recipe = Recipe.from_settings(settings)
    sheet = Production(texts.assign(row=pool.index), Splits.of(recipe), recipe.data, folder, trial.seed).sheet(
        labels, Classifier(str(model))
    )
    assert sheet is not None
    rows = pd.read_csv(sheet.path)
    rows.assign(label=pool["label"].to_numpy()[rows["row"]]).to_csv(sheet.path, index=False)
    return Path(sheet.path)


def measure(case: str) -> dict[str, Any]:
    name, seed, labels, *share = case.split("/")
    trial = Trial(name, int(seed))
    plain, folder, rows = trial.trained(), trial.folder / "-".join(["fixed", labels, *share]), frames(name)
    shutil.rmtree(folder, ignore_errors=True)
    sheet = filled_sheet(trial, plain, int(labels), folder)
    settings = {key: value for key, value in trial.settings.items() if key != "model_name_or_path"}
    settings |= {"method_options": [f"adapt.share={each}" for each in share], "plan_seed": trial.seed}
    result = fix(rows["train"], production=sheet, trained_model=plain, output_dir=folder, **settings)

    models = {"plain": plain, "treated": next(folder.glob("runs/*adapt*"))}
    if not share:
        models["appended"] = trial.trained("none", int(labels))
    if name == "beer_correlation":
        models["told"] = trial.trained("swap", 0, "--shortcuts", "aroma", "smell", "nose", "scent")
    return {
        "outcome": result.outcome,
        "method": result.tried_method,
        "reported_gain": asdict(result.differences["production"].gain),
        **{key: scores(model, production=trial.halves()[1], test=rows["test"]) for key, model in models.items()},
    }


if __name__ == "__main__":
    record_cases("production_trials", CASES, measure)
