"""`msft demo`: the two runs of `msft fix` on generated reviews, with the labelling between them done for the user."""

from pathlib import Path

import pandas as pd
from transformers.utils import logging as transformers_logging

from msft_trainer.api.fix import PAGE, Fix, fix
from msft_trainer.checking.results import LEANS
from msft_trainer.cli.arguments import DemoArguments
from msft_trainer.cli.flags import Settings
from msft_trainer.data.demo import SIGNATURE, demo_splits
from msft_trainer.data.options import TargetOptions
from msft_trainer.data.table_writer import write_table
from msft_trainer.models.classifier import Classifier
from msft_trainer.report.page import wrapped
from msft_trainer.runs.prediction import read_file_for
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import trained
from msft_trainer.runs.splits import Splits
from msft_trainer.text.table import text_table

_ROWS_TO_LABEL = 50
_TRAINING = {"num_train_epochs": 1, "save_strategy": "no"}


def main(given: Settings) -> None:
    args = DemoArguments(**given)
    transformers_logging.disable_progress_bar()
    folder = Path(args.output_dir).expanduser()
    splits = demo_splits(args.seed)
    files = _write_splits(splits, folder / "demo_data")
    settings: Settings = vars(args) | _TRAINING
    for name in ("train", "validation", "test"):
        settings[f"{name}_file"] = files[name]

    def accuracies(model: str) -> list[str]:
        return [f"{_accuracy(model, files[name]):.1%}" for name in ("test", "later")]

    _say(
        f'These reviews are generated. In the training and test files, "{SIGNATURE}" ends nearly every negative one '
        "and nearly no positive one. In production it ends half of each. msft is told none of this."
    )
    _say(f"1. Train a plain classifier on {len(splits['train'])} reviews, for one epoch.")
    plain = accuracies(_train(settings, "none"))
    _say(f"It gets {plain[0]} right on its test, and {plain[1]} in production.")

    _say("2. Ask why: msft fix train.csv --production_file production.csv")
    teacher = args.model_name_or_path  # The usual teacher is a large download.
    fixed = fix(**settings, production=files["production"], rows_to_label=_ROWS_TO_LABEL, teacher=teacher)
    _name_shortcuts(fixed)

    if fixed.sheet is None or fixed.sheet.is_for_proof:
        _say("3. The rows that it picked have their labels from an earlier run.")
    else:
        _say(f"3. Label the {fixed.sheet.rows} production rows that it picked. The demo fills in {fixed.sheet.path}")
        _fill_in(fixed.sheet.path, splits["production"])
        _say("4. Run the same command again. It learns from the labels and the other rows, and tests the gain.")
        fixed = fix(**settings, production=files["production"], teacher=teacher)
    print(f"\n{fixed}")

    _say("For comparison, train with the MSFT paper's stretch, which uses no production rows.")
    lines = [
        ["accuracy", "test", "production"],
        ["plain", *plain],
        ["stretch", *accuracies(_train(settings, "stretch"))],
        ["msft fix", *accuracies(fixed.model_dir)],
    ]
    print(f"\n{text_table(lines)}")
    _say(f"Production here is {len(splits['later'])} further reviews, which no step saw. The report is {folder / PAGE}")


def _write_splits(splits: dict[str, pd.DataFrame], folder: Path) -> dict[str, str]:
    """Writes a file for each split, and returns their paths. The production rows are written without their labels."""
    files = {}
    for name, frame in splits.items():
        if name == "production":
            frame = frame[["text"]]
        files[name] = str(folder / f"{name}.csv")
        write_table(frame, files[name], for_spreadsheet=False)
    return files


def _train(settings: Settings, method: str) -> str:
    """On the rows that `fix` trains on, so that it reuses the plain model."""
    recipe = Recipe.from_settings({**settings, "method": [method]})
    return str(trained(recipe, Splits.of(recipe).with_held_out(recipe.method.plan_seed, any_validation=True)).folder)


def _accuracy(model: str, path: str) -> float:
    classifier, table = read_file_for(Classifier(model), path, TargetOptions())
    target = classifier.target
    answers = target.from_outputs(classifier.outputs(table.texts))
    return float((answers == target.encode(table)).mean())


def _name_shortcuts(fixed: Fix) -> None:
    checked = [*fixed.treated, *fixed.tried]
    said = [f"{each.title}. {each.before.finding}" for each in checked if each.before and each.before.verdict == LEANS]
    for sentence in said:
        _say(f"The model leans on this: {sentence}")
    if not said:
        _say("The training rows alone show no shortcut that the model leans on.")


def _fill_in(sheet: str, labelled: pd.DataFrame) -> None:
    rows = pd.read_csv(sheet, encoding="utf-8-sig")
    labels = rows["text"].map(labelled.set_index("text")["label"])
    write_table(rows.assign(label=labels), sheet, for_spreadsheet=True)


def _say(text: str) -> None:
    print("", *wrapped(text), sep="\n", flush=True)
