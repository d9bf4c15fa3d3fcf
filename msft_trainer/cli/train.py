"""`msft train`: trains one classifier or reward model, and scores it."""

import os
from contextlib import nullcontext
from typing import Any

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.flags import Settings
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.output import holding
from msft_trainer.errors import UsageError
from msft_trainer.report.scores import number, scores_table
from msft_trainer.runs.directory import RESULTS_FILE, WRITTEN_FILES
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reward_run import PairSplits, train_reward_model
from msft_trainer.runs.single_run import train

_SPLITS = {"validation": "eval_", "test": "test_", "anti-test": "anti_"}


def main(settings: Settings) -> None:
    recipe = Recipe.from_settings(settings)
    recipe.method.method = _method_names(recipe)
    recipe.method.configs()  # A wrong method or option is refused before any file is read.
    recipe.method.check_options_apply(recipe.method.method)
    refuse_to_overwrite(recipe.input_files, [recipe.output_dir / name for name in WRITTEN_FILES])
    transformers_logging.disable_progress_bar()

    is_main_process = os.environ.get("RANK", "0") == "0"
    with holding(recipe.output_dir) if is_main_process else nullcontext():
        pairs = PairSplits.of(recipe)
        results = train_reward_model(recipe, pairs) if pairs else train(recipe)
    if results is not None:
        _print_scores(results)
        print(f"The model and {RESULTS_FILE} are in {recipe.training['output_dir']}")


def _method_names(recipe: Recipe) -> list[str]:
    """Returns the methods that were named, or else those that the shortcuts and any production file call for."""
    named = recipe.method.method
    if named:
        if recipe.data.production_file and "adapt" not in named:
            raise UsageError("Only adapt reads --production_file. Add it to --method, or leave the file out.")
        return named
    names = list(recipe.method.suggested_methods)
    if recipe.data.production_file:
        names.append("adapt")
    return names


def _print_scores(results: dict[str, Any]) -> None:
    print(f"\n{scores_table(results, _SPLITS)}")
    if "delta" not in results:
        return
    if "test_mae" in results:
        print(f"The error on the anti-test less that on the test (delta) is {number(results['delta'], is_share=False)}")
    else:
        print(f"Test accuracy less anti-test accuracy (delta) is {100 * results['delta']:.1f} points.")
