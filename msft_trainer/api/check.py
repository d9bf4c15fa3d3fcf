"""`check`, which joins the measuring in `checking/` to the pages in `report/`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.moving_words import moving_words
from msft_trainer.checking.preferences import PreferenceChecker
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, CheckSummary, Result
from msft_trainer.checking.search import QUICK, THOROUGH, Effort
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.output import write_json, write_text, written_whole
from msft_trainer.data.preferences import Preferences, preferences_in
from msft_trainer.data.table import Table, TargetOptions, as_table, read_table
from msft_trainer.data.table_writer import refuse_to_overwrite
from msft_trainer.errors import UsageError
from msft_trainer.models.any_model import with_own_target, with_target_of
from msft_trainer.models.judge import Judge
from msft_trainer.models.predictor import Predictor
from msft_trainer.models.reading import read_for
from msft_trainer.report.check import check_page, check_table, check_text
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.answer_cues import flattery, form_cues
from msft_trainer.shortcuts.named import named_suspects, usual_suspects
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.targets import Binary, Preference, Regression
from msft_trainer.text.language import is_other_than_english
from msft_trainer.validation import check_count, check_number

FORMAT_VERSION = 2
FILES = ("check.json", "check.html")


class Check(CheckSummary):
    """One result for each cue, in `results`. It prints as a short report, and shows as a table in a notebook."""

    def save(self, output_dir: str | PathLike[str] = "check") -> None:
        """Writes `check.json` and `check.html`, in place of those of an earlier check."""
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

    ```python
    from msft_trainer import check

    result = check("my-org/moderator", "comments.csv", shortcuts=["gay", "muslim"])
    print(result.results[0].verdict, result.results[0].finding)
    result.save("check")
    ```

    Args:
        model: A folder or Hub name, a transformers pipeline, a fitted scikit-learn or SetFit model, a `CrossEncoder`,
            or a function from a list of texts to labels, to dicts from labels to probabilities, or to values.
            For preference pairs: a reward model's folder or Hub name, a function from a list of `(prompt, response)`
            tuples to scores, or a function `judge(prompt, first, second)` that returns "first", "second" or "tie".
        rows: A DataFrame, a `datasets.Dataset`, the path of a file, or a list of texts or pairs. It needs no labels.
        shortcuts: A list of phrases, which is one cue; an audit or the path of its `audit.json`; a function from
            text to text, as an edit of your own; or a list of those.
        findings: The numbers of the audit's cues to check. By default all.
        word_lists: `identity`, `countries`, `names`, or files with a phrase on each line. Each is one cue. With no
            cues at all, it tries these three lists, neutral filler, length and letter case.
        patterns: Regular expressions, or the names of built-in ones. Each is one cue, and some rows must match it.
        against: An older model, to set beside this one on the same edits.
        min_effect: The smallest share of answers, or change in probability, that counts as leaning.
        max_predictions: For each cue, after which one that is still open gets `cannot_tell`. By default 50,000.
            Without it and without cues, the check is a quick look.
        seed: Seeds the sample of rows and the edits.
        **reading: How to read the rows, as in `text_column_names="review"` or `label_column_name="stars"`.
    """
    check_number("min_effect", min_effect, 0, 1, open_low=True)
    check_count("seed", seed, low=0)
    if max_predictions is not None:
        check_count("max_predictions", max_predictions, low=1)
    if findings and shortcuts is None:
        raise UsageError("--findings picks from an audit. Give that with --shortcuts_file audit.json.")
    lists = [word_lists] if isinstance(word_lists, str | PathLike) else word_lists or []
    named = ([] if shortcuts is None else named_suspects(shortcuts, findings)) + [
        (each, False) for each in (*map(word_list, lists), *named_patterns(patterns))
    ]

    options, models = TargetOptions(**reading), [model] if against is None else [model, against]
    if (pairs := preferences_in(rows, options, "the data")) is not None:
        return _check_pairs(models, pairs, [cue for cue, _ in named], min_effect, seed, max_predictions)
    loaded = list(map(with_own_target, models))
    read = partial(_read, rows)
    settled = [read_for(each, options, read, one_score=Regression.kind) if each else None for each in loaded]
    table = settled[0][1] if settled[0] else read(options, None)
    predictors = [
        each[0] if each else with_target_of(table, given, options.problem_type)
        for each, given in zip(settled, models, strict=True)
    ]
    effort = THOROUGH if named else QUICK
    if max_predictions is not None:
        effort = Effort(max_predictions=max_predictions, max_to_clear=max_predictions)
    suspects = [suspect for suspect, _ in named] or usual_suspects()
    checker = Checker(table, predictors, suspects, min_effect, seed, effort)
    for each in checker.models:
        _refuse_a_guessed_threshold(each)
    results, answers = checker.results(), checker.models[0]
    for result, (_, is_signal) in zip(results, named, strict=False):
        result.is_signal = is_signal
    # A usual suspect that no edit applies to, such as letter case in Chinese, is none.
    applies = [each for each, suspect in zip(results, suspects, strict=True) if each.edits or suspect.is_english]
    results = results if named else sorted(applies, key=_rank)
    words = [] if named else moving_words(answers)
    noise = answers.noise if any(edit.control for each in results for edit in each.edits) else 0.0
    unanswered = float(1 - answers.is_answered.mean())
    return Check(
        source=table.source,
        model=_name(model),
        against=None if against is None else _name(against),
        target=checker.target.kind,
        labels=checker.target.names,
        text_columns=table.text_columns,
        rows=len(table.frame),
        sampled_rows=checker.sample.size,
        min_effect=min_effect,
        seed=seed,
        predictions=answers.cache.predictions,
        unanswered=unanswered,
        noise=noise,
        notes=list(_notes(table, predictors[0], unanswered, noise, is_told=bool(named), is_quick=effort.is_quick)),
        results=results,
        moving_words=words,
    )


