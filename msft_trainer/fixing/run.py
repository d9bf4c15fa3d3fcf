"""The steps of a fix, for a classifier and for a reward model alike."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.checking.results import DOES_NOT_LEAN
from msft_trainer.checking.search import MODEST, QUICK, Effort
from msft_trainer.errors import UsageError
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.delivery import MODEL_FOLDER, check_replaceable, deliver, is_a_run_of
from msft_trainer.fixing.figures import Figures
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import labels_to_settle, outcome_of
from msft_trainer.fixing.results import BETTER, NOTHING_TREATED, PRODUCTION, UNPROVEN, FixSummary, Suspect
from msft_trainer.fixing.subject import Attempt, Subject
from msft_trainer.fixing.suspects import is_shortcut_in_training, named_twice, suspects_of
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.runs.recipe import Recipe
from msft_trainer.shortcuts.candidate import UNCLEAR

logger = logging.getLogger(__name__)

_UNCLEAR_CHECKED = 2
_METHODS_OF_CUES = ("erase", "scatter", "vary", "swap", "prior", "poe")


class Fixer:
    """Runs a fix. Finished runs in the output folder are reused."""

    def __init__(self, subject: Subject, options: FixArguments, findings: Sequence[int]) -> None:
        """`findings` are the numbers of the audit's cues that the user wants treated."""
        self._subject = subject
        self._options = options
        self._picked = findings
        self._left_alone = options.leave or []
        self._figures = Figures()

    def run(self, after_asking: Callable[[], None]) -> tuple[FixSummary, AuditSummary | None]:
        """Returns what the fix did, and the audit that it made. `after_asking` is called once a sheet may be new."""
        subject = self._subject
        subject.ask_for_labels()
        after_asking()
        audit = subject.audit()
        suspects = suspects_of(audit.findings if audit else [], self._picked, self._left_alone, subject.recipe.method)
        self._left_alone = [*self._left_alone, *named_twice(suspects)]
        plain = subject.plain_model()
        attempt = self._attempt(plain, suspects)
        outcome = self._judge(plain, attempt)
        kept = attempt.model if attempt and outcome in (BETTER, UNPROVEN) else plain
        model_dir = self._deliver(kept, plain)
        subject.prepare_next_round(attempt if outcome == UNPROVEN else None)
        after_asking()
        return self._summary(plain, attempt, kept, model_dir, outcome, suspects, audit), audit

    def _attempt(self, plain: Model, suspects: list[Suspect]) -> Attempt | None:
        """Returns a treated model. None if there is no shortcut to treat, and there are no labels to learn from."""
        wanted = self._leant_on(plain, suspects)
        if self._subject.has_labels:
            others = [each for each in suspects if each not in wanted and each.finding not in self._left_alone]
            return self._subject.mend(plain, wanted, others, self._figures)
        if wanted:
            return Attempt(self._subject.treat(plain, wanted), wanted)
        return None

    def _leant_on(self, plain: Model, suspects: list[Suspect]) -> list[Suspect]:
        """Returns the cues that the user named, and the shortcuts that the plain model is not cleared of."""
        shortcuts = [each for each in suspects if each.is_named or is_shortcut_in_training(each)]
        unclear = []
        if not self._subject.has_labels:  # The report shows these, but nothing hangs on their verdicts.
            unclear = [each for each in suspects if each.verdict == UNCLEAR and each not in shortcuts]
        unclear = unclear[:_UNCLEAR_CHECKED]
        if shortcuts or unclear:
            logger.info("Checking what the plain model leans on.")
        self._check("before", plain, [*shortcuts, *unclear], [self._effort] * len(shortcuts) + [QUICK] * len(unclear))

        wanted = []
        for suspect in shortcuts:
            is_cleared = suspect.before is not None and suspect.before.verdict == DOES_NOT_LEAN
            if suspect.finding not in self._left_alone and (suspect.is_named or not is_cleared):
                wanted.append(suspect)
        return wanted

    def _judge(self, plain: Model, attempt: Attempt | None) -> str:
        """Checks and scores the models, and returns the outcome."""
        subject, figures = self._subject, self._figures
        cues = [] if attempt is None else [each.shortcut for each in attempt.suspects]
        for name, rows in subject.scored_rows(cues).items():
            figures.add(name, rows, plain, attempt.model if attempt else None)
        if attempt is None:
            return NOTHING_TREATED

        checked = [*attempt.suspects, *attempt.watched]
        unchecked = [each for each in checked if each.before is None]
        if checked:
            logger.info("Checking the treated model.")
        self._check("before", plain, unchecked, [self._effort] * len(unchecked))
        self._check("after", attempt.model, checked, [self._effort] * len(checked))
        is_sound = subject.is_sound(figures) and not attempt.ranks_worse
        is_favoured = subject.is_favoured(attempt, figures)
        return outcome_of(figures.differences, subject.unit, is_favoured=is_favoured, is_sound=is_sound)

    def _check(self, moment: str, model: Model, suspects: list[Suspect], efforts: list[Effort]) -> None:
        """Checks the model, and sets each suspect's `before` or `after`."""
        if not suspects:
            return
        results = self._subject.check(model, [each.shortcut for each in suspects], efforts)
        for suspect, result in zip(suspects, results, strict=True):
            setattr(suspect, moment, result)

    @property
    def _effort(self) -> Effort:
        """With labelled production rows those decide, and a check only shows what changed."""
        return QUICK if self._subject.has_labels else MODEST

    def _deliver(self, kept: Model, plain: Model) -> str:
        """Puts the kept model in the output folder, and returns where the user finds it."""
        subject = self._subject
        folder = subject.recipe.output_dir / MODEL_FOLDER
        if subject.has_earlier_labels and not subject.has_labels and folder.exists():
            logger.warning("%s stays as the last fix left it, until the new rows are labelled.", folder)
            return kept.path
        if kept is plain and not is_a_run_of(subject.recipe.output_dir, Path(plain.path)):
            deliver(None, folder)  # The user's own model is not copied.
            return kept.path
        deliver(Path(kept.path), folder)
        return str(folder)

    def _summary(
        self,
        plain: Model,
        attempt: Attempt | None,
        kept: Model,
        model_dir: str,
        outcome: str,
        suspects: list[Suspect],
        audit: AuditSummary | None,
    ) -> FixSummary:
        subject, figures = self._subject, self._figures
        is_treated = kept is not plain
        treated = attempt.suspects if attempt else []
        other = None
        if attempt is not None:
            other = plain if is_treated else attempt.model
        in_production = figures.differences.get(PRODUCTION)
        return FixSummary(
            data=subject.recipe.data_name,
            model=subject.recipe.model.model_name_or_path,
            target=subject.target.kind,
            labels=subject.target.names,
            text_columns=subject.text_columns,
            rows=subject.row_counts(),
            metric=subject.metric_name,
            outcome=outcome,
            method=kept.method,
            tried_method=attempt.model.method if attempt else None,
            kept="treated" if is_treated else "plain",
            model_dir=model_dir,
            other_model_dir=other.path if other else None,
            treated=treated if is_treated else [],
            tried=[] if is_treated else treated,
            left=[each for each in suspects if each not in treated],
            figures=figures.scores or {"plain": {}},
            differences=figures.differences,
            source_cues=audit.source_cues if audit else [],
            production=subject.production_figures,
            sheet=subject.sheet,
            labels_to_settle=labels_to_settle(in_production.gain) if in_production else None,
            changed_rows=attempt.changed_rows if attempt else [],
            notes=audit.notes if audit else [],
        )


