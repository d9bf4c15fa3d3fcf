"""Audit, train, check, treat, and compare."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.auditing.search import search
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.results import DOES_NOT_LEAN, Result
from msft_trainer.checking.search import MODEST, QUICK
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import ROWS_TO_LABEL, FixArguments
from msft_trainer.fixing.delivery import MODEL_FOLDER, check_replaceable, deliver
from msft_trainer.fixing.figures import Figures
from msft_trainer.fixing.models import Model, mending, treating
from msft_trainer.fixing.outcome import labels_to_settle, outcome_of, unit_of
from msft_trainer.fixing.proof import Cure, prove
from msft_trainer.fixing.results import (
    BETTER,
    HELD_OUT,
    NOTHING_TREATED,
    PRODUCTION,
    SEEN,
    UNPROVEN,
    FixSummary,
    Suspect,
)
from msft_trainer.fixing.suspects import breaking, is_shortcut_in_training, suspects_of
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.production import Production
from msft_trainer.models.languages import DEFAULT_MODEL
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.jobs import PLAIN
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts.candidate import UNCLEAR
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.tasks import Rows

logger = logging.getLogger(__name__)

_UNCLEAR_CHECKED = 2


class Fixer:
    """Building it reads and checks every input. Finished runs in the output folder are reused."""

    def __init__(self, recipe: Recipe, options: FixArguments, findings: Sequence[int]) -> None:
        check_setting(recipe, options, usual=["erase", "scatter", "vary", "swap", "prior"])
        self._options, self._picked, self._seed = options, findings, recipe.method.plan_seed
        rows, recipe = recipe.data.production_file, replace(recipe, data=replace(recipe.data, production_file=None))
        if options.trained_model:
            recipe.model = replace(recipe.model, model_name_or_path=options.trained_model, dropout=None)
        recipe.training_arguments()
        self._given = Model.load(options.trained_model, PLAIN, recipe) if options.trained_model else None
        splits = Splits.of(replace(recipe, method=ChosenMethods([PLAIN])))
        self._recipe = recipe.able_to_read(splits.tables["train"])
        for pattern in named_patterns(recipe.method.patterns):
            if not pattern.holders(splits.tables["train"]).any():
                raise UsageError(f"No training row matches the pattern {pattern.expression!r}. Correct it.")
        if self._given is not None:
            _check_labels(self._given, splits)
        self._production = (
            None if rows is None else Production(rows, splits, recipe.data, recipe.output_dir, self._seed)
        )
        if self._production is not None:
            self._production.check_request(options.rows_to_label)
        self.splits = splits.with_held_out(self._seed, any_validation=True)
        self.train = self.splits.tables["train"]
        is_from_training = len(self.train.frame) < len(splits.tables["train"].frame)
        self._real_rows = SEEN if self._given and is_from_training else HELD_OUT

    def run(self) -> tuple[FixSummary, AuditSummary]:
        recipe, splits, production = self._recipe, self.splits, self._production
        logger.info("Auditing %s training rows.", f"{len(splits.tables['train'].frame):,}")
        audit = search(
            Rows(splits.tables["train"], splits.target),
            self._seed,
            self._options.encoder,
            production=production.table if production else None,
        )
        suspects = suspects_of(audit.findings, self._picked, self._options.leave or [], recipe.method)
        open_ = [each for each in suspects if each.finding not in (self._options.leave or [])]

        plain = self._given or self._train_plain()
        sheet = production.sheet(self._options.rows_to_label or ROWS_TO_LABEL, plain.predictor) if production else None
        figures = Figures(splits, plain, self._real_rows, self._seed)
        wanted, treated = self._leant_on(plain, suspects, open_), None
        if production is not None and production.is_enough:
            treated, wanted = self._adapt(plain, wanted, open_, audit, production, figures)
        else:
            if production is not None and len(production.labelled.frame):
                logger.warning(
                    "Training on production rows takes %d with a label, and two labels among them.", FEWEST_LABELS
                )
            treated = self._treat(plain, wanted) if wanted else None

        outcome = NOTHING_TREATED
        if treated is not None:
            logger.info("Checking the treated model.")
            self._check_both(plain, treated, wanted)
            figures.compare(treated, [each.shortcut for each in wanted])
            unit = unit_of(splits.target, splits.labels("held_out"))
            outcome = outcome_of(figures.differences, unit, has_learnt=figures.has_learnt("treated"))
        is_kept, folder = outcome in (BETTER, UNPROVEN), recipe.output_dir / MODEL_FOLDER
        kept = treated if treated and is_kept else plain
        deliver(None if kept is self._given else Path(kept.path), folder)
        gain = figures.differences.get(PRODUCTION)
        rows = {self._real_rows if name == HELD_OUT else name: len(each.frame) for name, each in splits.tables.items()}
        summary = FixSummary(
            data=recipe.data_name,
            model=recipe.model.model_name_or_path,
            target=splits.target.kind,
            labels=splits.target.names,
            text_columns=splits.tables["train"].text_columns,
            rows=rows | ({PRODUCTION: len(production.labelled.frame)} if production else {}),
            outcome=outcome,
            method=kept.method,
            tried_method=treated.method if treated else None,
            kept="treated" if is_kept else "plain",
            model_dir=kept.path if kept is self._given else str(folder),
            treated=wanted if is_kept else [],
            tried=[] if is_kept else wanted,
            left=[each for each in suspects if each not in wanted],
            figures=figures.scores,
            differences=figures.differences,
            source_cues=audit.source_cues,
            sheet=sheet,
            labels_to_settle=labels_to_settle(gain.gain) if gain else None,
            changed_rows=figures.changed_rows,
            notes=audit.notes,
        )
        return summary, audit

    def _train_plain(self) -> Model:
        logger.info("Training a plain model.")
        return Model.train(replace(self._recipe, method=ChosenMethods([PLAIN], plan_seed=self._seed)), self.splits)

    def _leant_on(self, plain: Model, suspects: list[Suspect], open_: list[Suspect]) -> list[Suspect]:
        """Those that the user named, and the shortcuts that the plain model is not cleared of."""
        unclear = [each for each in suspects if each.verdict == UNCLEAR and not each.is_named and not self._has_labels]
        wanted = [each for each in suspects if each.is_named or is_shortcut_in_training(each)]
        shown = [each for each in unclear[:_UNCLEAR_CHECKED] if each not in wanted]
        logger.info("Checking what the plain model leans on.")
        for suspect, before in zip([*wanted, *shown], self._check(plain, wanted, shown), strict=True):
            suspect.before = before
        return [
            each
            for each in wanted
            if each in open_ and (each.is_named or (each.before and each.before.verdict != DOES_NOT_LEAN))
        ]

    def _treat(self, plain: Model, wanted: list[Suspect]) -> Model:
        shortcuts = [each.shortcut for each in wanted]
        recipe, splits = (
            mending(plain, self._recipe, self.splits, shortcuts, None)
            if self._given
            else (treating(self._recipe, shortcuts), self.splits)
        )
        logger.info("Training with %s.", "+".join(recipe.method.method or []))
        self._note_methods(wanted, recipe)
        return Model.train(recipe, splits)

    def _adapt(
        self,
        plain: Model,
        wanted: list[Suspect],
        open_: list[Suspect],
        audit: AuditSummary,
        production: Production,
        figures: Figures,
    ) -> tuple[Model, list[Suspect]]:
        """With the production rows alone, or with the treatments too: the folds decide."""
        broken = breaking(open_, audit.findings, self.splits, production.labelled)
        named = [each for each in wanted if each.is_named]
        start = self._treat(plain, wanted) if wanted and not self._given else plain

        def all_suspects(rows: np.ndarray) -> list[Suspect]:
            # Separate sources differ in so many ways that treating a few cues adds nothing to the rows themselves.
            return list(dict.fromkeys([*wanted, *([] if audit.source_cues else broken(rows))]))

        logger.info("Training on the %d labelled production rows.", len(production.labelled.frame))
        cures = [Cure(plain, lambda _: named), Cure(start, all_suspects)]
        proof = prove(cures[::-1] if wanted else cures, production, self._recipe, self.splits)
        figures.add_production(production, proof.outputs)
        treated = proof.suspects
        self._note_methods([each for each in treated if each not in wanted or start is plain], proof.recipe)
        # The report shows how far the model gave up a cue that broke, treated or not.
        self._check_both(
            plain, proof.model, [each for each in broken(np.arange(len(proof.outputs))) if each not in treated]
        )
        return proof.model, treated

    def _note_methods(self, suspects: list[Suspect], recipe: Recipe) -> None:
        used = [name for name in recipe.method.method or [] if name != "adapt"]
        for suspect in suspects:
            own = next(each.method for each in recipe.method.treated if each.title == suspect.title)
            suspect.method = "+".join(used) if self._recipe.method.method else own

    def _check_both(self, plain: Model, treated: Model, suspects: list[Suspect]) -> None:
        unchecked = [each for each in suspects if each.before is None]
        for suspect, before in zip(unchecked, self._check(plain, unchecked), strict=True):
            suspect.before = before
        for suspect, after in zip(suspects, self._check(treated, suspects), strict=True):
            suspect.after = after

    def _check(self, model: Model, suspects: list[Suspect], only_shown: Sequence[Suspect] = ()) -> list[Result]:
        """Nothing hangs on the verdicts of those that are `only_shown`, so a quick check serves for them."""
        if not (shortcuts := [each.shortcut for each in (*suspects, *only_shown)]):
            return []
        # With labelled production rows those decide, and a check only shows what changed.
        effort = QUICK if self._has_labels else MODEST
        checker = Checker(
            Rows(self.splits.tables["held_out"]), [model.predictor], shortcuts, MIN_EFFECT, self._seed, effort
        )
        return checker.results([effort] * len(suspects) + [QUICK] * len(only_shown))

    @property
    def _has_labels(self) -> bool:
        return self._production is not None and self._production.is_enough


def check_setting(recipe: Recipe, options: FixArguments, usual: list[str]) -> None:
    """`usual` are the methods that it may choose."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("msft fix runs on one process. For several, launch `msft train --method auto`.")
    if recipe.method.shortcuts_file:
        raise UsageError("msft fix makes its own audit. Leave out --shortcuts_file, and pick from it with --findings.")
    if recipe.training.get("push_to_hub"):
        raise UsageError(
            "msft fix trains several models. Leave out --push_to_hub, and send the one that it keeps with `hf upload`."
        )
    if options.trained_model and recipe.model.model_name_or_path != DEFAULT_MODEL:
        raise UsageError("--trained_model is the model to start from. Leave out --model_name_or_path.")
    has_production = recipe.data.production_file is not None
    if options.rows_to_label and not has_production:
        raise UsageError("--rows_to_label picks from the rows of a --production_file. Give that too.")
    if "adapt" in (recipe.method.method or []) and not has_production:
        raise UsageError("adapt needs labelled rows from where the model is used. Give them as --production_file.")
    recipe.method.check_options_apply([*(recipe.method.method or []), *usual, *["adapt"] * has_production])
    check_replaceable(recipe.output_dir / MODEL_FOLDER)


def _check_labels(model: Model, splits: Splits) -> None:
    """Its answers are set beside the labels, so no output may change its meaning."""
    own, table = model.predictor.target, splits.tables["train"]
    if own.kind != splits.target.kind:
        raise UsageError(f"{model.path} is a {own.title} model, and {table.source} is {splits.target.title} data.")
    own.as_named_in(table).encode(table)
