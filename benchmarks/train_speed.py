"""`msft train`, from a CSV to a saved model, beside the stock Trainer: `python -m benchmarks.train_speed MAZE_SET`.

The sides run in turn, each as a whole process. Padded to 512 tokens, every step costs the same, so without `--whole`
that side stops early and its other steps are counted at the median step's time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import load, record
from benchmarks.speed_common import MINILM
from benchmarks.stock_training import STEPS_FILE
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.hardware import bf16_is_faster, has_accelerator

OURS, WELL_SET, PADDED = "msft train", "stock, padded per batch", "stock, fp32, padded to 512"
SAMPLED_STEPS = 10


def command(side: str, train_file: Path, output_dir: Path, *, whole: bool) -> list[Any]:
    if side == OURS:
        return ["msft_trainer", "train", "--train_file", train_file, "--method", "none", "--output_dir", output_dir]
    on_cpu = not has_accelerator()
    stock = ["benchmarks.stock_training", MINILM, train_file, output_dir, *["--use_cpu"] * on_cpu]
    if side == WELL_SET:
        return [*stock, *["--bf16"] * bf16_is_faster(on_cpu)]
    return [*stock, "--pad_to_512", *([] if whole else ["--last_step", str(SAMPLED_STEPS)])]


def measure(side: str, name: str, *, epochs: int, whole: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        train_file, output_dir = Path(folder, "train.csv"), Path(folder, "model")
        load(name).to_csv(train_file, index=False)
        started = time.perf_counter()
        arguments = [*command(side, train_file, output_dir, whole=whole), "--num_train_epochs", str(epochs)]
        subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)
        figures: dict[str, Any] = {"seconds": time.perf_counter() - started, "steps_not_run": 0}
        if side != OURS:
            steps = json.loads((output_dir / STEPS_FILE).read_bytes())
            figures["first_losses"] = steps["losses"][:SAMPLED_STEPS]
            figures["steps_not_run"] = steps["planned"] - len(steps["ends"])
            figures["seconds"] += figures["steps_not_run"] * float(np.median(np.diff(steps["ends"])))
        if not figures["steps_not_run"]:
            figures["test_accuracy"] = accuracy(output_dir, name)
    return figures


def accuracy(model: Path, name: str) -> float:
    classifier, test = Classifier(str(model)), load(name, "test")
    answers = np.array(classifier.target.names)[classifier.outputs([test["text"].tolist()]).argmax(axis=1)]
    return float((answers.astype(float) == test["label"].astype(float)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maze_set")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--whole", action="store_true", help="Train the padded side to its end.")
    flags = parser.parse_args()
    sides = (PADDED, OURS, WELL_SET)
    run = partial(measure, name=flags.maze_set, epochs=flags.epochs, whole=flags.whole)
    rounds = [{side: run(side) for side in sides} for _ in range(flags.rounds)]
    seconds = {side: float(np.median([figures[side]["seconds"] for figures in rounds])) for side in sides}
    results = {
        side: rounds[0][side]
        | {"seconds": round(seconds[side], 1), "time_ratio": round(seconds[side] / seconds[OURS], 2)}
        for side in sides
    }
    print(*results.items(), sep="\n")
    name = f"train_speed_{flags.maze_set}_epochs_{flags.epochs}"
    record(name, {"epochs": flags.epochs, "rounds": flags.rounds, "sides": results})


if __name__ == "__main__":
    main()
