"""A step with `stretch` or `prior`, beside the stock Trainer's on the same batch: `python -m benchmarks.step_speed`."""

import tempfile
import time
from typing import Any

import numpy as np
from transformers import Trainer, TrainerCallback

from benchmarks.common import load, record
from benchmarks.speed_common import in_fresh_process, peak_megabytes, tokenized, trainer_arguments
from msft_trainer import MitigationTrainer
from msft_trainer.experiment.recipe import DEFAULT_MODEL

SIDES = ("stock", "stretch", "prior")
STEPS, ROUNDS = 30, 5


class StepClock(TrainerCallback):
    """From one step's end to the next one's, so that loading the batch counts too."""

    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.ends.append(time.perf_counter())


def measure(side: str) -> tuple[np.ndarray, int]:
    dataset, clock = tokenized(load("emotion_author"), DEFAULT_MODEL), StepClock()
    with tempfile.TemporaryDirectory() as folder:
        common = trainer_arguments(DEFAULT_MODEL, dataset, folder, max_steps=STEPS + 1)
        common["callbacks"] = [clock]
        (Trainer(**common) if side == "stock" else MitigationTrainer(**common, method=side)).train()
    return np.diff(clock.ends), peak_megabytes()


def main() -> None:
    rounds = [{side: in_fresh_process(measure, side) for side in SIDES} for _ in range(ROUNDS)]
    results = {
        side: {
            "seconds_per_step": round(np.median([runs[side][0] for runs in rounds], axis=0).mean(), 4),
            "seconds_per_step_by_round": [round(runs[side][0].mean(), 4) for runs in rounds],
            "peak_megabytes": np.median([runs[side][1] for runs in rounds]),
        }
        for side in SIDES
    }
    for side, figures in results.items():
        time_ratio, memory_ratio = (
            figures[key] / results["stock"][key] for key in ("seconds_per_step", "peak_megabytes")
        )
        print(f"{side}: {time_ratio:.3f}x the time, {memory_ratio:.3f}x the memory; {figures}")
    record("step_speed", results)


if __name__ == "__main__":
    main()
