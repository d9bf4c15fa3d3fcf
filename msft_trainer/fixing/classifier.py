"""A classifier as the subject of a fix."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from msft_trainer.auditing.results import AuditSummary
from msft_trainer.auditing.search import search
from msft_trainer.checking.checker import Checker
from msft_trainer.checking.results import Result
from msft_trainer.checking.search import Effort
from msft_trainer.checking.verdict import MIN_EFFECT
from msft_trainer.data.near_copies import near_copy_ids
from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, expected_counts
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.asking import ask_for_labels
from msft_trainer.fixing.classifiers import Classifiers, Mend
from msft_trainer.fixing.figures import Answered, Figures, ScoredRows
from msft_trainer.fixing.inputs import read_inputs
from msft_trainer.fixing.mending import mend
from msft_trainer.fixing.models import Model, treating
from msft_trainer.fixing.proof import ask_for_proof, proved
from msft_trainer.fixing.results import AGAINST, HELD_OUT, PRODUCTION, REVERSED, SEEN, Suspect
from msft_trainer.fixing.subject import Attempt, Subject
from msft_trainer.fixing.suspects import BreakingCues, note_methods
from msft_trainer.fixing.with_labels import LabelledProduction
from msft_trainer.labelling.evidence import Evidence
from msft_trainer.labelling.questions import Questions
from msft_trainer.models.predictor import as_marks
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.jobs import PLAIN
from msft_trainer.runs.recipe import Recipe
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.base import joint_groups
from msft_trainer.tasks import Rows
from msft_trainer.tasks.reversal import reverse_cues

logger = logging.getLogger(__name__)

_MOST_ROWS, _MOST_REVERSED = 5_000, 2_000


class ClassifierSubject(Subject):
    """Labelled rows, a classifier, and perhaps rows from production."""

    def __init__(self, recipe: Recipe, options: FixArguments) -> None:
        self._options = options
        self._inputs = inputs = read_inputs(recipe, options)
        self._models = Classifiers(inputs.recipe, inputs.splits, inputs.target)
        self._aim = Aim.of(inputs.target, options)
        self._held_out_name = SEEN if options.trained_model and inputs.holds_out_training_rows else HELD_OUT
        self._labelled: LabelledProduction | None = None
        self._audit: AuditSummary | None = None
        self._plain = inputs.given
        self.recipe = inputs.recipe
        self.target = inputs.target
        self.train = self._models.train
        self.text_columns = inputs.task.text_columns
        self.metric_name = self._aim.metric_name
        if self.target.is_continuous and HELD_OUT in inputs.splits.tables:
            self.unit = float(inputs.splits.labels(HELD_OUT).std())

    def plain_model(self) -> Model:
        if self._plain is None:
            logger.info("Training a plain model.")
            method = ChosenMethods([PLAIN], plan_seed=self._models.seed)
            self._plain = self._models.trained(replace(self.recipe, method=method))
        return self._plain

    def ask_for_labels(self) -> None:
        production = self._inputs.production
        if production is None:
            return
        plain = self.plain_model()
        production.settle(plain.predictor)
        evidence = Evidence(production, self._inputs.every_training_row, plain.trained_on, self._models.seed)
        self._labelled = LabelledProduction(evidence, self._models, self._aim, plain, self._options.teacher)
        self.sheet = ask_for_labels(
            self._labelled, self._options.rows_to_label, is_sheet_given=production.is_sheet_given
        )
        self.production_figures = self._labelled.figures

    def questions(self) -> Questions | None:
        if self._labelled is None or self.sheet is None:
            return None
        return self._labelled.evidence.questions(self.sheet, self._inputs.every_training_row)

    @property
    def has_labels(self) -> bool:
        return self._labelled is not None and self._labelled.evidence.is_enough

    @property
    def has_earlier_labels(self) -> bool:
        return self._labelled is not None and bool(self._labelled.evidence.earlier_weights.any())

    def audit(self) -> AuditSummary | None:
        if self.train is None:
            return None
        logger.info("Auditing %s training rows.", f"{len(self.train.frame):,}")
        production = None if self._labelled is None else self._labelled.audited_rows()
        rows = Rows(self.train, self.target)
        self._audit = search(rows, self._models.seed, self._options.encoder, production=production)
        return self._audit

    def check(self, model: Model, shortcuts: Sequence[Shortcut], efforts: Sequence[Effort]) -> list[Result]:
        held_out = Rows(self._models.splits.tables[HELD_OUT])
        checker = Checker(held_out, [model.predictor], shortcuts, MIN_EFFECT, self._models.seed, efforts[0])
        return checker.results(efforts)

    def treat(self, plain: Model, suspects: list[Suspect]) -> Model:
        """The user's own model gets a short run, and otherwise a new one is trained from the start."""
        short_run = Mend(plain, [each.shortcut for each in suspects])
        is_given = plain is self._inputs.given
        recipe = self._models.recipe_of(short_run) if is_given else treating(self.recipe, short_run.shortcuts)
        logger.info("Training with %s.", "+".join(recipe.method.method or []))
        note_methods(suspects, recipe, is_users_choice=bool(self.recipe.method.method))
        return self._models.mended(short_run) if is_given else self._models.trained(recipe)

    def mend(self, plain: Model, wanted: list[Suspect], others: list[Suspect], figures: Figures) -> Attempt:
        assert self._labelled is not None
        if attempt := proved(self._labelled, [*wanted, *others], figures):
            return attempt
        start = plain
        if wanted and plain is not self._inputs.given:
            start = self.treat(plain, wanted)
        cues = BreakingCues(wanted, others, self._audit, self.train, self._labelled.evidence)
        attempt = mend(self._labelled, start, cues, figures)
        mended = [each for each in attempt.suspects if start is plain or each not in wanted]
        recipe = self._models.recipe_of(Mend(start, [each.shortcut for each in attempt.suspects]))
        note_methods(mended, recipe, is_users_choice=bool(self.recipe.method.method))
        return attempt

    def prepare_next_round(self, unproven: Attempt | None) -> None:
        if self._labelled is None:
            return
        if unproven is not None and self.has_labels:
            self.sheet = self.sheet or ask_for_proof(self._labelled, unproven)
        if self.sheet is not None:
            self._labelled.lessons.prepare()

    def scored_rows(self, treated_cues: Sequence[Shortcut]) -> dict[str, ScoredRows]:
        tables = dict(self._models.scored_tables)
        if HELD_OUT in tables:
            held_out = tables.pop(HELD_OUT).sample(_MOST_ROWS, self._models.seed)
            tables[self._held_out_name] = held_out
            tables |= self._misleading_rows(held_out, treated_cues)
        if self._labelled is not None:
            tables = {name: self._labelled.without_its_rows(table, name) for name, table in tables.items()}
        return {name: self._scored(table) for name, table in tables.items() if len(table.frame)}

    def row_counts(self) -> dict[str, int]:
        tables = self._models.splits.tables
        counts = {self._held_out_name if name == HELD_OUT else name: len(each.frame) for name, each in tables.items()}
        if self._labelled is not None:
            counts[PRODUCTION] = self._labelled.figures.counts.proving
        return counts

    def is_sound(self, figures: Figures) -> bool:
        own = figures.of("treated", self._held_out_name)
        return bool(own) and not self.target.is_no_better_than_constant(own)

    def _misleading_rows(self, held_out: Table, cues: Sequence[Shortcut]) -> dict[str, Table]:
        """Returns the held-out rows with the cues reversed or, if no edit does that, those that go against them."""
        if not cues or self.train is None:
            return {}
        unedited = Rows(held_out, self.target).sample(_MOST_REVERSED, self._models.seed)
        edited, reversed_cues = reverse_cues(unedited, cues, Rows(self.train, self.target), self._models.seed)
        if reversed_cues:
            return {REVERSED: edited.table}
        names = joint_groups([each.fitted(held_out) for each in cues], held_out)
        groups = np.unique(names, return_inverse=True)[1]
        strata = self.target.strata(self.target.encode(held_out))
        counts = crosstab(groups, strata)
        is_rarer_than_chance = counts < expected_counts(counts)
        return {AGAINST: held_out.take(np.flatnonzero(is_rarer_than_chance[groups, strata]))}

    def _scored(self, table: Table) -> ScoredRows:
        labels = as_marks(self.target, self.target.encode(table))
        rows = LabelledRows(labels, np.ones(len(labels)), near_copy_ids(table.texts))
        return ScoredRows(rows, self._aim.metric(labels), partial(self._answered, table, rows))

    def _answered(self, table: Table, rows: LabelledRows, model: Model) -> Answered:
        outputs = self._models.outputs(model, table)
        answers = self._aim.answers(outputs)
        figures = self.target.score(self.target.encode(table), self.target.from_outputs(outputs), outputs=outputs)
        balanced = self._aim.metric(rows.labels, "balanced_accuracy")
        figures[balanced.name] = balanced.of(rows.labels, answers)
        return Answered(answers, figures)
