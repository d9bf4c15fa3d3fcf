"""What `msft fix` gains when told nothing, and what it costs: `python -m benchmarks.fix_trials [SET ...]`.

It gets the training file alone, and its models are scored afterwards. On a Shortcut Maze set, it is set beside the
method that is told the cue. On a clean set, it is set beside `msft train`, which holds no rows out.
"""

import json
import shutil
import time
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import blind_ranking
from benchmarks.blind_ranking import macro_f1, size_flags
from benchmarks.common import load, msft, record_cases
from msft_trainer.data.named_sets import named_files

CUE_COLUMNS = {"emotion_author": "style", "emotion_register": "style", "beer_occurrence": "combine_flag"}
CLEAN = ("emotion_clean", "sst2", "yelp_clean")
CLEAN_ROWS, CLEAN_FLAGS = 1_500, ("--max_seq_length=64", "--num_train_epochs=1")
FLAGS = ("--seed=0", "--save_strategy=no")


def timed(*words: object) -> float:
    started = time.perf_counter()
    msft(*words)
    return round(time.perf_counter() - started, 1)


def outcome(folder: Path) -> dict[str, Any]:
    fixed = json.loads((folder / "fix.json").read_bytes())
    return {"method": fixed["method"], **{key: [each["title"] for each in fixed[key]] for key in ("treated", "tried")}}


def told(name: str, compared: Path) -> Path:
    """The run of the right cure, told the cue's words or given the column that marks it."""
    if name not in CUE_COLUMNS:
        return next(compared.glob(f"runs/{blind_ranking.METHODS[name][0]}-*"))
    folder, column = Path("runs/fix_trials") / f"{name}_told", CUE_COLUMNS[name]
    if not (folder / "model" / "all_results.json").exists():
        rows = load(name).assign(cue=pd.read_csv(named_files(name)["train"])[column])
        folder.mkdir(parents=True, exist_ok=True)
        rows.sample(frac=0.8, random_state=0).to_csv(folder / "train.csv", index=False)  # As many as fix trains on.
        method = "restyle+prior" if column == "style" else "prior"
        flags = ["--group_column_name=cue", "--method", method, *FLAGS, *size_flags(name)]
        msft("train", "--train_file", folder / "train.csv", *flags, "--output_dir", folder / "model")
    return folder / "model"


def planted(name: str) -> dict[str, Any]:
    compared, folder = Path("runs/blind_ranking") / name, Path("runs/fix_trials") / name
    if not (compared / "compare.json").exists():
        blind_ranking.measure(name)
    plain = next(compared.glob("runs/none-*"))
    # A run's name says all that decides it, so fix takes this one up only if it would have trained the same.
    shutil.copytree(plain, folder / "runs" / plain.name, dirs_exist_ok=True)
    msft("fix", compared / "train.csv", *FLAGS, *size_flags(name), "--output_dir", folder)
    models = {"plain": plain, "fixed": folder / "model", "told": told(name, compared)}
    return outcome(folder) | {key: macro_f1(name, "anti", model) for key, model in models.items()}


def clean(name: str) -> dict[str, Any]:
    folder, rows = Path("runs/fix_trials") / name, load(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows.sample(min(len(rows), CLEAN_ROWS), random_state=0).to_csv(folder / "train.csv", index=False)
    flags = [*FLAGS, *(size_flags(name) if name == "emotion_clean" else CLEAN_FLAGS), "--output_dir"]
    seconds = {
        "train_seconds": timed("train", "--train_file", folder / "train.csv", "--method=none", *flags, folder / "all"),
        "fix_seconds": timed("fix", folder / "train.csv", *flags, folder / "fixed"),
    }
    models = {"plain": folder / "all", "fixed": folder / "fixed" / "model"}
    return outcome(folder / "fixed") | seconds | {key: macro_f1(name, "test", each) for key, each in models.items()}


if __name__ == "__main__":
    record_cases(
        "fix_trials", [*blind_ranking.METHODS, *CLEAN], lambda name: (clean if name in CLEAN else planted)(name)
    )
