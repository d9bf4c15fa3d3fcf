"""Runs jobs side by side, each in its own process, so that one failure does not stop the rest."""

import multiprocessing
import os
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

import psutil
import torch
from joblib import cpu_count
from tqdm.auto import tqdm
from transformers import AutoModelForSequenceClassification

from msft_trainer.comparing import worker
from msft_trainer.models.hardware import has_accelerator
from msft_trainer.runs.jobs import Job
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.starting_model import starting_config

# Weights, gradients and Adam's two moments in fp32, and as much again for activations.
_BYTES_PER_PARAMETER = 32
_BYTES_PER_PROCESS = 2 * 2**30


@dataclass
class _Running:
    job: Job
    process: Any
    progress: Any


def run_jobs(jobs: list[Job], splits: Splits, at_once: int | None) -> dict[str, str]:
    """Runs the unfinished jobs. Returns the cause of each failure, by the name of the job's folder."""
    waiting = [job for job in jobs if not job.is_finished]
    if not waiting:
        return {}
    on_cpu = waiting[0].recipe.training.get("use_cpu") or not has_accelerator()
    gpus = [] if on_cpu else _visible_gpus()
    slots = min(at_once or (_room_on_cpu(waiting[0]) if on_cpu else max(len(gpus), 1)), len(waiting))
    threads = max(_cores() // slots, 1)
    # A fork server imports the libraries once for all runs. Accelerators and macOS do not survive a fork.
    context: Any = multiprocessing.get_context(
        "forkserver" if sys.platform == "linux" and not has_accelerator() else "spawn"
    )
    context.set_forkserver_preload([worker.__name__])

    tqdm.write(f"{len(jobs) - len(waiting)} of {len(jobs)} runs are done. Training {len(waiting)}, {slots} at a time.")
    running: dict[int, _Running] = {}
    failures: dict[str, str] = {}
    total, started = len(waiting), time.monotonic()
    bar_format = "{percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"
    try:
        with tqdm(total=total, bar_format=bar_format, smoothing=0, leave=False, disable=None) as bar:
            while waiting or running:
                for slot in [slot for slot in range(slots) if slot not in running][: len(waiting)]:
                    gpu = gpus[slot % len(gpus)] if gpus else None
                    running[slot] = _start(context, waiting.pop(0), splits, threads, gpu)
                wait([run.process.sentinel for run in running.values()], timeout=1)
                ended = [running.pop(slot) for slot, run in list(running.items()) if not run.process.is_alive()]
                progress = total - len(waiting) - sum(1 - run.progress.value for run in running.values())
                bar.update(progress - bar.n)
                for run in ended:
                    outcome = "done"
                    if not run.job.is_finished:
                        failures[run.job.folder.name] = _cause(run)
                        outcome = f"failed: {_cause(run)}"
                    left = tqdm.format_interval((time.monotonic() - started) * (total - progress) / progress)
                    tqdm.write(f"[{left} left] {run.job.name}, seed {run.job.seed}: {outcome}")
    finally:
        for run in running.values():
            run.process.terminate()
            run.process.join()
    return failures


def _start(context: Any, job: Job, splits: Splits, threads: int, gpu: str | None) -> _Running:
    job.folder.mkdir(parents=True, exist_ok=True)
    (job.folder / worker.ERROR_FILE).unlink(missing_ok=True)
    progress = context.RawValue("d", 0.0)
    process = context.Process(target=worker.work, args=(job, splits, threads, gpu, progress))
    process.start()
    return _Running(job, process, progress)


def _cause(run: _Running) -> str:
    error_file = run.job.folder / worker.ERROR_FILE
    if error_file.exists():
        return error_file.read_text(encoding="utf-8")
    return f"The process ended with code {run.process.exitcode}. If it ran out of memory, lower --jobs."


def _room_on_cpu(job: Job) -> int:
    with torch.device("meta"):
        model = AutoModelForSequenceClassification.from_config(starting_config(job.recipe.model.model_name_or_path))
    needed = _BYTES_PER_PROCESS + _BYTES_PER_PARAMETER * model.num_parameters()
    return max(min(_cores(), psutil.virtual_memory().available // needed), 1)


def _cores() -> int:
    """torch's own count heeds OMP_NUM_THREADS, and joblib's a container's quota."""
    return min(torch.get_num_threads(), cpu_count())


def _visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",") if listed else [str(number) for number in range(torch.cuda.device_count())]
