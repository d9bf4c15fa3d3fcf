"""Lays out the runs of a comparison."""

import logging
from dataclasses import replace
from pathlib import Path

from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.errors import UsageError
from msft_trainer.runs.jobs import PLAIN, Job, job_of
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.recipe_trainer import saved_columns
from msft_trainer.runs.splits import Splits

logger = logging.getLogger(__name__)

PAPER_ALPHAS = (0.1, 0.5, 2.0, 10.0, 100.0, 1000.0)


def lay_out(recipe: Recipe, sweep: SweepArguments, splits: Splits, output_dir: Path) -> list[Job]:
    """The jobs, seed by seed, so that a comparison cut short has something for every method."""
    variants = _variants(recipe, sweep)
    for variant in variants.values():
        variant.method.check_target(splits.target)
    fingerprint = splits.fingerprint()
    columns = saved_columns(splits)
    return [
        job_of(variant, name, seed, fingerprint, columns, output_dir)
        for seed in _seeds(recipe, sweep)
        for name, variant in variants.items()
    ]


def _seeds(recipe: Recipe, sweep: SweepArguments) -> list[int]:
    if sweep.seeds:
        return list(dict.fromkeys(sweep.seeds))
    if "seed" in recipe.training:
        return [recipe.training["seed"]]
    return [0, 1, 2]


def adopt_unpinned_runs(jobs: list[Job]) -> None:
    for job in jobs:
        if job.unpinned_folder.exists() and not job.folder.exists():
            job.unpinned_folder.rename(job.folder)
            logger.warning("%s did not record its model's revision. If that has changed, delete it.", job.folder)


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
