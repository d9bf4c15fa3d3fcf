"""Lays out the runs of a comparison."""

import logging
from dataclasses import replace
from pathlib import Path

from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.errors import UsageError
from msft_trainer.runs.jobs import PLAIN, Job, job_of
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.runs.training import saved_columns

logger = logging.getLogger(__name__)

PAPER_ALPHAS = (0.1, 0.5, 2.0, 10.0, 100.0, 1000.0)
_DEFAULT_METHODS = ("stretch", "prior")
_DEFAULT_SEEDS = (0, 1, 2)


def lay_out(recipe: Recipe, sweep: SweepArguments, splits: Splits, output_dir: Path) -> list[Job]:
    """Returns the jobs, seed by seed, so that a comparison cut short has something for every method."""
    variants = _variants(recipe, sweep)
    for variant in variants.values():
        variant.method.check_target(splits.target)
    fingerprint = splits.fingerprint()
    columns = saved_columns(splits.target, splits.tables["train"])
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
    return list(_DEFAULT_SEEDS)


def adopt_unpinned_runs(jobs: list[Job]) -> None:
    """Renames the runs of a release that left the model's revision out of a folder's name, so that they are reused."""
    for job in jobs:
        if job.unpinned_folder.exists() and not job.folder.exists():
            job.unpinned_folder.rename(job.folder)
            logger.warning("%s did not record its model's revision. If that has changed, delete it.", job.folder)


def _variants(recipe: Recipe, sweep: SweepArguments) -> dict[str, Recipe]:
    """Returns the recipes to compare by their names, plain training first."""
    if sweep.methods and recipe.method.method:
        raise UsageError("Give the methods to compare as --methods alone, without --method.")
    alphas = _alphas(sweep)
    names = list(sweep.methods or recipe.method.method or [])
    if not names and not alphas:
        names = list(_DEFAULT_METHODS)

    choices = {}
    for name in [PLAIN, *names]:
        choices[name] = (name.split("+"), recipe.method.alpha)
    # Among other alphas, `stretch` is listed by the alpha that it would use.
    if alphas and "stretch" in choices:
        del choices["stretch"]
        stretch = replace(recipe.method, method=["stretch"])
        alphas.append(stretch.stretch_alpha or 0.0)
    for each in sorted(alphas):
        choices[f"stretch alpha={each:g}"] = (["stretch"], each)

    every_method = [method for methods, _ in choices.values() for method in methods]
    recipe.method.check_options_apply(every_method)
    variants = {}
    for name, (methods, alpha) in choices.items():
        arguments = replace(recipe.method, method=methods, alpha=alpha)
        variants[name] = replace(recipe, method=arguments)
    return variants


def _alphas(sweep: SweepArguments) -> list[float]:
    alphas = list(sweep.alphas or [])
    if sweep.alpha_grid:
        alphas += PAPER_ALPHAS
    return alphas
