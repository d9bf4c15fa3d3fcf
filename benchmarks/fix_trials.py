"""What `msft fix` gains when told nothing, and what it costs: `python -m benchmarks.fix_trials [SET ...]`.

It gets the training file alone, and its models are scored afterwards. On a clean set, it is set beside `msft train`,
which holds no rows out.
"""

import json
import shutil
import time
from pathlib import Path
from typing import Any

from benchmarks import blind_ranking
from benchmarks.blind_ranking import macro_f1, size_flags
from benchmarks.common import load, msft, record_cases

THREE_EPOCHS = "_three_epochs"
PLANTED = (*blind_ranking.METHODS, f"beer_occurrence{THREE_EPOCHS}")
CLEAN = {
    "emotion_clean": ("--num_train_epochs=2",),
    "sst2": ("--max_seq_length=64", "--num_train_epochs=1"),
    "yelp_clean": ("--max_seq_length=64", "--num_train_epochs=1"),
    f"yelp_clean{THREE_EPOCHS}": ("--max_seq_length=64",),
}
CLEAN_ROWS = 1_500
FLAGS = ("--seed=0", "--save_strategy=no")


def timed(*words: object) -> float:
    started = time.perf_counter()
    msft(*words)
    return round(time.perf_counter() - started, 1)


def outcome(folder: Path) -> dict[str, Any]:
    fixed = json.loads((folder / "fix.json").read_bytes())
    return {"method": fixed["method"], **{key: [each["title"] for each in fixed[key]] for key in ("treated", "tried")}}


def planted(case: str) -> dict[str, Any]:
    name, folder = case.removesuffix(THREE_EPOCHS), Path("runs/fix_trials") / case
    flags, fixed = [*FLAGS, *(size_flags(name) if name == case else [])], folder / "fixed"
    folder.mkdir(parents=True, exist_ok=True)
    load(name).to_csv(folder / "train.csv", index=False)
    msft("fix", folder / "train.csv", *flags, "--output_dir", fixed)
    models = {"plain": next(fixed.glob("runs/none-*")), "fixed": fixed / "model"}
    return outcome(fixed) | {key: macro_f1(name, "anti", model) for key, model in models.items()}


def clean(case: str) -> dict[str, Any]:
    name = case.removesuffix(THREE_EPOCHS)
    folder, rows = Path("runs/fix_trials") / case, load(name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows.sample(min(len(rows), CLEAN_ROWS), random_state=0).to_csv(folder / "train.csv", index=False)
    flags = [*FLAGS, *CLEAN[case], "--output_dir"]
    seconds = {
        "train_seconds": timed("train", "--train_file", folder / "train.csv", "--method=none", *flags, folder / "all"),
        "fix_seconds": timed("fix", folder / "train.csv", *flags, folder / "fixed"),
    }
    models = {"plain": folder / "all", "fixed": folder / "fixed" / "model"}
    return outcome(folder / "fixed") | seconds | {key: macro_f1(name, "test", each) for key, each in models.items()}


if __name__ == "__main__":
    record_cases("fix_trials", [*PLANTED, *CLEAN], lambda name: (clean if name in CLEAN else planted)(name))
