"""A step with `stretch` or `prior`, beside the stock Trainer's on the same batch: `python -m benchmarks.step_speed`.

Each side trains in a process of its own, and they take one step each in turn, so that a busy moment slows all alike.
A second stock side shows the noise. `--without_layers` takes the encoder's layers out and leaves all that a method
adds, which then stands clear of that noise.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from transformers import Trainer, TrainerCallback

import msft_trainer
from benchmarks.common import load, record
from benchmarks.speed_common import MINILM, peak_megabytes, tokenized, trainer_arguments

SIDES = ("stock", "stretch", "prior", "stock again")
STEPS, STEPS_WITHOUT_LAYERS = 60, 200
_PATIENCE_SECONDS = 600


class TakeTurns(TrainerCallback):
    """Times from one step's end to the next one's, less the wait, so that loading the batch counts too."""

    def __init__(self, place: int, barrier: Any) -> None:
        self.seconds: list[float] = []
        self._place, self._barrier = place, barrier
        self._started = 0.0

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step > 1:  # The first steps run all at once, and warm up.
            self.seconds.append(time.perf_counter() - self._started)
            self._sit_out(len(SIDES) - self._place - 1)
        self._sit_out(1)
        if state.global_step < state.max_steps:
            self._sit_out(self._place)
        self._started = time.perf_counter()

    def _sit_out(self, turns: int) -> None:
        for _ in range(turns):
            self._barrier.wait(_PATIENCE_SECONDS)


def measure(side: str, barrier: Any, steps: int, config: dict[str, Any]) -> tuple[np.ndarray, int]:
    dataset, turns = tokenized(load("emotion_author"), MINILM), TakeTurns(SIDES.index(side), barrier)
    with tempfile.TemporaryDirectory() as folder:
        common = trainer_arguments(MINILM, dataset, folder, config, max_steps=steps + 1)
        common["callbacks"] = [turns]
        is_stock = side.startswith("stock")
        (Trainer(**common) if is_stock else msft_trainer.MitigationTrainer(**common, method=side)).train()
    return np.array(turns.seconds), peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without_layers", action="store_true")
    without_layers = parser.parse_args().without_layers
    steps, config = (STEPS_WITHOUT_LAYERS, {"num_hidden_layers": 0}) if without_layers else (STEPS, {})
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(SIDES), mp_context=context) as pool:
        measured = list(
            pool.map(partial(measure, barrier=manager.Barrier(len(SIDES)), steps=steps, config=config), SIDES)
        )
    stock_seconds, stock_peak = measured[0]
    resamples = np.random.default_rng(0).integers(steps, size=(2_000, steps))
    results = {}
    for side, (seconds, peak) in zip(SIDES, measured, strict=True):
        ratios = seconds[resamples].sum(axis=1) / stock_seconds[resamples].sum(axis=1)
        results[side] = {
            "seconds_per_step": round(float(seconds.mean()), 4),
            "time_ratio": round(float(seconds.sum() / stock_seconds.sum()), 3),
            "time_ratio_interval": np.quantile(ratios, [0.025, 0.975]).round(3).tolist(),
            "peak_megabytes": peak,
            "memory_ratio": round(peak / stock_peak, 3),
        }
    print(*results.items(), sep="\n")
    record("step_speed_without_layers" if without_layers else "step_speed", results)


if __name__ == "__main__":
    main()
