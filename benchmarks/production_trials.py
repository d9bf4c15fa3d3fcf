"""What a hundred production labels gain: `python -m benchmarks.production_trials [SET/SEED/WAY ...]`.

The rows to label come from one half of a production file, and get that file's labels. The other half is scored. The way
`release` runs another checkout of this project, whose folder the variable `MSFT_RELEASE` names.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import record_cases
from benchmarks.production_rivals import frozen_vectors, setfit
from benchmarks.production_runs import SEEDS, Trial, frames, scores
from benchmarks.production_sets import SHIFTS
from msft_trainer import fix
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.classifier import ClassifierSubject
from msft_trainer.runs.recipe import Recipe

SETS = (*SHIFTS, "headlines_politics", "headlines_celebrities", "essays")


def fix_settings(trial: Trial) -> dict[str, Any]:
    settings = {name: value for name, value in trial.settings.items() if name != "model_name_or_path"}
    return settings | {"plan_seed": trial.seed}


def fill_in(sheet: Path, trial: Trial) -> pd.DataFrame:
    """Gives each row of a sheet its true label, and returns those rows of the production file."""
    rows = pd.read_csv(sheet, encoding="utf-8-sig")
    labelled = trial.halves()[0].iloc[rows["row"]]
    rows.assign(label=labelled["label"].to_numpy()).to_csv(sheet, index=False)
    return labelled


def log_of(trial: Trial) -> pd.DataFrame:
    pool = trial.halves()[0]
    return pool.drop(columns="label").assign(row=pool.index)


def labelled_rows(trial: Trial, folder: Path) -> pd.DataFrame:
    """Draws and fills in the sheet of the first command, without that command's audit."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows = {"train_file": frames(trial.name)["train"], "production_file": log_of(trial)}
    recipe = Recipe.from_settings({**rows, "output_dir": str(folder), **fix_settings(trial)})
    subject = ClassifierSubject(recipe, FixArguments(trained_model=str(trial.trained())))
    subject.ask_for_labels()
    return fill_in(folder / "to_label.csv", trial)


def _scored(trial: Trial, model: Path | str) -> dict[str, float]:
    return scores(Path(model), production=trial.halves()[1], test=frames(trial.name)["test"])


def _fixed(trial: Trial) -> dict[str, Any]:
    folder = trial.folder / "fixed"
    labelled_rows(trial, folder)
    vectors = trial.folder.parent / "vectors"  # All the seeds of a set share the teacher's vectors.
    vectors.mkdir(exist_ok=True)
    (folder / "vectors").symlink_to(vectors.resolve())
    started = time.process_time()
    result = fix(
        frames(trial.name)["train"],
        production=folder / "to_label.csv",
        trained_model=trial.trained(),
        output_dir=folder,
        **fix_settings(trial),
    )
    seconds = round(time.process_time() - started)
    gain = asdict(result.differences["production"].gain)
    reported = {"outcome": result.outcome, "method": result.method, "reported_gain": gain, "seconds": seconds}
    return _scored(trial, result.model_dir) | reported


def _released(trial: Trial) -> dict[str, Any]:
    folder = (trial.folder / "release").resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    frames(trial.name)["train"].to_csv(folder / "train.csv", index=False)
    log_of(trial).to_csv(folder / "log.csv", index=False)
    settings = fix_settings(trial) | {"trained_model": trial.trained().resolve()}
    flags = [f"--{name}={value}" for name, value in settings.items()]
    environment = os.environ | {"PYTHONPATH": os.environ["MSFT_RELEASE"]}

    def run(production: str) -> None:
        command = [sys.executable, "-m", "msft_trainer", "fix", "train.csv", "--production_file", production, *flags]
        subprocess.run(command, cwd=folder, env=environment, check=True)

    run("log.csv")
    fill_in(folder / "fixed/to_label.csv", trial)
    run("fixed/to_label.csv")
    result = json.loads((folder / "fixed/fix.json").read_bytes())
    return _scored(trial, folder / result["model_dir"]) | {"outcome": result["outcome"]}


def _with_the_same_labels(rival: Callable[[Trial, pd.DataFrame], dict[str, float]]) -> Callable[[Trial], Any]:
    return lambda trial: rival(trial, labelled_rows(trial, trial.folder / "drawn"))


WAYS: dict[str, Callable[[Trial], dict[str, Any]]] = {
    "plain": lambda trial: _scored(trial, trial.trained()),
    "fix": _fixed,
    "appended": _with_the_same_labels(lambda trial, rows: _scored(trial, trial.trained(appended=rows))),
    "frozen": _with_the_same_labels(frozen_vectors),
    "setfit": _with_the_same_labels(setfit),
    "release": _released,
}
CASES = [f"{name}/{seed}/{way}" for name in SETS for seed in SEEDS for way in WAYS]


def measure(case: str) -> dict[str, Any]:
    name, seed, way = case.split("/")
    return WAYS[way](Trial(name, int(seed)))


if __name__ == "__main__":
    record_cases("production_trials", CASES, measure)
