"""Gives a run a folder that is named by all that decides its result, so that a finished run can be reused."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from msft_trainer.methods import build_methods
from msft_trainer.methods.base import with_embedder_for
from msft_trainer.models.loading import COLUMNS_KEY, model_identity
from msft_trainer.runs.directory import RESULTS_FILE
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.starting_model import starting_config

PLAIN = "none"
"""The method that is ordinary training."""
LOG_FILE = "train.log"
_TRAINS_AS_RELEASE = "0.1.0"
"""Raise it when the same settings come to train another model, so that older runs are not reused."""
_NEWER_SETTINGS = ("word_lists", "balance", "patterns")
_NO_BEARING_ON_RESULTS = ("output_dir", "disable_tqdm", "report_to", "run_name", "log_level", "resume_from_checkpoint")


@dataclass
class Job:
    """One run, and the folder that it writes to."""

    name: str
    """Its methods. In a comparison, this is the line of the table that it belongs to."""
    seed: int
    recipe: Recipe
    folder: Path
    unpinned_folder: Path
    """Its folder if the Hub model's revision was not known when it was trained."""

    @property
    def is_finished(self) -> bool:
        return (self.folder / RESULTS_FILE).exists()


def job_of(recipe: Recipe, name: str, seed: int, fingerprint: str, columns: dict[str, Any], output_dir: Path) -> Job:
    """Returns the job that trains a recipe on the rows with this fingerprint, whose columns have these names."""
    training = {key: value for key, value in recipe.training.items() if key not in _NO_BEARING_ON_RESULTS}
    training["seed"] = seed
    seeded = replace(recipe, training=training)

    def folder_for(inputs: dict[str, Any]) -> Path:
        return output_dir / "runs" / f"{name.replace(' ', '-')}-seed{seed}-{_digest(seeded, inputs)}"

    inputs = {"data": fingerprint, "model": model_identity(recipe.model.model_name_or_path)}
    folder = folder_for(inputs)
    if _reads_other_columns(folder, columns):
        folder = folder_for(inputs | {"columns": columns})
    unpinned_folder = folder_for(inputs | {"model": None})

    own_settings = {"seed": seed, "output_dir": str(folder), "disable_tqdm": True, "resume_from_checkpoint": "last"}
    return Job(name, seed, replace(recipe, training=recipe.training | own_settings), folder, unpinned_folder)


def _reads_other_columns(folder: Path, columns: dict[str, Any]) -> bool:
    """The same rows can come under other names, and a model remembers those that it was trained with."""
    is_finished = (folder / RESULTS_FILE).exists() and any(folder.glob("*config.json"))
    return is_finished and getattr(starting_config(str(folder)), COLUMNS_KEY, columns) != columns


def _digest(recipe: Recipe, shared: dict[str, Any]) -> str:
    decisive = {
        **shared,
        "release": _TRAINS_AS_RELEASE,
        "model_arguments": asdict(recipe.model),
        "max_seq_length": recipe.data.max_seq_length,
        "methods": [[type(config).__name__, _settings(config)] for config in recipe.method.configs()],
        "plan": _settings(with_embedder_for(build_methods(recipe.method.configs()), recipe.plan_config())),
        "scoring": [recipe.method.every_phrase or None, recipe.method.average_last_epochs],
        "training": recipe.training,
    }
    return hashlib.sha256(json.dumps(decisive, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _settings(config: Any) -> dict[str, Any]:
    """A newer setting that is not in use must not rename the runs of earlier releases."""
    return {name: value for name, value in asdict(config).items() if value or name not in _NEWER_SETTINGS}
