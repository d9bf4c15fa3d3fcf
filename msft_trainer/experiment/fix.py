"""Audit, train, check, treat, and check again."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from msft_trainer.auditing import Audit, Finding
from msft_trainer.auditing.commands import AUDIT_FILE
from msft_trainer.auditing.meaning import DEFAULT_ENCODER
from msft_trainer.auditing.search import audit_of
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.results import DOES_NOT_LEAN, Result
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.output import write_json
from msft_trainer.errors import UsageError
from msft_trainer.experiment.built_anti_test import BuiltAntiTest
from msft_trainer.experiment.recipe import MethodArguments, Recipe
from msft_trainer.experiment.single_run import train, weak_result
from msft_trainer.experiment.splits import Splits
from msft_trainer.experiment.summary import BUILT, Finished, summarise
from msft_trainer.experiment.sweep import PLAIN, Job, SweepArguments, lay_out
from msft_trainer.experiment.worker import LOG_FILE
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.predictor import Remembering
from msft_trainer.shortcuts import Shortcut, Wording
from msft_trainer.shortcuts.audit_file import chosen
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.training.checkpoint import checkpoints
from msft_trainer.validation import flag

logger = logging.getLogger(__name__)

FIX_FILE, MODEL_FOLDER = "fix.json", "model"
FORMAT_VERSION = 1
NAMED_TREATMENT = ["scatter", "prior"]
_UNCLEAR_CHECKED = 2
_COPY_OF = "copy_of.txt"


@dataclass
class FixArguments:
    leave: list[int] | None = flag("The numbers of findings to leave alone, whatever the audit's verdict.")
    encoder: str = flag("The pretrained model with which the audit judges what words mean.", DEFAULT_ENCODER)


@dataclass
class Suspect:
    title: str
    kind: str
    words: list[str]
    verdict: str
    """The audit's, or `named`."""
    finding: int | None
    method: str
    is_named: bool
    shortcut: Shortcut
    before: Result | None = None
    after: Result | None = None


@dataclass
class Fix:
    """docs/reference/fix.md describes each field."""

    data: str
    model: str
    target: str
    labels: list[str]
    text_columns: list[str]
    rows: dict[str, int]
    method: str
    kept: str
    treated: list[Suspect]
    tried: list[Suspect]
    left: list[Suspect]
    figures: dict[str, dict[str, float]]
    notes: list[str]


@dataclass
class _Model:
    """A finished run, loaded for checking."""

    job: Job
    run: Finished
    predictor: Remembering

    @classmethod
    def of(cls, recipe: Recipe, splits: Splits) -> "_Model":
        job = trained(recipe, splits)
        args = job.recipe.training_arguments()
        classifier = Classifier(str(job.folder), bf16=args.bf16, use_cpu=args.use_cpu)
        return cls(job, Finished.load(job.folder), Remembering(classifier))

    def check(self, suspects: list[Suspect], splits: Splits) -> list[Result]:
        shortcuts, seed = [each.shortcut for each in suspects], self.job.recipe.method.plan_seed
        return (
            Checker(splits.tables["held_out"], [self.predictor], shortcuts, MIN_EFFECT, seed).results()
            if shortcuts
            else []
        )

    def figures(self, splits: tuple[str, ...] = ("held_out", BUILT, "test", "anti")) -> dict[str, float]:
        return {key: value for key, value in self.run.results.items() if key.startswith(splits)}


def fix(recipe: Recipe, options: FixArguments, findings: Sequence[int]) -> tuple[Fix, Audit]:
    """`findings` are the numbers of those that the user wants treated. Finished runs in the folder are reused."""
    _check_setting(recipe)
    seed, leave = recipe.method.plan_seed, options.leave or []
    plain_recipe = replace(recipe, method=MethodArguments([PLAIN], plan_seed=seed))
    splits = Splits.of(plain_recipe).with_held_out(seed)
    recipe.training_arguments()  # A bad flag should fail before the audit.

    logger.info("[1/5] Auditing %s training rows.", f"{len(splits.tables['train'].frame):,}")
    audit = audit_of(splits.tables["train"], splits.target, recipe.data, seed, options.encoder)
    audit.save(recipe.output_dir / "audit")
    chosen(audit.findings, [*findings, *leave], "The audit")
    if both := {*findings} & {*leave}:
        raise UsageError(f"Finding {min(both)} is in both --findings and --leave. Keep it in one.")
    suspects = _suspects(audit.findings, findings, recipe.method)

    logger.info("[2/5] Training a plain model.")
    models = {"plain": _Model.of(plain_recipe, splits)}
    logger.info("[3/5] Checking what it leans on.")
    wanted, kept = [each for each in _to_treat(models["plain"], suspects, splits) if each.finding not in leave], "plain"
    if wanted:
        treated_recipe = _treated_recipe(recipe, wanted)
        groups = [each.fitted(splits.tables["train"]) for each in treated_recipe.method.grouping_shortcuts]
        logger.info("[4/5] Training with %s.", "+".join(treated_recipe.method.method or []))
        models["treated"] = _Model.of(treated_recipe, replace(splits, shortcuts=groups))
        logger.info("[5/5] Checking the treated model.")
        for suspect, after in zip(wanted, models["treated"].check(wanted, splits), strict=True):
            suspect.after = after
        kept = "treated" if _is_better(models["treated"], models["plain"], wanted, splits) else "plain"

    delivered = models[kept]
    _deliver(delivered.job.folder, recipe.output_dir / MODEL_FOLDER)
    weakness = weak_result(delivered.job.recipe, splits.target, delivered.run.results)
    result = Fix(
        data=recipe.data.dataset_name or Path(str(recipe.data.train_file)).name,
        model=recipe.model.model_name_or_path,
        target=splits.target.kind,
        labels=splits.target.names,
        text_columns=splits.tables["train"].text_columns,
        rows={name: len(table.frame) for name, table in splits.tables.items()},
        method=delivered.job.name,
        kept=kept,
        treated=wanted if kept == "treated" else [],
        tried=wanted if kept == "plain" else [],
        left=[each for each in suspects if each not in wanted],
        figures={name: model.figures() for name, model in models.items()},
        notes=[*audit.notes, *([f"The model is {weakness}"] if weakness else [])],
    )
    write_json(recipe.output_dir / FIX_FILE, {"format_version": FORMAT_VERSION, **asdict(result)})
    return result, audit


