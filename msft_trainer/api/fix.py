"""`fix`, which joins the work in `fixing/` to its files and pages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from msft_trainer.api.audit import Audit
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.output import holding, write_json, write_text
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import DEFAULT_TEACHER, METRICS, FixArguments
from msft_trainer.fixing.classifier import ClassifierSubject
from msft_trainer.fixing.delivery import MODEL_FOLDER, clear_unfinished, original_of
from msft_trainer.fixing.earlier_reports import earlier_reports
from msft_trainer.fixing.results import PRODUCTION, FixSummary
from msft_trainer.fixing.reward_model import RewardSubject
from msft_trainer.fixing.run import Fixer, check_settings
from msft_trainer.fixing.subject import Subject
from msft_trainer.models.device import vacating
from msft_trainer.report.audit import audit_page
from msft_trainer.report.fix import fix_page, fix_table, fix_text
from msft_trainer.report.to_label import labelling_page
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reusable_run import collected_warnings
from msft_trainer.runs.reward_run import PairSplits

FORMAT_VERSION = 3
FIX_FILE, PAGE = "fix.json", "fix.html"
_LISTS = (
    "findings",
    "leave",
    "method",
    "method_options",
    "text_column_names",
    "production_text_column_names",
    "label_column_names",
    "word_lists",
    "patterns",
    "min_recall",
    "min_precision",
    "new_labels",
)


class Fix(FixSummary):
    """What a fix did. It prints as a short report, and shows as a summary in a notebook.

    Attributes:
        outcome: `better`, `unproven`, `no_clear_gain` or `nothing_treated`.
        model_dir: Where the model to use is.
        other_model_dir: Where the model that it was set against is.
        differences: Both models' figures and the gain, for each set of rows, such as `production`.
        sheet: The rows that wait for labels, with their file's `path`, or `None`.
        notes: The warnings. The page on `msft fix` lists the other attributes.

    Example:
        ```python
        result = fix(reviews, production=labelled_logs)
        print(result.outcome, result.differences["production"].gain)
        ```
    """

    def __repr__(self) -> str:
        return fix_text(self)

    def _repr_html_(self) -> str:
        return fix_table(self)


def fix(
    train: Any = None,
    *,
    production: Any = None,
    output_dir: str | PathLike[str] = "fixed",
    trained_model: str | PathLike[str] | None = None,
    rows_to_label: int | None = None,
    metric: str = METRICS[0],
    min_recall: str | Sequence[str] | Mapping[str, float] | None = None,
    min_precision: str | Sequence[str] | Mapping[str, float] | None = None,
    new_labels: str | Sequence[str] | None = None,
    teacher: str | PathLike[str] | None = DEFAULT_TEACHER,
    findings: int | Sequence[int] | None = None,
    leave: int | Sequence[int] | None = None,
    text_column_names: str | Sequence[str] | None = None,
    label_column_name: str | None = None,
    **flags: Any,
) -> Fix:
    """Mends a classifier or a reward model for where it is used, and says what that has been shown to gain.

    Args:
        train: A pandas DataFrame, a `datasets.Dataset` or the path of a file, of labelled rows or preference pairs.
            With `trained_model` and `production`, it may be left out.
        production: Rows from where the model is used, in the same forms, with or without labels; or a filled sheet.
        output_dir: For the model, the report, the rows to label and the record of labels.
        trained_model: Your own model or adapter, as a folder or a Hub name. Without it, a plain model is trained.
        rows_to_label: How many production rows to draw for labelling. By default 100.
        metric: The figure to raise: `balanced_accuracy`, `accuracy` or `macro_f1`.
        min_recall: The recall that a label is to have, as in `{"toxic": 0.8}` or `"toxic=0.8"`.
        min_precision: The same for its precision.
        new_labels: Labels that production has, and the model lacks.
        teacher: The encoder that helps to label the unlabelled production rows, or `None`.
        findings: The numbers of the audit's cues to treat, whatever its verdict.
        leave: The numbers of cues to leave alone.
        text_column_names: One column, or two for pairs. By default `text`, or the only column of prose.
        label_column_name: By default `label`, or the only column of classes.
        **flags: Any other flag of `msft fix`. `validation_file`, `test_file` and `anti_test_file` take rows from
            memory too.

    Returns:
        A `Fix`, with the outcome and the folder of the model to use.

    Example:
        ```python
        from msft_trainer import fix

        first = fix(reviews, production=logs, trained_model="my-org/reviews")
        print(first.sheet.path)  # Fill in its labels, and then make the same call again.
        result = fix(reviews, production=logs, trained_model="my-org/reviews")
        print(result.outcome, result.model_dir)
        ```
    """
    named = {
        "train_file": train,
        "production_file": production,
        "output_dir": output_dir,
        "trained_model": trained_model,
        "rows_to_label": rows_to_label,
        "metric": metric,
        "min_recall": min_recall,
        "min_precision": min_precision,
        "new_labels": new_labels,
        "teacher": teacher or "none",
        "findings": findings,
        "leave": leave,
        "text_column_names": text_column_names,
        "label_column_name": label_column_name,
    }
    if "encoder" in flags:
        flags["encoder"] = flags["encoder"] or "none"
    given = [*flags.items(), *named.items()]
    settings = {name: _as_flag(name, value) for name, value in given if value is not None}
    picked = settings.pop("findings", [])
    options = FixArguments(
        **{each.name: settings.pop(each.name) for each in fields(FixArguments) if each.name in settings}
    )
    recipe = Recipe.from_settings(settings)
    if unknown := recipe.training.keys() - {each.name for each in fields(TrainingArguments)}:
        raise UsageError(f"fix has no argument {min(unknown)!r}. It takes the flags that `msft fix --help` lists.")
    return _run(recipe, options, picked)


def _as_flag(name: str, value: Any) -> Any:
    """Returns a keyword's value as the command line would give it."""
    if isinstance(value, PathLike):
        return str(value)
    if name in _LISTS and isinstance(value, Mapping):
        return [f"{label}={least}" for label, least in value.items()]
    if name in _LISTS and isinstance(value, str | int):
        return [value]
    return value


