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
_BAR_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"


@dataclass
class _Running:
    """A job and its process."""

    job: Job
    process: Any
    progress: Any
    """A shared value from 0 to 1, which the process sets."""

    def cause_of_failure(self) -> str:
        error_file = self.job.folder / worker.ERROR_FILE
        if error_file.exists():
            return error_file.read_text(encoding="utf-8")
        return f"The process ended with code {self.process.exitcode}. If it ran out of memory, lower --jobs."


class _Slots:
    """The jobs that wait, and those that run. Each slot runs one at a time, on its share of the machine."""

    def __init__(self, waiting: list[Job], splits: Splits, at_once: int | None) -> None:
        self._waiting = list(waiting)
        self._running: dict[int, _Running] = {}
        self._total = len(waiting)
        self._splits = splits
        self._context = _process_context()

        if waiting[0].recipe.training.get("use_cpu") or not has_accelerator():
            self._gpus = []
            wanted = at_once or _room_on_cpu(waiting[0])
        else:
            self._gpus = _visible_gpus()
            wanted = at_once or max(len(self._gpus), 1)
        self.count = min(wanted, len(waiting))
        self._threads = max(_cores() // self.count, 1)

    @property
    def have_work(self) -> bool:
        return bool(self._waiting or self._running)

    @property
    def progress(self) -> float:
        """How many jobs have ended, with a fraction for each that runs."""
        left_of_running = sum(1 - run.progress.value for run in self._running.values())
        return self._total - len(self._waiting) - left_of_running

    def fill(self) -> None:
        """Starts a waiting job in each free slot."""
        for slot in range(self.count):
            if self._waiting and slot not in self._running:
                self._running[slot] = self._start(self._waiting.pop(0), slot)

    def take_ended(self) -> list[_Running]:
        """Waits up to a second for a process to end. Returns those that have, and frees their slots."""
        wait([run.process.sentinel for run in self._running.values()], timeout=1)
        ended = [slot for slot, run in self._running.items() if not run.process.is_alive()]
        return [self._running.pop(slot) for slot in ended]

    def stop(self) -> None:
        for run in self._running.values():
            run.process.terminate()
            run.process.join()

    def _start(self, job: Job, slot: int) -> _Running:
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / worker.ERROR_FILE).unlink(missing_ok=True)
        gpu = None
        if self._gpus:
            gpu = self._gpus[slot % len(self._gpus)]
        progress = self._context.RawValue("d", 0.0)
        arguments = (job, self._splits, self._threads, gpu, progress)
        process = self._context.Process(target=worker.work, args=arguments)
        process.start()
        return _Running(job, process, progress)


def run_jobs(jobs: list[Job], splits: Splits, at_once: int | None) -> dict[str, str]:
    """Runs the unfinished jobs. Returns the cause of each failure, by the name of the job's folder."""
    waiting = [job for job in jobs if not job.is_finished]
    if not waiting:
        return {}
    total = len(waiting)
    slots = _Slots(waiting, splits, at_once)
    tqdm.write(f"{len(jobs) - total} of {len(jobs)} runs are done. Training {total}, {slots.count} at a time.")

    failures = {}
    started = time.monotonic()
    try:
        with tqdm(total=total, bar_format=_BAR_FORMAT, smoothing=0, leave=False, disable=None) as bar:
            while slots.have_work:
                slots.fill()
                ended = slots.take_ended()
                progress = slots.progress
                bar.update(progress - bar.n)
                for run in ended:
                    outcome = "done"
                    if not run.job.is_finished:
                        cause = run.cause_of_failure()
                        failures[run.job.folder.name] = cause
                        outcome = f"failed: {cause}"
                    left = _time_left(started, progress, total)
                    tqdm.write(f"[{left} left] {run.job.name}, seed {run.job.seed}: {outcome}")
    finally:
        slots.stop()
    return failures


def _time_left(started: float, progress: float, total: int) -> str:
    elapsed = time.monotonic() - started
    return tqdm.format_interval(elapsed * (total - progress) / progress)


def _process_context() -> Any:
    # A fork server imports the libraries once for all runs. Accelerators and macOS do not survive a fork.
    can_fork = sys.platform == "linux" and not has_accelerator()
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    context.set_forkserver_preload([worker.__name__])
    return context


def _room_on_cpu(job: Job) -> int:
    """Returns how many runs like this one the cores and the free memory allow at once."""
    config = starting_config(job.recipe.model.model_name_or_path)
    with torch.device("meta"):
        model = AutoModelForSequenceClassification.from_config(config)
    bytes_per_run = _BYTES_PER_PROCESS + _BYTES_PER_PARAMETER * model.num_parameters()
    fit_in_memory = psutil.virtual_memory().available // bytes_per_run
    return max(min(_cores(), fit_in_memory), 1)


def _cores() -> int:
    """Returns the cores that may be used. torch's count heeds OMP_NUM_THREADS, and joblib's a container's quota."""
    return min(torch.get_num_threads(), cpu_count())


def _visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed:
        return listed.split(",")
    return [str(number) for number in range(torch.cuda.device_count())]
