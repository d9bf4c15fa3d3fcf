import os
from contextlib import nullcontext

from msft_trainer.cli.flags import parse_settings
from msft_trainer.data.output import holding
from msft_trainer.data.table_writer import refuse_to_overwrite
from msft_trainer.errors import UsageError
from msft_trainer.report.scores import number, scores_table
from msft_trainer.runs.directory import RESULTS_FILE, WRITTEN_FILES
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reward_run import PairSplits, train_reward_model
from msft_trainer.runs.single_run import train

_SPLITS = {"validation": "eval_", "test": "test_", "anti-test": "anti_"}


def main(argv: list[str]) -> None:
    recipe = Recipe.from_settings(parse_settings("train", "Train one classifier or reward model, and score it.", argv))
    adapts = ["adapt"] if recipe.data.production_file else []
    recipe.method.method = recipe.method.method or [*recipe.method.suggested_methods, *adapts]
    if adapts and "adapt" not in recipe.method.method:
        raise UsageError("Only adapt reads --production_file. Add it to --method, or leave the file out.")
    recipe.method.configs()
    recipe.method.check_options_apply(recipe.method.method or [])
    refuse_to_overwrite(recipe.input_files, [recipe.output_dir / name for name in WRITTEN_FILES])
    with holding(recipe.output_dir) if os.environ.get("RANK", "0") == "0" else nullcontext():
        pairs = PairSplits.of(recipe)
        results = train_reward_model(recipe, pairs) if pairs else train(recipe)
    if results is None:
        return
    print(f"\n{scores_table(results, _SPLITS)}")
    if "delta" in results and "test_mae" in results:
        print(f"The error on the anti-test less that on the test (delta) is {number(results['delta'], is_share=False)}")
    elif "delta" in results:
        print(f"Test accuracy less anti-test accuracy (delta) is {100 * results['delta']:.1f} points.")
    print(f"The model and {RESULTS_FILE} are in {recipe.training['output_dir']}")