def _run(recipe: Recipe, options: FixArguments, picked: Sequence[int]) -> Fix:
    folder = recipe.output_dir
    if options.trained_model:
        options.trained_model = original_of(options.trained_model, folder)
    replaced = [folder / FIX_FILE, folder / PAGE, *folder.glob(f"{MODEL_FOLDER}/**/*"), *folder.glob("audit/audit.*")]
    inputs = [*recipe.input_files, options.trained_model or recipe.model.model_name_or_path]
    refuse_to_overwrite(inputs, [*replaced, folder / MODEL_FOLDER])
    check_settings(recipe, options, picked)

    with holding(folder), vacating(), collected_warnings() as warnings:
        clear_unfinished(folder)
        pairs = PairSplits.of(recipe)
        subject: Subject = RewardSubject(recipe, options, pairs) if pairs else ClassifierSubject(recipe, options)
        summary, found = Fixer(subject, options, picked).run(partial(_save_labelling_page, subject, options))
        result = Fix(**vars(summary))
        result.notes = list(dict.fromkeys([*warnings, *summary.notes]))
        if found is not None:
            path = recipe.data.train_file if isinstance(recipe.data.train_file, str) else None
            _save_audit(Audit(found, subject.train, recipe.data, path), folder / "audit")
        _save(result, folder)
    return result


def _save_labelling_page(subject: Subject, options: FixArguments) -> None:
    if questions := subject.questions():
        write_text(questions.sheet.with_suffix(".html"), labelling_page(questions, options.new_labels or []))


def _save_audit(audit: Audit, folder: Path) -> None:
    audit.save(folder)
    write_text(folder / "audit.html", audit_page(audit))


def _save(result: Fix, folder: Path) -> None:
    _set_earlier_report_aside(folder, {name: asdict(each) for name, each in result.differences.items()})
    result.earlier_reports = earlier_reports(folder, result)
    stored = asdict(result)
    for name in ("treated", "tried", "left"):
        for suspect, each in zip(getattr(result, name), stored[name], strict=True):
            each["shortcut"] = suspect.shortcut.to_json()
    write_json(folder / FIX_FILE, {"format_version": FORMAT_VERSION, **stored})
    write_text(folder / PAGE, fix_page(result))


def _set_earlier_report_aside(folder: Path, differences: dict[str, Any]) -> None:
    """Keeps a report that rests on production labels, unless the new one has the same figures for those."""
    try:
        earlier = json.loads((folder / FIX_FILE).read_bytes())["differences"][PRODUCTION]
    except (OSError, ValueError, LookupError):
        return
    if earlier == differences.get(PRODUCTION):
        return
    stems = (f"fix-earlier-{number}" for number in count(1))
    stem = next(stem for stem in stems if not any(folder.glob(f"{stem}.*")))
    for path in (folder / FIX_FILE, folder / PAGE):
        if path.exists():
            path.rename(path.with_stem(stem))
