"""Trains a causal model with LoRA and `stretch` on two CPU processes, and then checks it and predicts with it.

Run it as `python -m benchmarks.lora_launch`. It trains on a sample of SST-2, and scores on all of its dev set.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import load, msft, record

RECIPES = Path(__file__).parents[1] / "recipes"
TRAINING_ROWS = 2_000
CUE = "honestly"
PREDICTIONS = 600


def train(rows: Path, folder: Path) -> None:
    launch = ["-m", "accelerate.commands.launch", "--config_file", RECIPES / "accelerate" / "cpu.yaml"]
    command = ["-m", "msft_trainer", "train", "--config", RECIPES / "lora_two_processes.yaml", "--use_cpu"]
    files = ["--train_file", rows, "--output_dir", folder]
    environment = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", **os.environ}
    subprocess.run([sys.executable, *map(str, [*launch, *command, *files])], check=True, env=environment)


def measure(folder: Path) -> dict[str, Any]:
    rows, dev, model = folder / "train.csv", folder / "dev.csv", folder / "model"
    load("sst2").sample(TRAINING_ROWS, random_state=0).to_csv(rows, index=False)
    load("sst2", "dev").to_csv(dev, index=False)

    train(rows, model)
    msft("predict", dev, "--model_name_or_path", model, "--output_dir", folder / "predicted")
    budget = ["--shortcuts", CUE, "--max_predictions", PREDICTIONS]
    msft("check", dev, "--model_name_or_path", model, *budget, "--output_dir", folder / "checked")

    trained = json.loads((model / "all_results.json").read_bytes())
    predicted = json.loads((folder / "predicted" / "predict_results.json").read_bytes())
    checked = json.loads((folder / "checked" / "check.json").read_bytes())
    return {
        **{name: trained[name] for name in ("world_size", "alpha", "bf16", "train_samples", "excess_share")},
        **{name: predicted[name] for name in ("accuracy", "macro_f1", "majority_accuracy")},
        "verdict": checked["results"][0]["verdict"],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(Path(scratch))
    record("lora_launch", results)
    print(results)
