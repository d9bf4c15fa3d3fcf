import argparse
from dataclasses import replace
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.fix import fix_and_report
from msft_trainer.data.demo import demo_splits
from msft_trainer.data.table_writer import write_table
from msft_trainer.experiment.fix import FixArguments, trained
from msft_trainer.experiment.recipe import DEFAULT_MODEL, MethodArguments, Recipe
from msft_trainer.experiment.splits import Splits
from msft_trainer.experiment.summary import Finished
from msft_trainer.text.table import text_table

_INTRODUCTION = """\
These generated reviews have a planted shortcut: nearly all positive ones are formal, and nearly all negative ones
chatty. The anti-test file reverses that, so a model that reads the tone and not the opinion fails it.
Running `msft fix` with {model}.
It is not told the tone, and the anti-test has no say in what it does.
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="msft demo", description="Run msft fix on generated data with a shortcut.")
    parser.add_argument("--output_dir", default="msft-demo", help="For the data, models and report (%(default)s).")
    parser.add_argument("--model_name_or_path", default=DEFAULT_MODEL, help="The pretrained model (%(default)s).")
    args = parser.parse_args(argv)

    settings = {**vars(args), "save_strategy": "no"}
    for split, frame in demo_splits().items():
        path = Path(args.output_dir) / "demo_data" / f"{split}.csv"
        if not path.exists():
            write_table(frame, path, for_spreadsheet=False)
        settings[f"{split}_file"] = str(path)
    print(_INTRODUCTION.format(model=args.model_name_or_path))
    transformers_logging.disable_progress_bar()
    recipe = Recipe.from_settings(settings)
    fixed = fix_and_report(recipe, FixArguments(), [])

    print("\nFor comparison, training with the MSFT paper's stretch on the same rows.")
    stretch = replace(recipe, method=MethodArguments(["stretch"]))
    figures = {
        **fixed.figures,
        "stretch": Finished.load(trained(stretch, Splits.of(stretch).with_held_out(0)).folder).results,
    }
    lines = [
        [name, *(f"{100 * each[key]:.1f}" for key in ("test_accuracy", "anti_accuracy"))]
        for name, each in figures.items()
    ]
    print(f"\n{text_table([['accuracy in %', 'test', 'anti-test'], *lines])}\n\nOpen {recipe.output_dir / 'fix.html'}")
