"""Run by `accelerate launch`. The second process fails while the first plans."""

import os
from pathlib import Path

import tiny

from msft_trainer import StretchTrainer
from msft_trainer.training import run_plan


def fail(*args, **kwargs):
    raise MemoryError("only the second process")


if __name__ == "__main__":
    if os.environ["RANK"] == "1":
        run_plan.on_main_process = fail
    tiny.trained(StretchTrainer, "out")
    Path("trained").touch()
