"""Trains one recipe in this process, in a folder named by all that decides it, or reuses what is there."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from msft_trainer.data.output import write_json
from msft_trainer.runs.jobs import LOG_FILE, Job, job_of
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.single_run import train
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.training import saved_columns
from msft_trainer.training.checkpoint import checkpoints

logger = logging.getLogger(__name__)

_WARNINGS_FILE = "warnings.json"


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.messages:
            self.messages.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    package, collector = logging.getLogger("msft_trainer"), _Collector()
    package.addHandler(collector)
    try:
        yield collector.messages
    finally:
        package.removeHandler(collector)


def trained(recipe: Recipe, splits: Splits) -> Job:
    splits = splits.grouped_by(recipe)
    recipe.method.check_options_apply(recipe.method.method or [])
    recipe.method.check_target(splits.target)
    name = "+".join(recipe.method.method or [])
    seed = recipe.training.get("seed", 42)
    job = job_of(
        recipe,
        name,
        seed,
        splits.fingerprint(),
        saved_columns(splits.target, splits.tables["train"]),
        recipe.output_dir,
    )
    run_once(
        job, lambda: train(job.recipe, splits, scored=("held_out", "test", "anti")), recipe.training.get("disable_tqdm")
    )
    return job


def run_once(job: Job, run: Callable[[], object], disable_tqdm: bool | None) -> None:
    """A reused run gives its warnings again."""
    saved = job.folder / _WARNINGS_FILE
    if job.is_finished:
        logger.info("Reusing %s.", job.folder)
        for warning in json.loads(saved.read_bytes()) if saved.exists() else []:
            logger.warning("%s", warning)
    else:
        job.recipe.training["disable_tqdm"] = disable_tqdm
        job.folder.mkdir(parents=True, exist_ok=True)
        # The plan and the Trainer's logs would bury the report. Progress and warnings go to stderr, and stay.
        with (
            (job.folder / LOG_FILE).open("a", encoding="utf-8", errors="backslashreplace") as log,
            redirect_stdout(log),
            collected_warnings() as warnings,
        ):
            run()
        write_json(saved, warnings)
    for checkpoint in checkpoints(job.folder):
        shutil.rmtree(checkpoint)
