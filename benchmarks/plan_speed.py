"""Planning, beside an epoch of DistilBERT and at scale: `python -m benchmarks.plan_speed`.

Planning is everything between `train()` and the first step.
"""

import contextlib
import tempfile
import time
from typing import Any

import numpy as np
from datasets import load_from_disk
from transformers import Trainer, TrainerCallback

from benchmarks.common import load, record
from benchmarks.speed_common import DISTILBERT, in_fresh_process, peak_megabytes, tokenized, trainer_arguments
from msft_trainer import StretchTrainer

SIZES = (100_000, 1_000_000)


class FirstStep(Exception):
    pass


class StopAtFirstStep(TrainerCallback):
    def on_step_begin(self, *args: Any, **kwargs: Any) -> None:
        raise FirstStep


def save_rows(folder: str, rows: int | None) -> int:
    """Emotion author's training rows, repeated up to `rows`. Returns the number of tokens."""
    dataset = tokenized(load("emotion_author"), DISTILBERT)
    chosen = np.arange(rows or len(dataset)) % len(dataset)
    dataset.select(chosen).save_to_disk(folder)
    return int(np.array([len(tokens) for tokens in dataset["input_ids"]])[chosen].sum())


def measure(folder: str, planning: bool) -> dict[str, float]:
    dataset = load_from_disk(folder)
    common = trainer_arguments(DISTILBERT, dataset, f"{folder}/run", num_train_epochs=1)
    trainer = StretchTrainer(**common, callbacks=[StopAtFirstStep()]) if planning else Trainer(**common)
    started = time.perf_counter()
    with contextlib.suppress(FirstStep):
        trainer.train()
    return {
        "rows": len(dataset),
        "seconds": round(time.perf_counter() - started, 2),
        "peak_megabytes": peak_megabytes(),
    }


def main() -> None:
    results: dict[str, Any] = {"planning": []}
    for rows in (None, *SIZES):
        with tempfile.TemporaryDirectory() as folder:
            tokens = in_fresh_process(save_rows, folder, rows)
            results["planning"].append({"tokens": tokens, **in_fresh_process(measure, folder, True)})
            if rows is None:
                results["epoch"] = in_fresh_process(measure, folder, False)
    print(results)
    print(f"Planning takes {results['planning'][0]['seconds'] / results['epoch']['seconds']:.1%} of an epoch.")
    record("plan_speed", results)


if __name__ == "__main__":
    main()
