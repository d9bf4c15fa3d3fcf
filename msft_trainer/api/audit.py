"""`audit`, which joins the search in `auditing/` to a model's figures and the commands."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.auditing.results import CAUTION, AuditSummary
from msft_trainer.auditing.search import MAX_FINDINGS, search
from msft_trainer.checking.quick_look import quick_look
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.options import ProductionOptions
from msft_trainer.data.output import write_json, written_whole
from msft_trainer.data.preferences import Preferences, preferences_in
from msft_trainer.data.production import read_production
from msft_trainer.data.table import Table, TargetOptions, read_rows
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.models.predictor import Predictor, Remembering
from msft_trainer.report.audit_summary import SOURCES
from msft_trainer.report.commands import AUDIT_FILE, data_flags, train_command
from msft_trainer.shortcuts.audit_file import AUDIT_FORMAT_VERSION
from msft_trainer.targets import Preference, Target
from msft_trainer.targets.choice import target_of
from msft_trainer.tasks import Pairs, Rows, Task
from msft_trainer.treatment import methods_for
from msft_trainer.validation import check_count

ROWS_FILE = "audited_rows.jsonl"


class Audit(AuditSummary):
    """What `audit` returns. It prints as a table, in a notebook too.

    Attributes:
        findings: The cues, shortcuts first. Each has a `title`, a `verdict`, figures and examples, the `shortcut`
            that `check` and the training methods take, and the `command` that trains past it.
        source_cues: The titles of any cues which show that each label comes from a source of its own.
        notes: What else to know of the rows and the encoder.

    Example:
        ```python
        result = audit("reviews.csv")
        print(result.to_frame()[["title", "verdict", "strength"]])
        check("my-model", "held_out.csv", shortcuts=result)
        ```
    """

    def __init__(
        self, summary: AuditSummary, table: Table | Preferences, options: TargetOptions, path: str | None
    ) -> None:
        """`path` is the file that the commands train on. Without one, `save` writes the rows."""
        super().__init__(**vars(summary))
        self._table = table
        self._path = path
        self._options = options
        if path is None:
            self._options = replace(options, encoding="utf-8", encoding_errors="strict", column_names=None)
        target = Preference() if self.is_of_pairs else None
        for finding in self.findings:
            finding.treatment.method = "+".join(methods_for([finding.shortcut], target))
        self._write_commands(Path("audit"))

    def to_frame(self) -> pd.DataFrame:
        """Returns a DataFrame with one row for each cue."""
        columns = ["kind", "title", "verdict", "share", "accuracy_alone", "strength", "command"]
        records = [{name: getattr(finding, name) for name in columns} for finding in self.findings]
        frame = pd.DataFrame(records, columns=columns, index=pd.RangeIndex(1, len(records) + 1, name="finding"))
        further: dict[str, list[Any]] = {}
        if self.model is not None:
            for name in ("accuracy_with_cue", "accuracy_against_cue", "flips_when_removed", "flips_when_added"):
                further[name] = [getattr(finding.reliance, name) for finding in self.findings]
        if self.production_rows:
            for name in ("share", "verdict"):
                further[f"production_{name}"] = [getattr(finding.production, name, None) for finding in self.findings]
        for name, values in further.items():
            frame.insert(frame.columns.get_loc("command"), name, values)
        return frame

    def save(self, output_dir: str | PathLike[str] = "audit") -> None:
        """Writes `audit.json` and, if they came from memory, the rows. The commands then name these files.

        Args:
            output_dir: The folder to write them to.
        """
        folder = Path(output_dir).expanduser()
        self._write_commands(folder)
        refuse_to_overwrite(filter(None, [self._path]), [folder / AUDIT_FILE])
        with ExitStack() as files:
            write_json(files.enter_context(written_whole(folder / AUDIT_FILE)), self._to_json())
            if self._path is None and self.findings:
                rows = files.enter_context(written_whole(folder / ROWS_FILE))
                write_table(self._table.frame, rows, for_spreadsheet=False)

    def __repr__(self) -> str:
        if not self.findings:
            return self._caption()
        return f"{self._caption()}\n{self.to_frame().drop(columns='command').round(3).to_string()}"

    def _repr_html_(self) -> str:
        table = self.to_frame().style.format(precision=3, na_rep="", escape="html")
        # Without these classes, a notebook would typeset the text between two dollar signs as a formula.
        table.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
        return table.set_caption(escape(self._caption())).to_html()

    def _caption(self) -> str:
        if not self.findings:
            return f"No cues were found in {self.rows:,} {'pairs' if self.is_of_pairs else 'rows'}."
        sources = f"{SOURCES} {'; '.join(self.source_cues)}. " if self.source_cues else ""
        return f"{sources}{CAUTION} save() writes the files that the commands read."

    def _write_commands(self, folder: Path) -> None:
        flags = data_flags(self._path or str(folder / ROWS_FILE), self._table, self._options)
        for finding in self.findings:
            finding.command = train_command(finding, flags, folder)

    def _to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        for finding, each in zip(self.findings, stored["findings"], strict=True):
            each["shortcut"] = finding.shortcut.to_json()
        return {"format_version": AUDIT_FORMAT_VERSION, **stored}


def audit(
    data: Any,
    *,
    text_column_names: str | Sequence[str] | None = None,
    label_column_name: str | None = None,
    production: Any = None,
    model_name_or_path: str | PathLike[str] | None = None,
    max_findings: int = MAX_FINDINGS,
    seed: int = 0,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    encoder: str | PathLike[str] | None = DEFAULT_MODEL,
    **target_options: Any,
) -> Audit:
    """Names and ranks the shortcuts that labelled rows, or preference pairs, may hold.

    Args:
        data: A pandas DataFrame, a `datasets.Dataset` or the path of a file, of labelled rows or preference pairs.
        text_column_names: One column, or two for pairs. By default `text`, or the only column of prose.
        label_column_name: By default `label`, or the only column of classes.
        production: Rows from where the model is used, in the same forms. Any labels there judge each cue.
        model_name_or_path: A trained classifier, to measure how much it leans on each cue.
        max_findings: The most cues to return.
        seed: Seeds the clusters, the folds and the choice of examples.
        encoding: The encoding of text files, such as cp1252 or utf-16.
        encoding_errors: `strict` stops at a byte that cannot be decoded, and `replace` reads past it.
        encoder: The pretrained model that judges what the words mean. Give a multilingual one for other languages.
        **target_options: `column_names`, `label_column_names`, `label_delimiter`, `problem_type` or `do_regression`,
            and `production_text_column_names`, `production_label_column_name` or `production_encoding`.

    Returns:
        An `Audit`, whose `findings` each have the verdict `shortcut`, `unclear` or `signal`.

    Example:
        ```python
        from msft_trainer import audit

        result = audit(reviews, text_column_names="review", label_column_name="stars")
        result.save("audit")
        print(result.findings[0].title, result.findings[0].command)
        ```
    """
    check_count("max_findings", max_findings)
    check_count("seed", seed, low=0)
    names = [text_column_names] if isinstance(text_column_names, str) else list(text_column_names or [])
    options = ProductionOptions(names, label_column_name, encoding, encoding_errors, **target_options)
    path = str(data) if isinstance(data, str | PathLike) else None
    rows, task = _read(data, options)

    # What cannot work is refused before the search, not after it.
    if task.is_paired and (production is not None or model_name_or_path is not None):
        raise UsageError(
            "An audit of preference pairs takes no model and no production rows. Give the model to `msft check`, "
            "and the production pairs to `msft fix`."
        )
    if production is not None:
        production = read_production(production, task.table, options, task.target.kind, task.target.names)
    model = None if model_name_or_path is None else Remembering(_load(str(model_name_or_path)))
    labels = None if model is None else _model_labels(model, task.table, task.target)

    summary = search(task, seed, str(encoder or "none"), max_findings, production)
    if model is not None and labels is not None:
        summary.model = str(model_name_or_path)
        summary.notes.append(
            "If the model was trained on these rows, it does better against a cue here than on new ones."
        )
        for finding in summary.findings:
            finding.reliance = quick_look(finding.shortcut, task.table, labels, model, seed)
    return Audit(summary, rows, options, path)


def _read(data: Any, options: TargetOptions) -> tuple[Table | Preferences, Task]:
    """Returns the rows or the pairs as they were read, and as a task."""
    pairs = preferences_in(data, options, "The data")
    if pairs is not None:
        return pairs, Pairs(pairs)
    table = read_rows(data, options, source="The data")
    return table, Rows(table, target_of(table, options.problem_type))


def _load(model_name_or_path: str) -> Predictor:
    from msft_trainer.models.classifier import Classifier  # Brings in torch, which nothing else here needs.

    return Classifier(model_name_or_path)


def _model_labels(model: Predictor, table: Table, target: Target) -> np.ndarray:
    """Returns the rows' labels as the model numbers them."""
    if not (model.target.is_exclusive and target.is_exclusive):
        raise UsageError(
            "An audit measures a model only if each row has one class. Audit without it, and then give audit.json to "
            "`msft check` as --shortcuts_file."
        )
    return model.target.as_named_in(table).encode(table)
