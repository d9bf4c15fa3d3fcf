"""Lays out the runs of a comparison. A run's folder is named by all that decides its result."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.experiment.directory import RESULTS_FILE
from msft_trainer.experiment.recipe import Recipe, starting_config
from msft_trainer.experiment.recipe_trainer import saved_columns
from msft_trainer.experiment.splits import Splits
from msft_trainer.models.loading import COLUMNS_KEY, hub_revision
from msft_trainer.validation import check_count

logger = logging.getLogger(__name__)

PAPER_ALPHAS = (0.1, 0.5, 2.0, 10.0, 100.0, 1000.0)
PLAIN = "none"
_TRAINS_AS_RELEASE = "0.1.0"
"""Raise it when the same settings come to train another model, so that older runs are not reused."""
_NEWER_SETTINGS = ("word_lists", "balance", "patterns")
_NO_BEARING_ON_RESULTS = ("output_dir", "disable_tqdm", "report_to", "run_name", "log_level", "resume_from_checkpoint")


@dataclass
class SweepArguments:
    methods: list[str] | None = field(
        default=None,
        metadata={
            "help": "The methods to set beside plain training; erase+prior combines two. Default: stretch prior."
        },
    )
    seeds: list[int] | None = field(
        default=None, metadata={"help": "Each method trains once per seed. Default: 0 1 2."}
    )
    alpha_grid: bool = field(default=False, metadata={"help": "Also run stretch at each alpha of the paper's grid."})
    alphas: list[float] | None = field(default=None, metadata={"help": "Also run stretch at each of these alphas."})
    jobs: int | None = field(
        default=None, metadata={"help": "Runs side by side. By default as many as the cores or GPUs and memory allow."}
    )

    def __post_init__(self) -> None:
        for seed in self.seeds or []:
            check_count("Each of --seeds", seed, low=0)
        if self.jobs is not None:
            check_count("--jobs", self.jobs)


@dataclass
class Job:
    name: str
    """The line of the table that this run belongs to."""
    seed: int
    recipe: Recipe
    folder: Path
    unpinned_folder: Path
    """Its folder if the Hub model's revision was not known when it was trained."""

    @property
    def is_finished(self) -> bool:
        return (self.folder / RESULTS_FILE).exists()


def lay_out(recipe: Recipe, sweep: SweepArguments, splits: Splits, output_dir: Path) -> list[Job]:
    """The jobs, seed by seed, so that a comparison cut short has something for every method."""
    variants = _variants(recipe, sweep)
    for variant in variants.values():
        variant.method.check_target(splits.target)
    shared = {"data": splits.fingerprint(), "model": _model_identity(recipe.model.model_name_or_path)}
    columns = saved_columns(splits)
    seeds = sweep.seeds or ([recipe.training["seed"]] if "seed" in recipe.training else [0, 1, 2])
    jobs = []
    for seed in dict.fromkeys(seeds):
        for name, variant in variants.items():
            training = {key: value for key, value in recipe.training.items() if key not in _NO_BEARING_ON_RESULTS}
            seeded = replace(variant, training={**training, "seed": seed})
            folder, unpinned, other = (
                output_dir / "runs" / f"{name.replace(' ', '-')}-seed{seed}-{_digest(seeded, known)}"
                for known in (shared, shared | {"model": None}, shared | {"columns": columns})
            )
            folder = other if _reads_other_columns(folder, columns) else folder
            seeded.training = {
                **recipe.training,
                **seeded.training,
                "output_dir": str(folder),
                "disable_tqdm": True,
                "resume_from_checkpoint": "last",
            }
            jobs.append(Job(name, seed, seeded, folder, unpinned))
    return jobs


def job_of(recipe: Recipe, data: str) -> Job:
    """One run on data of this fingerprint, for rows that have no `Splits`."""
    name, seed = "+".join(recipe.method.method or []), recipe.training.get("seed", 42)
    training = {key: value for key, value in recipe.training.items() if key not in _NO_BEARING_ON_RESULTS}
    shared = {"data": data, "model": _model_identity(recipe.model.model_name_or_path)}
    folder = recipe.output_dir / "runs" / f"{name}-seed{seed}-{_digest(replace(recipe, training=training), shared)}"
    training = {**recipe.training, "output_dir": str(folder), "resume_from_checkpoint": "last"}
    return Job(name, seed, replace(recipe, training=training), folder, folder)


def adopt_unpinned_runs(jobs: list[Job]) -> None:
    for job in jobs:
        if job.unpinned_folder.exists() and not job.folder.exists():
            job.unpinned_folder.rename(job.folder)
            logger.warning("%s did not record its model's revision. If that has changed, delete it.", job.folder)


def _reads_other_columns(folder: Path, columns: dict[str, Any]) -> bool:
    """The same rows can come under other names, and a model remembers those that it was trained with."""
    is_finished = (folder / RESULTS_FILE).exists() and any(folder.glob("*config.json"))
    return is_finished and getattr(starting_config(str(folder)), COLUMNS_KEY, columns) != columns


def _variants(recipe: Recipe, sweep: SweepArguments) -> dict[str, Recipe]:
    if sweep.methods and recipe.method.method:
        raise UsageError("Give the methods to compare as --methods alone, without --method.")
    alphas = [*(PAPER_ALPHAS if sweep.alpha_grid else []), *(sweep.alphas or [])]
    names = sweep.methods or recipe.method.method or ([] if alphas else ["stretch", "prior"])
    choices = {name: (name.split("+"), recipe.method.alpha) for name in [PLAIN, *names]}
    if alphas:
        if "stretch" in choices:
            alphas.append(replace(recipe.method, method=choices.pop("stretch")[0]).stretch_alpha or 0.0)
        choices |= {f"stretch alpha={alpha:g}": (["stretch"], alpha) for alpha in sorted(alphas)}
    recipe.method.check_options_apply([method for methods, _ in choices.values() for method in methods])
    variants = {
        name: replace(recipe, method=replace(recipe.method, method=methods, alpha=alpha))
        for name, (methods, alpha) in choices.items()
    }
    return variants


def _digest(recipe: Recipe, shared: dict[str, Any]) -> str:
    decisive = {
        **shared,
        "release": _TRAINS_AS_RELEASE,
        "model_arguments": asdict(recipe.model),
        "max_seq_length": recipe.data.max_seq_length,
        "methods": [[type(config).__name__, _settings(config)] for config in recipe.method.configs()],
        "plan": _settings(recipe.plan_config()),
        "scoring": [recipe.method.every_phrase or None, recipe.method.average_last_epochs],
        "training": recipe.training,
    }
    return hashlib.sha256(json.dumps(decisive, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _settings(config: Any) -> dict[str, Any]:
    """A newer setting that is not in use must not rename the runs of earlier releases."""
    return {name: value for name, value in asdict(config).items() if value or name not in _NEWER_SETTINGS}


def _model_identity(name_or_path: str) -> Any:
    if not Path(name_or_path).is_dir():
        return hub_revision(name_or_path)
    files = sorted(path for path in Path(name_or_path).iterdir() if path.is_file())
    return [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files]
