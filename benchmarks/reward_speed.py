"""A step with `poe` against one of TRL's own `RewardTrainer`: `python -m benchmarks.reward_speed`.

The two take turns on the same batches, and each step is timed in CPU seconds, with the loading of its batch.
"""

import tempfile
import time
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import TrainerCallback
from trl import RewardConfig, RewardTrainer

from benchmarks.common import record
from benchmarks.preference_sets import planted
from benchmarks.reward_trials import MINI_LM
from msft_trainer import MitigationMixin

ROUNDS, STEPS = 6, 10


class Mitigated(MitigationMixin, RewardTrainer):
    pass


class Clock(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.times.append(time.process_time())


def step_seconds(kind: Any, pairs: Dataset, **method: Any) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        quiet: dict[str, Any] = {
            "save_strategy": "no",
            "disable_tqdm": True,
            "report_to": "none",
            "use_cpu": True,
            "bf16": False,
        }
        args = RewardConfig(folder, max_steps=STEPS + 1, eos_token="[SEP]", pad_to_multiple_of=8, **quiet)
        kind(MINI_LM["model_name_or_path"], args, train_dataset=pairs, callbacks=[clock := Clock()], **method).train()
    return np.diff(clock.times)


if __name__ == "__main__":
    pairs = Dataset.from_pandas(planted("length", 0.9, 0)[:200])
    rounds = [(step_seconds(RewardTrainer, pairs), step_seconds(Mitigated, pairs, method="poe")) for _ in range(ROUNDS)]
    stock, mitigated = np.median(rounds, axis=0).sum(axis=1)
    record("reward_speed", {"stock_seconds": stock / STEPS, "ratio": mitigated / stock})
    print(f"A step takes {mitigated / stock:.3f} times as long.")
