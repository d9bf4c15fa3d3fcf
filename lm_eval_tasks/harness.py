"""Runs lm-eval's own command line with the tasks and the prefix cache registered."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lm_eval
import yaml
from lm_eval.config.evaluate_config import EvaluatorConfig
from lm_eval.utils import setup_logging

from lm_eval_tasks import compat
from lm_eval_tasks.options import refuse_unread_keys
from lm_eval_tasks.summary import Row, summarize
from lm_eval_tasks.task import FSLITask
from msft_trainer.errors import UsageError
from msft_trainer.text.spelling import did_you_mean


def run(argv: Sequence[str]) -> list[Row]:
    """Do what `lm_eval` does with these arguments, and return a row for each FSLI task among its results."""
    args = _parse(argv)
    setup_logging()
    evaluation = _Evaluation()
    try:
        config_file = getattr(args, "config", None)
        from_file = EvaluatorConfig.load_yaml_config(config_file) if config_file else {}
        theirs = args.include_path or from_file.get("include_path") or []
        args.include_path = [str(Path(__file__).parent), *([theirs] if isinstance(theirs, str) else theirs)]
        with compat.evaluating_with(evaluation):
            args.func(args)
    except (ValueError, yaml.YAMLError) as error:
        if evaluation.has_started:
            raise
        # Before the evaluation, these are lm-eval's complaints about flags, task names and YAML.
        raise UsageError(
            f"{error}\nSee `msft eval --help` for the flags, and `msft eval ls tags` for tasks."
        ) from error
    return evaluation.rows


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="msft eval")
    commands = parser.add_subparsers(dest="command")
    compat.add_commands(commands)
    commands.choices["run"].usage = "msft eval --model_args pretrained=MODEL --tasks fsli_probe [lm-eval's flags]"
    if not argv or argv[0] not in commands.choices:
        argv = ["run", *(argv or ["--help"])]
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        flags = re.findall(r"--\w+", commands.choices[argv[0]].format_help())
        suggestion = did_you_mean(unknown[0].partition("=")[0], flags)
        raise UsageError(f"unrecognized arguments: {' '.join(unknown)}.{suggestion} See `msft eval --help`.")
    return args


class _Evaluation:
    """Stands in for `lm_eval.simple_evaluate`."""

    def __init__(self) -> None:
        self.stock = lm_eval.simple_evaluate
        self.has_started = False
        self.rows: list[Row] = []

    def __call__(self, **settings: Any) -> dict[str, Any] | None:
        self.has_started = True
        # lm-eval loads the model first, which can take minutes before a missing file or a bad option shows.
        loaded = settings["task_manager"].load(settings["tasks"])
        tasks = [task for task in loaded["tasks"].values() if isinstance(task, FSLITask)]
        for task in tasks:
            task.check_shots(task.config.num_fewshot if settings["num_fewshot"] is None else settings["num_fewshot"])
        if len(tasks) == len(loaded["tasks"]):
            refuse_unread_keys(settings["metadata"], settings["model_args"])

        changes = {"tasks": _outermost(loaded), "log_samples": settings["log_samples"] or bool(tasks)}
        if settings["model"] == "hf":
            from lm_eval_tasks import prefix_cache  # Imports torch and transformers, which an API does not need.

            changes["model"] = prefix_cache.MODEL_NAME
        results = self.stock(**settings | changes)
        if results is not None and tasks:
            self.rows = summarize(tasks, results)
            if not settings["log_samples"]:
                del results["samples"]
        return results


def _outermost(loaded: dict[str, Any]) -> list[Any]:
    members = {name for group in loaded["groups"].values() for name in group.child_names}
    return [item for name, item in (loaded["groups"] | loaded["tasks"]).items() if name not in members]