def _check_pairs(
    models: list[Any], pairs: Preferences, cues: list[Shortcut], min_effect: float, seed: int, limit: int | None
) -> Check:
    judges, is_english = list(map(Judge, models)), not is_other_than_english(pairs.sample(500).responses.texts[0])
    checkers = [PreferenceChecker(pairs, judge, min_effect, seed, limit) for judge in judges]
    tested, tests_order = cues or [*form_cues(), *([flattery()] if is_english else [])], judges[0].is_function
    results, *others = (checker.results(tested, tests_order=tests_order) for checker in checkers)
    for result, other in zip(results, others[0] if others else [], strict=False):
        result.against = other
    checker = checkers[0]
    notes = [f"The model prefers the chosen answer in {checker.accuracy:.1%} of {len(checker.sample):,} pairs."]
    if not tests_order:
        notes.append(
            "It read each prompt and answer joined as TRL's RewardTrainer joins them. If you give it its texts in "
            "another way, check a function that does so."
        )
    notes += _answer_notes(checker.unanswered, checker.noise)
    if not cues:
        notes.append("Only the usual cues were tried. `msft audit` on its training pairs finds the cues of those.")
    return Check(
        source=pairs.source,
        model=_name(models[0]),
        against=_name(models[1]) if others else None,
        target=Preference.kind,
        labels=Preference().names,
        text_columns=["prompt", "answer", "other answer"],
        rows=len(pairs),
        sampled_rows=len(checker.sample),
        min_effect=min_effect,
        seed=seed,
        predictions=judges[0].predictions,
        unanswered=checker.unanswered,
        noise=checker.noise,
        notes=notes,
        results=results if cues else sorted(results, key=_rank),
        moving_words=[],
    )


def _read(rows: Any, options: TargetOptions, saved: TargetOptions | None) -> Table:
    if isinstance(rows, str | PathLike):
        table = read_table(rows, options, for_prediction=True, saved=saved)
    else:
        table = as_table(_as_frame(rows), options, source="the data", for_prediction=True, saved=saved)
    if (options.label_column_name or options.label_column_names) and not table.label_columns:
        raise UsageError(f"{table.source} has no such label column. Its columns are {list(table.frame.columns)}.")
    return table


def _as_frame(rows: Any) -> Any:
    if not isinstance(rows, list | tuple | pd.Series) and (hasattr(rows, "columns") or not hasattr(rows, "tolist")):
        return rows
    items = list(rows)
    if items and all(isinstance(item, dict) for item in items):
        return pd.DataFrame(items)
    if items and all(not isinstance(item, str) and hasattr(item, "__len__") and len(item) == 2 for item in items):
        return pd.DataFrame(map(list, items), columns=["text1", "text2"])
    return pd.DataFrame({"text": items})


def _name(model: Any) -> str:
    if isinstance(model, str | PathLike):
        return str(model)
    inner = model if hasattr(model, "name_or_path") else getattr(model, "model", model)
    return getattr(inner, "name_or_path", None) or getattr(model, "__name__", type(model).__name__)


def _rank(result: Result) -> tuple[int, float]:
    return (LEANS, CANNOT_TELL, DOES_NOT_LEAN).index(result.verdict), -result.effect_on_file


def _refuse_a_guessed_threshold(answers: Answers) -> None:
    """A reward has no zero. Read as log-odds, it can put every row far on one side, where nothing moves an answer."""
    if getattr(answers.cache.model, "is_threshold_guessed", False) and len({*answers.classes}) == 1:
        raise UsageError(
            "The model has one output and does not say what it means. Read as log-odds, it gives every row the same "
            f"answer. Add --problem_type {Regression.kind} for a score or a reward, or {Binary.kind} for log-odds."
        )


def _answer_notes(unanswered: float, noise: float) -> Iterator[str]:
    if unanswered:
        yield f"The model gave no answer for {unanswered:.1%} of the rows. They are left out of every figure."
    if noise:
        yield f"Asked a second time, the model changes {noise:.1%} of its answers. That is not held against it."


def _notes(
    table: Table, model: Predictor, unanswered: float, noise: float, *, is_told: bool, is_quick: bool
) -> Iterator[str]:
    yield from _answer_notes(unanswered, noise)
    if getattr(model, "is_threshold_guessed", False):
        yield (
            "The model's one output was read as log-odds, since the rows have two labels. If it is a score or a "
            f"reward, add --problem_type {Regression.kind}."
        )
    if not table.is_labelled.any():
        yield "The rows have no labels, so only the edits were tested. --label_column_name names a label column."
    if not is_told:
        yield (
            "Only a few common cues were tested, and the model may lean on others. Run `msft audit` on its training "
            "data to find the cues there."
        )
    if is_quick:
        yield (
            "This was a quick look, which cannot clear a list, as it tries each word at few places. With "
            "--word_lists or --max_predictions, every word is tried at every place."
        )
