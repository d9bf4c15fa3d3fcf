"""One run of a comparison, in a process of its own."""

import logging
import multiprocessing
import os
import shutil
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from threadpoolctl import threadpool_limits
from transformers import TrainerCallback
from transformers.utils import logging as transformers_logging

from msft_trainer.errors import UsageError
from msft_trainer.runs.jobs import LOG_FILE, Job
from msft_trainer.runs.single_run import train
from msft_trainer.runs.splits import Splits
from msft_trainer.training.checkpoint import checkpoints

ERROR_FILE = "error.txt"
_TRAINING_SHARE = 0.9  # The rest of a run's progress is left for scoring.


class _Progress(TrainerCallback):
    """Tells the scheduler how far the run is, and ends the run if the scheduler has gone."""

    def __init__(self, shared_value: Any) -> None:
        self._shared = shared_value

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._shared.value = _TRAINING_SHARE * state.global_step / state.max_steps
        parent = multiprocessing.parent_process()
        if parent is not None and not parent.is_alive():
            sys.exit("The comparison was stopped.")


def work(job: Job, splits: Splits, threads: int, gpu: str | None, progress: Any) -> None:
    """Trains and scores one job. On a failure it writes the cause to `ERROR_FILE`, and exits with code 1."""
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    transformers_logging.disable_progress_bar()
    # A run left over from a comparison that was killed may still be ending.
    with FileLock(job.folder / ".lock"):
        _send_output_to(job.folder / LOG_FILE)
        try:
            if not job.is_finished:
                train(job.recipe, splits, scored=("held_out", "test", "anti"), callbacks=[_Progress(progress)])
        except Exception as error:
            traceback.print_exc()
            (job.folder / ERROR_FILE).write_text(_cause(error), encoding="utf-8")
            sys.exit(1)
        for checkpoint in checkpoints(job.folder):
            shutil.rmtree(checkpoint)


def _send_output_to(path: Path) -> None:
    """Appends all that this process prints or logs to a file."""
    log = path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
    # Not dup2: the streams would keep the terminal's encoding, and on Windows its handle.
    sys.stdout = log
    sys.stderr = log
    logging.basicConfig(format="%(message)s", stream=log, force=True)
    logging.getLogger("msft_trainer").setLevel(logging.INFO)
    transformers_logging.disable_default_handler()
    transformers_logging.enable_propagation()


def _cause(error: Exception) -> str:
    if isinstance(error, UsageError):
        return str(error)
    return f"{type(error).__name__}: {error}"