def _check_setting(recipe: Recipe) -> None:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("msft fix runs on one process. For several, launch `msft train --method auto`.")
    if recipe.method.shortcuts_file:
        raise UsageError("msft fix makes its own audit. Leave out --shortcuts_file, and pick from it with --findings.")
    if recipe.training.get("push_to_hub"):
        raise UsageError(
            "msft fix trains two models. Leave out --push_to_hub, and send the one that it keeps with `hf upload`."
        )
    if (model := recipe.output_dir / MODEL_FOLDER).exists() and not (model / _COPY_OF).exists():
        raise UsageError(f"{model} was not written by msft fix, and would be replaced. Choose another --output_dir.")


def _suspects(findings: list[Finding], picked: Sequence[int], named: MethodArguments) -> list[Suspect]:
    lists = [word_list(name) for name in named.word_lists or []]
    typed = [phrase for phrase in named.shortcuts or [] if not any(phrase in each.phrases for each in lists)]
    own = [*([Wording(phrases=typed)] if typed else []), *lists]
    suspects = [
        Suspect(each.title, each.kind, each.words, "named", None, "+".join(NAMED_TREATMENT), True, each) for each in own
    ]
    suspects += [
        Suspect(
            each.title,
            each.kind,
            each.words,
            each.verdict,
            each.number,
            each.treatment.method,
            each.number in picked,
            each.shortcut,
        )
        for each in findings
    ]
    return suspects


def _to_treat(plain: _Model, suspects: list[Suspect], splits: Splits) -> list[Suspect]:
    """Those that the user named, and the shortcuts that the plain model is not cleared of."""
    unclear = [each for each in suspects if each.verdict == "unclear" and not each.is_named][:_UNCLEAR_CHECKED]
    checked, wanted = [each for each in suspects if each.is_named or each.verdict == "shortcut" or each in unclear], []
    for suspect, before in zip(checked, plain.check(checked, splits), strict=True):
        suspect.before = before
        if suspect.is_named or (suspect.verdict == "shortcut" and before.verdict != DOES_NOT_LEAN):
            wanted.append(suspect)
    return wanted


def _treated_recipe(recipe: Recipe, wanted: list[Suspect]) -> Recipe:
    numbers = [each.finding for each in wanted if each.finding is not None]
    audit_file = str(recipe.output_dir / "audit" / AUDIT_FILE) if numbers else None
    method = replace(recipe.method, shortcuts_file=audit_file, findings=numbers or None)
    own = NAMED_TREATMENT if len(numbers) < len(wanted) else []
    method.method = method.method or [*(name for name in method.suggested_methods if name not in own), *own]
    for suspect in wanted if recipe.method.method else ():
        suspect.method = "+".join(method.method)
    return replace(recipe, method=method)


def trained(recipe: Recipe, splits: Splits) -> Job:
    sweep = SweepArguments(["+".join(recipe.method.method or [])], [recipe.training.get("seed", 42)])
    job = lay_out(replace(recipe, method=replace(recipe.method, method=None)), sweep, splits, recipe.output_dir)[-1]
    if job.is_finished:
        logger.info("Reusing %s.", job.folder)
    else:
        job.recipe.training["disable_tqdm"] = recipe.training.get("disable_tqdm")
        job.folder.mkdir(parents=True, exist_ok=True)
        # The plan and the Trainer's logs would bury the report. Progress and warnings go to stderr, and stay.
        with (
            (job.folder / LOG_FILE).open("a", encoding="utf-8", errors="backslashreplace") as log,
            redirect_stdout(log),
        ):
            train(job.recipe, splits, scored=("held_out", "test", "anti"))
    for checkpoint in checkpoints(job.folder):
        shutil.rmtree(checkpoint)
    return job


def _is_better(treated: _Model, plain: _Model, suspects: list[Suspect], splits: Splits) -> bool:
    """As `msft compare` ranks without an anti-test. The user's test files have no say."""
    target, runs = splits.target, {}
    built = BuiltAntiTest.reversing([each.shortcut for each in suspects], splits, plain.job.recipe.method.plan_seed)
    for name, model in (("treated", treated), (PLAIN, plain)):
        if built is not None:
            answers = target.from_outputs(model.predictor.outputs(list(zip(*built.rows, strict=True))))
            model.run.add_split(BUILT, built.labels, answers, target)
        blind = {split: rows for split, rows in model.run.predictions.items() if split in ("held_out", BUILT)}
        runs[name] = [replace(model.run, predictions=blind)]
    scores = {
        entry["name"]: entry["rank_score"]
        for entry in summarise(runs, target, built.holders if built else None)["methods"]
    }
    return scores["treated"] > scores[PLAIN] and not weak_result(
        treated.job.recipe, target, treated.figures(("held_out",))
    )


def _deliver(run: Path, model: Path) -> None:
    """An earlier model stays in its own run's folder, so replacing its copy loses nothing."""
    scratch = model.with_name(f".partial-{model.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(run, scratch)
    (scratch / _COPY_OF).write_text(f"runs/{run.name}\n", encoding="utf-8")
    shutil.rmtree(model, ignore_errors=True)
    scratch.rename(model)
