"""Methods x seeds on one data set."""

import os
from collections import defaultdict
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


def compare(recipe: Recipe, sweep: SweepArguments) -> dict[str, Any]:
    """Trains the runs that are not yet finished, and returns what it wrote to `compare.json`."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("msft compare starts its own processes. Run it without accelerate launch.")
    output_dir = recipe.output_dir
    splits = Splits.of(recipe)
    recipe = recipe.able_to_read(splits.tables["train"])
    # A comparison from before near-copies were kept together goes on with the rows that its models were trained on.
    marker = output_dir / "runs" / _NEAR_COPIES_MARKER
    near_copies = marker.exists() or not any(marker.parent.glob("*-seed*"))
    if "anti" not in splits.tables:
        splits = splits.with_held_out(recipe.method.plan_seed, near_copies=near_copies)
    jobs = lay_out(recipe, sweep, splits, output_dir)
    recipe.training_arguments()  # A bad flag should fail once, here.

    if near_copies:
        write_text(marker, "")
    adopt_unpinned_runs(jobs)
    failures = run_jobs(jobs, splits, sweep.jobs)

    finished, done = defaultdict(list), [job for job in jobs if job.is_finished]
    built = None
    if done and "held_out" in splits.tables:
        built = BuiltAntiTest.of(recipe, splits, {name for job in jobs for name in job.recipe.method.method or []})
    scored = splits.tables | ({BUILT: built.table} if built else {})
    families = {name: near_copy_ids(table.texts) for name, table in scored.items() if name != "train"}
    for job in tqdm(done, desc="Scoring the built anti-test", leave=False, disable=None if built else True):
        finished[job.name].append(run := Finished.load(job.folder))
        if built is not None:
            answers = built.predictions(
                job.folder, bf16=run.results["bf16"], use_cpu=bool(recipe.training.get("use_cpu"))
            )
            run.add_split(BUILT, built.labels, np.array(answers), splits.target)
        for name, rows in run.predictions.items():
            rows["families"] = families[name]
    summary = summarise(finished, splits.target, built.holders if built else None)
    for entry in summary["methods"]:
        split = summary["ranked_by"]
        entry["groups"] = by_group(
            finished[entry["name"]], split, splits.target, _group_names(recipe, splits, split, done[0])
        )
    summary["cautions"] += [
        f"The groups explain {entry['label_information']:.1%} of the label, so {entry['name']} can do next to nothing. "
        "Run `msft audit` to name the shortcut and the method for it."
        for entry in summary["methods"]
        if entry["label_information"] < MIN_LABEL_INFORMATION
        and not recipe.method.every_phrase
        and all(method_class(name).needs_telling_groups for name in entry["method"].split("+"))
    ]
    weak = {job.name: weak_result(job.recipe, splits.target, finished[job.name][0].results) for job in done}
    summary["cautions"] += [f"{name} is {weakness}" for name, weakness in weak.items() if weakness]
    comparison = {
        **splits.target.stamp(),
        "data": recipe.data_name,
        "model": recipe.model.model_name_or_path,
        "labels": splits.target.names,
        "rows": {name: len(table.frame) for name, table in splits.tables.items()},
        "groups": _group_source(recipe),
        "treated_words": recipe.method.every_phrase or [],
        "built_anti_test": built and built.description(),
        "training": {key: value for key, value in recipe.training.items() if key not in ("output_dir", "hub_token")},
        **summary,
        "runs": [
            {
                "name": job.name,
                "seed": job.seed,
                "folder": f"runs/{job.folder.name}",
                "error": failures.get(job.folder.name),
            }
            for job in jobs
        ],
    }
    write_json(output_dir / COMPARISON_FILE, comparison)
    return comparison


def _group_source(recipe: Recipe) -> str:
    if recipe.data.group_column_name:
        return f"the column {recipe.data.group_column_name}"
    if recipe.method.grouping_shortcuts:
        return "the audit's cues"
    return "the declared shortcuts" if recipe.method.every_phrase else "the plan's clusters"


def _group_names(recipe: Recipe, splits: Splits, split: str, job: Job) -> list[str]:
    """In the order in which a run numbers the groups that it is scored by."""
    if (values := splits.groups(split)) is not None:
        return np.unique(values).tolist()
    if recipe.method.every_phrase:
        return [f"{word} {quoted(recipe.method.every_phrase, 3)}" for word in ("without", "with")]
    typical = Plan.load(job.folder).typical_words
    return [f"cluster {number} ({', '.join(words[:3])})" for number, words in enumerate(typical)]
