"""`fix`, which joins the work in `fixing/` to its files and pages."""

from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from msft_trainer.api.audit import Audit
from msft_trainer.data.output import holding, write_json, write_text
from msft_trainer.data.table_writer import refuse_to_overwrite
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.delivery import MODEL_FOLDER
from msft_trainer.fixing.preferences import PreferenceFixer
from msft_trainer.fixing.results import FixSummary
from msft_trainer.fixing.run import Fixer
from msft_trainer.models.device import vacating
from msft_trainer.report.audit import audit_page
from msft_trainer.report.fix import fix_page, fix_table, fix_text
from msft_trainer.report.preferences import fix_report
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import collected_warnings
from msft_trainer.runs.reward_run import PairSplits

FORMAT_VERSION = 2
FIX_FILE, PAGE = "fix.json", "fix.html"
_LISTS = (
    "findings",
    "leave",
    "method",
    "method_options",
    "text_column_names",
    "label_column_names",
    "word_lists",
    "patterns",
)


class Fix(FixSummary):
    """What a fix did. It prints as a short report, and shows as a summary in a notebook."""

    def __repr__(self) -> str:
        return fix_text(self)

    def _repr_html_(self) -> str:
        return fix_table(self)

    def _page(self) -> str:
        return fix_page(self)


class RewardFix(Fix):
    def __repr__(self) -> str:
        return fix_report(self).text()

    def _repr_html_(self) -> str:
        return fix_report(self).summary()

    def _page(self) -> str:
        return fix_report(self).page()


def fix(train: Any = None, *, production: Any = None, output_dir: str | PathLike[str] = "fixed", **flags: Any) -> Fix:
    """Finds the shortcuts of a labelled data set, trains past them, and says what that has been shown to gain.

    ```python
    from msft_trainer import fix

    result = fix(reviews, production=labelled_logs, output_dir="fixed")
    print(result.outcome, result.model_dir)
    ```

    Args:
        train: A pandas DataFrame, a `datasets.Dataset` or the path of a file, of labelled rows or preference pairs.
        production: Rows from where the model is used, in the same forms, labelled wholly, in part or not at all.
        output_dir: For the model, the report and the rows to label. Finished runs there are reused.
        **flags: Those of `msft fix`, as in `trained_model="my-org/model"`. `validation_file`, `test_file` and
            `anti_test_file` take rows from memory too.

    Returns:
        A `Fix`, with the outcome and the folder of the model to use.
    """
    given = {"train_file": train, "production_file": production, "output_dir": str(output_dir)}
    settings = {name: value for name, value in (flags | given).items() if value is not None or name == "encoder"}
    settings = {name: flags[name] for name in given.keys() & flags} | settings
    for name, value in settings.items():
        value = str(value) if isinstance(value, PathLike) else value
        settings[name] = [value] if name in _LISTS and isinstance(value, str | int) else value
    findings = settings.pop("findings", [])
    options = FixArguments(
        **{each.name: settings.pop(each.name) for each in fields(FixArguments) if each.name in settings}
    )
    recipe = Recipe.from_settings(settings)
    if unknown := recipe.training.keys() - {each.name for each in fields(TrainingArguments)}:
        raise UsageError(f"fix has no argument {min(unknown)!r}. It takes the flags that `msft fix --help` lists.")

    folder = recipe.output_dir
    replaced = [folder / FIX_FILE, folder / PAGE, *folder.glob(f"{MODEL_FOLDER}/**/*"), *folder.glob("audit/audit.*")]
    inputs = [*recipe.input_files, options.trained_model or recipe.model.model_name_or_path]
    refuse_to_overwrite(inputs, [*replaced, folder / MODEL_FOLDER])
    with holding(folder), vacating(), collected_warnings() as warnings:
        pairs = PairSplits.of(recipe)
        fixer = PreferenceFixer(recipe, options, findings, pairs) if pairs else Fixer(recipe, options, findings)
        summary, found = fixer.run()
        result = (RewardFix if pairs else Fix)(**vars(summary))
        result.notes = list(dict.fromkeys([*warnings, *summary.notes]))
        path = recipe.data.train_file if isinstance(recipe.data.train_file, str) else None
        _save(result, Audit(found, fixer.train, recipe.data, path), folder)
    return result


def _save(result: Fix, audit: Audit, folder: Path) -> None:
    audit.save(folder / "audit")
    write_text(folder / "audit" / "audit.html", audit_page(audit))
    stored = asdict(result)
    for name in ("treated", "tried", "left"):
        for suspect, each in zip(getattr(result, name), stored[name], strict=True):
            each["shortcut"] = suspect.shortcut.to_json()
    write_json(folder / FIX_FILE, {"format_version": FORMAT_VERSION, **stored})
    write_text(folder / PAGE, result._page())
