"""`check`, which joins the measuring in `checking/` to the pages in `report/`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.checking.checker import Checker
from msft_trainer.checking.moving_words import moving_words
from msft_trainer.checking.notes import check_notes
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, CheckSummary, Result
from msft_trainer.checking.search import QUICK, THOROUGH, Effort
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.output import write_json, write_text, written_whole
from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.table import Table, TargetOptions, as_table, read_table
from msft_trainer.errors import UsageError
from msft_trainer.models.any_model import with_own_target, with_target_of
from msft_trainer.models.judge import Judge
from msft_trainer.models.reading import read_for
from msft_trainer.report.check import check_page, check_table, check_text
from msft_trainer.shortcuts.named import NamedSuspect, named_suspects
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.targets import Regression
from msft_trainer.tasks import Pairs, Rows, Task
from msft_trainer.validation import check_count, check_number

FORMAT_VERSION = 3
FILES = ("check.json", "check.html")


class Check(CheckSummary):
    """What `check` returns. It prints as a short report, and shows as a table in a notebook.

    Attributes:
        results: One for each cue, with its `verdict`, the `finding` and the `reason` in words, and every figure.
        leans: Whether the model leans on any cue, other than one that an audit took for a real signal.
        is_cleared: Whether every such cue got `does_not_lean`. Gate a release on this one.
        predictions: How many the model made.
        notes: What else to know of the model and the rows.

    Example:
        ```python
        result = check(model, rows, word_lists="identity")
        for cue in result.results:
            print(cue.title, cue.verdict, cue.reason)
        assert result.is_cleared
        ```
    """

    def save(self, output_dir: str | PathLike[str] = "check") -> None:
        """Writes `check.json` and `check.html`, in place of those of an earlier check.

        Args:
            output_dir: The folder to write them to.
        """
        paths = [Path(output_dir).expanduser() / name for name in FILES]
        refuse_to_overwrite([self.source], paths)
        with ExitStack() as files:
            figures, page = (files.enter_context(written_whole(path)) for path in paths)
            write_json(figures, {"format_version": FORMAT_VERSION, **asdict(self)})
            write_text(page, check_page(self))

    def __repr__(self) -> str:
        return check_text(self)

    def _repr_html_(self) -> str:
        return check_table(self)


def check(
    model: Any,
    rows: Any,
    *,
    shortcuts: Any = None,
    findings: Sequence[int] | None = None,
    word_lists: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    patterns: str | Sequence[str] | None = None,
    against: Any = None,
    min_effect: float = MIN_EFFECT,
    max_predictions: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Check:
    """Tests whether a model leans on each cue, by editing the rows and watching its answers.

    Args:
        model: A folder or Hub name, a transformers pipeline, a fitted scikit-learn or SetFit model, a `CrossEncoder`,
            or a function from a list of texts to labels, to dicts from labels to probabilities, or to values.
            For preference pairs: a reward model's folder or Hub name, a function from a list of `(prompt, response)`
            tuples to scores, or a function `judge(prompt, first, second)` that returns "first", "second" or "tie".
        rows: A DataFrame, a `datasets.Dataset`, the path of a file, or a list of texts or pairs. It needs no labels.
            Rows with the columns `chosen` and `rejected` are preference pairs.
        shortcuts: A list of phrases, which is one cue; an audit or the path of its `audit.json`; a function from
            text to text, as an edit of your own; or a list of those.
        findings: The numbers of the audit's cues to check. By default all.
        word_lists: `identity`, `countries`, `names`, or files with a phrase on each line. Each is one cue. With no
            cues at all, it tries these three lists, neutral filler, length and letter case.
        patterns: Regular expressions, or the names of built-in ones. Each is one cue, and some rows must match it.
        against: An older model, to set beside this one on the same edits.
        min_effect: The smallest share of answers, or change in probability, that counts as leaning.
        max_predictions: For each cue, after which one that is still open gets `cannot_tell`. By default 50,000,
            or 1,000 for each member of a longer list. Without it and without cues, the check is a quick look.
        seed: Seeds the sample of rows and the edits.
        **reading: How to read the rows, as in `text_column_names="review"` or `label_column_name="stars"`.

    Returns:
        A `Check`, with the verdict `leans`, `does_not_lean` or `cannot_tell` for each cue.

    Example:
        ```python
        from msft_trainer import check

        result = check("my-org/moderator", "comments.csv", shortcuts=["gay", "muslim"])
        print(result.results[0].verdict, result.results[0].finding)
        result.save("check")
        ```
    """
    check_number("min_effect", min_effect, 0, 1, open_low=True)
    check_count("seed", seed, low=0)
    named = _named(shortcuts, findings, word_lists, patterns)
    effort = _effort(max_predictions, were_cues_named=bool(named))
    task, models = _task_and_models(rows, [model] if against is None else [model, against], TargetOptions(**reading))

    suspects = [suspect.shortcut for suspect in named] or task.usual_suspects()
    checker = Checker(task, models, suspects, min_effect, seed, effort)
    baseline = checker.baselines[0]
    results = checker.results()
    for result, suspect in zip(results, named, strict=False):
        result.is_signal = suspect.is_signal
    words = []
    if not named:
        # A usual suspect that no edit applies to, such as letter case in Chinese, is none.
        results = [each for each, cue in zip(results, checker.suspects, strict=True) if each.edits or cue.is_english]
        results.sort(key=_rank)
        if not task.is_paired:
            words = moving_words(baseline)

    has_moved = any(edit.control for result in results for edit in result.edits)
    noise = baseline.noise if has_moved else 0.0
    has_quick_list = effort.is_quick and any(suspect.placed_phrases for suspect in suspects)
    return Check(
        source=task.source,
        model=_name(model),
        against=None if against is None else _name(against),
        target=checker.model.target.kind,
        labels=checker.model.target.names,
        text_columns=task.shown_columns,
        rows=len(task),
        sampled_rows=checker.sample.size,
        min_effect=min_effect,
        seed=seed,
        predictions=checker.model.predictions,
        unanswered=baseline.unanswered,
        noise=noise,
        notes=check_notes(baseline, noise, were_cues_named=bool(named), has_quick_list=has_quick_list),
        results=results,
        moving_words=words,
    )


def _named(shortcuts: Any, findings: Sequence[int] | None, word_lists: Any, patterns: Any) -> list[NamedSuspect]:
    """Returns the cues that these arguments of `check` name."""
    if findings and shortcuts is None:
        raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
    named = [] if shortcuts is None else named_suspects(shortcuts, findings)
    if isinstance(word_lists, str | PathLike):
        word_lists = [word_lists]
    named += [NamedSuspect(word_list(name)) for name in word_lists or []]
    named += [NamedSuspect(pattern) for pattern in named_patterns(patterns)]
    return named


def _effort(max_predictions: int | None, *, were_cues_named: bool) -> Effort:
    if max_predictions is None:
        return THOROUGH if were_cues_named else QUICK
    check_count("max_predictions", max_predictions, low=1)
    return Effort(max_predictions=max_predictions, max_to_clear=max_predictions)


def _task_and_models(rows: Any, models: list[Any], options: TargetOptions) -> tuple[Task, list[Any]]:
    """Reads the rows and loads the models. A saved classifier knows its columns, and a function takes their labels."""
    pairs = preferences_in(rows, options, "the data")
    if pairs is not None:
        return Pairs(pairs), [Judge(model) for model in models]

    read = partial(_read, rows)
    loaded = [with_own_target(model) for model in models]
    with_rows = [read_for(each, options, read, one_score=Regression.kind) if each else None for each in loaded]
    table = with_rows[0][1] if with_rows[0] else read(options, None)
    predictors = []
    for model, settled in zip(models, with_rows, strict=True):
        predictors.append(settled[0] if settled else with_target_of(table, model, options.problem_type))
    return Rows(table), predictors


def _read(rows: Any, options: TargetOptions, saved: TargetOptions | None) -> Table:
    if isinstance(rows, str | PathLike):
        table = read_table(rows, options, for_prediction=True, saved=saved)
    else:
        table = as_table(_as_frame(rows), options, source="the data", for_prediction=True, saved=saved)
    if (options.label_column_name or options.label_column_names) and not table.label_columns:
        raise UsageError(f"{table.source} has no such label column. Its columns are {list(table.frame.columns)}.")
    return table


def _as_frame(rows: Any) -> Any:
    """Returns a list or an array of texts, of pairs or of records as a DataFrame, and anything else as it is."""
    is_array = hasattr(rows, "tolist") and not hasattr(rows, "columns")
    if not is_array and not isinstance(rows, list | tuple):
        return rows
    items = list(rows)
    if items and all(isinstance(item, dict) for item in items):
        return pd.DataFrame(items)
    if items and all(not isinstance(item, str) and hasattr(item, "__len__") and len(item) == 2 for item in items):
        return pd.DataFrame([list(item) for item in items], columns=["text1", "text2"])
    return pd.DataFrame({"text": items})


def _name(model: Any) -> str:
    """Returns what a report calls a model."""
    if isinstance(model, str | PathLike):
        return str(model)
    inner = model if hasattr(model, "name_or_path") else getattr(model, "model", model)
    return getattr(inner, "name_or_path", None) or getattr(model, "__name__", type(model).__name__)


def _rank(result: Result) -> tuple[int, float]:
    """Puts the largest leans first, and the cleared cues last."""
    return (LEANS, CANNOT_TELL, DOES_NOT_LEAN).index(result.verdict), -result.effect_on_file
