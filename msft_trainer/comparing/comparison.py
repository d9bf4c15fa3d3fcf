"""Methods x seeds on one data set."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.comparing.built_anti_test import BuiltAntiTest
from msft_trainer.comparing.scheduler import run_jobs
from msft_trainer.comparing.summary import BUILT, Finished, by_group, summarise
from msft_trainer.comparing.sweep import adopt_unpinned_runs, lay_out
from msft_trainer.data.near_copies import near_copy_ids
from msft_trainer.data.output import write_json, write_text
from msft_trainer.errors import UsageError
from msft_trainer.methods import method_class
from msft_trainer.plan.plan import MIN_LABEL_INFORMATION, Plan
from msft_trainer.runs.jobs import Job
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.single_run import weak_result
from msft_trainer.runs.splits import Splits
from msft_trainer.text.phrases import quoted

COMPARISON_FILE = "compare.json"
_NEAR_COPIES_MARKER = ".near_copies_together"
_UNRECORDED_FLAGS = ("output_dir", "hub_token")


def compare(recipe: Recipe, sweep: SweepArguments) -> dict[str, Any]:
    """Trains the runs that are not yet finished, and returns what it wrote to `compare.json`."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("msft compare starts its own processes. Run it without accelerate launch.")
    output_dir = recipe.output_dir
    splits = Splits.of(recipe)
    recipe = recipe.able_to_read(splits.tables["train"])
    marker = output_dir / "runs" / _NEAR_COPIES_MARKER
    near_copies = _keeps_near_copies_together(marker)
    if "anti" not in splits.tables:
        splits = splits.with_held_out(recipe.method.plan_seed, near_copies=near_copies)
    jobs = lay_out(recipe, sweep, splits, output_dir)
    recipe.training_arguments()  # A bad flag should fail once, here.

    if near_copies:
        write_text(marker, "")
    adopt_unpinned_runs(jobs)
    failures = run_jobs(jobs, splits, sweep.jobs)

    done = [job for job in jobs if job.is_finished]
    built = None
    if done and "held_out" in splits.tables:
        methods = {name for job in jobs for name in job.recipe.method.method or []}
        built = BuiltAntiTest.of(recipe, splits, methods)
    comparison = {
        **_description(recipe, splits, built),
        **_summary(recipe, splits, done, built),
        "runs": [_run_record(job, failures) for job in jobs],
    }
    write_json(output_dir / COMPARISON_FILE, comparison)
    return comparison


def _keeps_near_copies_together(marker: Path) -> bool:
    """Whether near-copies stay on one side of the split. Runs from before the marker go on with the rows they had."""
    has_runs = any(marker.parent.glob("*-seed*"))
    return marker.exists() or not has_runs


def _description(recipe: Recipe, splits: Splits, built: BuiltAntiTest | None) -> dict[str, Any]:
    """Returns the part of `compare.json` that says what was compared."""
    return {
        **splits.target.stamp(),
        "data": recipe.data_name,
        "model": recipe.model.model_name_or_path,
        "labels": splits.target.names,
        "rows": {name: len(table.frame) for name, table in splits.tables.items()},
        "groups": _group_source(recipe),
        "treated_words": recipe.method.every_phrase or [],
        "built_anti_test": built.description() if built else None,
        "training": {flag: value for flag, value in recipe.training.items() if flag not in _UNRECORDED_FLAGS},
    }


def _run_record(job: Job, failures: dict[str, str]) -> dict[str, Any]:
    return {
        "name": job.name,
        "seed": job.seed,
        "folder": f"runs/{job.folder.name}",
        "error": failures.get(job.folder.name),
    }


def _summary(recipe: Recipe, splits: Splits, done: list[Job], built: BuiltAntiTest | None) -> dict[str, Any]:
    """Returns the ranked methods, each with its figures by group, and the cautions."""
    runs = _load_runs(recipe, splits, done, built)
    summary = summarise(runs, splits.target, built.holders if built else None)
    split = summary["ranked_by"]
    for entry in summary["methods"]:
        group_names = _group_names(recipe, splits, split, done[0])
        entry["groups"] = by_group(runs[entry["name"]], split, splits.target, group_names)
        if _lacks_telling_groups(recipe, entry):
            summary["cautions"].append(
                f"The groups explain {entry['label_information']:.1%} of the label, so {entry['name']} can do next to "
                "nothing. Run `msft audit` to name the shortcut and the method for it."
            )

    recipes = {job.name: job.recipe for job in done}
    for name, variant in recipes.items():
        weakness = weak_result(variant, splits.target, runs[name][0].results)
        if weakness:
            summary["cautions"].append(f"{name} is {weakness}")
    return summary


def _load_runs(
    recipe: Recipe, splits: Splits, done: list[Job], built: BuiltAntiTest | None
) -> dict[str, list[Finished]]:
    """Returns each method's finished runs, scored on the built anti-test too if there is one."""
    tables = {name: table for name, table in splits.tables.items() if name != "train"}
    if built:
        tables[BUILT] = built.table
    # Near-copies are not independent rows, so the intervals draw them together.
    families = {name: near_copy_ids(table.texts) for name, table in tables.items()}
    use_cpu = bool(recipe.training.get("use_cpu"))

    runs: dict[str, list[Finished]] = defaultdict(list)
    if not done:
        return runs
    first = Finished.load(done[0].folder)
    for job in tqdm(done, desc="Scoring the built anti-test", leave=False, disable=None if built else True):
        run = Finished.load(job.folder)
        run.take_groups_of(first, splits.target)
        if built:
            answers = built.predictions(job.folder, bf16=run.results["bf16"], use_cpu=use_cpu)
            run.add_split(BUILT, built.labels, np.array(answers), splits.target)
        for name, rows in run.predictions.items():
            rows["families"] = families[name]
        runs[job.name].append(run)
    return runs


def _lacks_telling_groups(recipe: Recipe, entry: dict[str, Any]) -> bool:
    """Whether a method works only through groups that go with the label, and its groups do not."""
    if recipe.method.every_phrase or entry["label_information"] >= MIN_LABEL_INFORMATION:
        return False
    return all(method_class(name).needs_telling_groups for name in entry["method"].split("+"))


def _group_source(recipe: Recipe) -> str:
    """Returns where the groups come from, in words for the report."""
    if recipe.data.group_column_name:
        return f"the column {recipe.data.group_column_name}"
    if recipe.method.grouping_shortcuts:
        return "the audit's cues"
    if recipe.method.every_phrase:
        return "the declared shortcuts"
    return "the plan's clusters"


def _group_names(recipe: Recipe, splits: Splits, split: str, job: Job) -> list[str]:
    """Returns the names of the groups that a run is scored by, in the order in which it numbers them."""
    values = splits.groups(split)
    if values is not None:
        return np.unique(values).tolist()
    if recipe.method.every_phrase:
        phrases = quoted(recipe.method.every_phrase, 3)
        return [f"without {phrases}", f"with {phrases}"]
    typical_words = Plan.load(job.folder).typical_words
    return [f"cluster {number} ({', '.join(words[:3])})" for number, words in enumerate(typical_words)]