def check_settings(recipe: Recipe, options: FixArguments, findings: Sequence[int]) -> None:
    """Refuses flags that cannot work together, before anything is read."""
    method = recipe.method
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UsageError("msft fix runs on one process. For several, launch `msft train --method auto`.")
    if method.shortcuts_file:
        raise UsageError("msft fix makes its own audit. Leave out --shortcuts_file, and pick from it with --findings.")
    if recipe.training.get("push_to_hub"):
        raise UsageError(
            "msft fix trains several models. Leave out --push_to_hub, and send the one that it keeps with `hf upload`."
        )
    if options.trained_model and recipe.model.model_name_or_path != DEFAULT_MODEL:
        raise UsageError("--trained_model is the model to start from. Leave out --model_name_or_path.")

    has_production = recipe.data.production_file is not None
    if not recipe.data.has_training_rows:
        if not (options.trained_model and has_production):
            raise UsageError("Give the training data as a file, or else both --trained_model and --production_file.")
        if findings or options.leave or method.shortcuts or method.patterns:
            raise UsageError("Cues are found and treated in the training rows. Give those too, or name no cues.")
    for flag in ("rows_to_label", "min_recall", "min_precision", "new_labels"):
        if getattr(options, flag) and not has_production:
            raise UsageError(f"--{flag} needs rows from where the model is used. Give a --production_file too.")
    if "adapt" in (method.method or []) and not has_production:
        raise UsageError("adapt needs labelled rows from where the model is used. Give them as --production_file.")
    possible = [*(method.method or []), *_METHODS_OF_CUES]
    method.check_options_apply([*possible, "adapt"] if has_production else possible)
    check_replaceable(recipe.output_dir / MODEL_FOLDER)
