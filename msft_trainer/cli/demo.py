import argparse
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.api.fix import PAGE, fix
from msft_trainer.data.demo import demo_splits
from msft_trainer.data.table_writer import write_table
from msft_trainer.experiment.recipe import Recipe
from msft_trainer.experiment.reusable_run import trained
from msft_trainer.experiment.splits import Splits
from msft_trainer.experiment.summary import Finished
from msft_trainer.models.languages import DEFAULT_MODEL
from msft_trainer.text.table import text_table

_INTRODUCTION = """\
These reviews are generated. In the training file, nearly all positive ones are formal and nearly all negative ones
chatty. In production it is the other way round, so a model that reads the tone and not the opinion fails there.
Running `msft fix` with {model}, and {labels} labelled production rows.
It is not told the tone. The anti-test file is more of production, and has no say in what it does.
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="msft demo",
        description="Run msft fix on generated data with a shortcut.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--output_dir", default="msft-demo", help="For the data, models and report.")
    parser.add_argument("--model_name_or_path", default=DEFAULT_MODEL, help="The pretrained model.")
    args = parser.parse_args(argv)

    settings, splits = {**vars(args), "save_strategy": "no", "num_train_epochs": 2}, demo_splits()
    for split, frame in splits.items():
        path = Path(args.output_dir) / "demo_data" / f"{split}.csv"
        if not path.exists():
            write_table(frame, path, for_spreadsheet=False)
        settings[f"{split}_file"] = str(path)
    print(_INTRODUCTION.format(model=args.model_name_or_path, labels=len(splits["production"])))
    transformers_logging.disable_progress_bar()
    fixed = fix(**settings)
    print(f"\n{fixed}\n\nFor comparison, training with the MSFT paper's stretch on the same training rows.")

    stretch = Recipe.from_settings({**settings, "production_file": None, "method": ["stretch"]})
    figures = {
        **fixed.figures,
        "stretch": Finished.load(trained(stretch, Splits.of(stretch).with_held_out(0)).folder).results,
    }
    lines = [
        [name, *(f"{100 * each[key]:.1f}" for key in ("test_accuracy", "anti_accuracy"))]
        for name, each in figures.items()
    ]
    print(f"\n{text_table([['accuracy in %', 'test', 'anti-test'], *lines])}\n\nOpen {stretch.output_dir / PAGE}")
