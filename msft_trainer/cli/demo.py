import argparse
from pathlib import Path

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.compare import compare_and_report
from msft_trainer.data.demo import demo_splits
from msft_trainer.data.table_writer import write_table
from msft_trainer.experiment.recipe import DEFAULT_MODEL, Recipe
from msft_trainer.experiment.sweep import SweepArguments

_INTRODUCTION = """\
Generated reviews with a planted shortcut: in training, nearly all positive ones are formal and nearly all negative
ones chatty. The anti-test reverses that, so a model that reads the tone and not the opinion fails it.
Training {model} plain (none), with stretch and with prior. No method is told the tone.
"""


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="msft demo", description="Compare methods on generated data with a shortcut.")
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
    compare_and_report(Recipe.from_settings(settings), SweepArguments(methods=["stretch", "prior"], seeds=[0]))
