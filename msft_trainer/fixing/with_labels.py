"""Asks for labels on production rows, mends a classifier with them, and proves the gain."""

import logging
from pathlib import Path

import numpy as np

from msft_trainer.data.near_copies import copies_of
from msft_trainer.data.production import labels_of
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.scoring import LabelledRows, gain_on_fresh_rows, score
from msft_trainer.evaluation.splits import folds as split_into_folds
from msft_trainer.fixing import production_figures
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import ROWS_TO_LABEL
from msft_trainer.fixing.candidates import MENDED, OLD, RETHRESHOLDED, CrossFitted, Judged, Outputs, choose, ranks_worse
from msft_trainer.fixing.classifiers import Classifiers, Mend
from msft_trainer.fixing.figures import Figures, difference
from msft_trainer.fixing.label_figures import TwoModels
from msft_trainer.fixing.lessons import Lessons
from msft_trainer.fixing.models import Model
from msft_trainer.fixing.outcome import level_of_look
from msft_trainer.fixing.results import EARLIER, PRODUCTION, Difference, ProductionFigures, Suspect
from msft_trainer.fixing.subject import Attempt
from msft_trainer.fixing.suspects import BreakingCues
from msft_trainer.labelling import FEWEST_LABELS
from msft_trainer.labelling.evidence import Evidence, Sheet
from msft_trainer.labelling.picking import interest_for_learning, interest_for_proof, spread_order
from msft_trainer.labelling.task import digest_of
from msft_trainer.models.loading import model_identity
from msft_trainer.models.predictor import as_marks

logger = logging.getLogger(__name__)

FOLDS = 3
ROWS_FOR_PROOF = 50
_TRAFFIC_ROWS = 400
"""So many unlabelled rows place a threshold."""


class LabelledProduction:
    """The production rows of one fix, and the old model that they judge.

    Attributes:
        figures: What the labels show. It is filled in as the work goes on.
    """

    def __init__(self, evidence: Evidence, models: Classifiers, aim: Aim, old: Model, teacher: str) -> None:
        self.evidence = evidence
        self.lessons = Lessons(evidence, models, old, teacher)
        self.figures = ProductionFigures(evidence.counts)
        self._models = models
        self._aim = aim
        self._old = old
        self._looks = 0
        """How often this run has already looked for a gain, without finding one."""

    # Asking for labels

    def ask(self, wanted: int | None, *, is_sheet_given: bool) -> Sheet | None:
        """Draws rows until `wanted` have been drawn, and returns the sheet that has gaps, if any."""
        evidence = self.evidence
        if not evidence.pool.rows:
            raise UsageError("The model has trained on every production row, so none can judge it. Give newer rows.")
        count = evidence.rows_to_draw(wanted, ROWS_TO_LABEL)
        if count:
            self._draw_for_learning(count)
        self.figures.counts = evidence.counts
        if is_sheet_given and not count and not self.figures.counts.proving and not evidence.is_by_model.any():
            columns = " and ".join(evidence.task.form.columns)
            raise UsageError(f"Too few rows of the sheet have a label yet. Fill in its column {columns}, and save it.")
        if self.figures.counts.proving and not evidence.is_enough:
            logger.warning("Mending takes %d different labelled rows, and two labels among them.", FEWEST_LABELS)
        if evidence.is_enough and not count and (is_sheet_given or wanted is None):
            return None
        sheet = evidence.sheet()
        if sheet is not None:
            logger.info("You can start to label the rows in %s.", sheet.path)
        return sheet

    def _draw_for_learning(self, count: int) -> None:
        target, pool = self._aim.target, self.evidence.pool.take(self.evidence.undrawn)
        outputs = self._old.predictor.outputs(list(zip(*pool.rows, strict=True)))
        answers = target.strata(target.from_outputs(outputs))
        likely_labels = outputs if not target.is_continuous else np.eye(answers.max() + 1)[answers]
        order = spread_order([" ".join(row) for row in pool.rows], answers, count, self._models.seed)
        self.evidence.draw(count, interest_for_learning(likely_labels, pool.weights), order)

    def ask_for_proof(self, unproven: Attempt) -> Sheet | None:
        """Returns a sheet of rows to judge the delivered model by, most of which the two models disagree on."""
        evidence = self.evidence
        judges = self._judges(unproven)
        if not any(each.judges == judges for each in evidence.rounds):
            pool = evidence.pool.take(evidence.undrawn)
            if evidence.is_labelled_whole or len(pool.rows) < FEWEST_LABELS:
                return None
            old, new = self._answers(evidence.task.table(pool.rows), unproven.model)
            change = np.abs(new - old).sum(axis=1)
            disagree = change > (np.quantile(change, 0.5) if self._aim.target.is_continuous else 0)
            if not disagree.any():
                return None
            order = np.lexsort((new.argmax(axis=1), old.argmax(axis=1), disagree))
            evidence.draw(ROWS_FOR_PROOF, interest_for_proof(disagree, pool.weights), order, judges)
        return evidence.sheet(judges)

    def _judges(self, attempt: Attempt) -> dict[str, object]:
        """Returns what the record keeps of the two models that a round is drawn for."""
        return {
            "old": digest_of(repr(model_identity(self._old.path))),
            "new": Path(attempt.model.path).name,
            "method": attempt.model.method,
            "metric": self._aim.metric_name,
            "floors": repr(self._aim.floors),
            "treated": {each.title: each.method for each in attempt.suspects},
        }

    # Proving

    def proved(self, suspects: list[Suspect], figures: Figures) -> Attempt | None:
        """Returns the model that was delivered, if the rows that were drawn to judge it prove its gain."""
        evidence = self.evidence
        drawn = evidence.answered_rounds[-1]
        if drawn.judges is None:
            return None
        folder = self._models.recipe.output_dir / "runs" / drawn.judges["new"]
        treated = [each for each in suspects if each.title in drawn.judges["treated"]]
        if not folder.exists():
            return None
        for suspect in treated:
            suspect.method = drawn.judges["treated"][suspect.title]
        attempt = Attempt(self._models.load(folder, drawn.judges["method"]), treated, is_favoured=True)
        if self._judges(attempt) != drawn.judges:
            return None

        proving = np.flatnonzero(evidence.weights)
        rows, table = self._rows(evidence.weights), evidence.table.take(proving)
        metric = self._aim.metric(rows.labels)
        old, new = self._answers(table, attempt.model)
        fresh = evidence.weights_in(drawn)[proving]
        if np.array_equal(old[fresh > 0], new[fresh > 0]):
            return None
        level = self._next_level()
        found = gain_on_fresh_rows(metric, rows, old, new, fresh, level)
        if found.low <= 0:
            message = "The %d rows that were drawn for proof put the gain at %.3f (%.3f to %.3f). They now teach."
            logger.warning(message, found.rows, found.mean, found.low, found.high)
            return None

        before = score(metric, rows, old).mean
        after = before + metric.sign * found.mean
        figures.differences[PRODUCTION] = Difference(before, after, found, level)
        figures.note("plain", PRODUCTION, {metric.name: before})
        figures.note("treated", PRODUCTION, {metric.name: after})
        self.figures.is_proof = True
        plain, delivered = (self._models.outputs(model, table) for model in (self._old, attempt.model))
        TwoModels(self._aim, rows, Judged(plain, plain), Judged(delivered, delivered), fresh).fill(self.figures)
        unseen = np.flatnonzero(fresh)
        attempt.changed_rows = production_figures.changed_rows(self._aim, table.take(unseen), old[unseen], new[unseen])
        return attempt

    def _next_level(self) -> float:
        """Each round is a look at the log, and a round that failed to prove a gain is looked at twice."""
        rounds = self.evidence.answered_rounds
        failed_proofs = sum(each.judges is not None for each in rounds[:-1])
        self._looks += 1
        return level_of_look(len(rounds) + failed_proofs + self._looks - 1)

    # Mending

    def mend(self, start: Model, cues: BreakingCues, figures: Figures) -> Attempt:
        """Trains on the labels, and returns the candidate that they favour or, if that is the old model, the mended."""
        evidence, aim, models = self.evidence, self._aim, self._models
        logger.info("Training on the %d labelled production rows.", len(evidence.rows))
        traffic = evidence.pool.sample(_TRAFFIC_ROWS, models.seed)
        traffic_table = evidence.task.table(traffic.rows)
        labels = aim.target.encode(evidence.table)
        folds = split_into_folds(evidence.families, FOLDS, models.seed, aim.target.strata(labels))
        fitted = CrossFitted(aim, as_marks(aim.target, labels), evidence.weights, folds, traffic.weights)

        def mend_with(seen: np.ndarray) -> Mend:
            shortcuts = [each.shortcut for each in cues.to_treat(seen)]
            return Mend(start, shortcuts, self.lessons.of(seen), len(evidence.rows))

        def finished(model: Model, by_fold: list[Outputs]) -> Model:
            offsets = fitted.offsets(by_fold, models.outputs(model, traffic_table))
            return models.with_offsets(model, offsets, traffic_table, learnt)

        mended_by_fold = []
        for fold in range(FOLDS):
            logger.info("Fold %d of %d.", fold + 1, FOLDS)
            mend = mend_with(np.flatnonzero(folds != fold))
            mended_by_fold.append(Outputs(*models.outputs_after(mend, [evidence.table, traffic_table])))
        every_row = np.arange(len(evidence.rows))
        learnt = [digest_of(*row) for row in evidence.rows]
        candidates = {OLD: self._old, MENDED: finished(models.mended(mend_with(every_row), learnt), mended_by_fold)}
        old = Outputs(models.outputs(self._old, evidence.table), models.outputs(self._old, traffic_table))
        own = models.outputs(candidates[MENDED], evidence.table)
        mended = fitted.no_better_than(fitted.judged(mended_by_fold), own)
        outputs = {OLD: Judged(old.labelled, old.labelled), MENDED: mended}
        if aim.has_threshold and len(self._old.predictor.target.names) == len(aim.target.names):
            rethresholded = finished(self._old, [old] * FOLDS)
            if rethresholded is not self._old:
                candidates[RETHRESHOLDED] = rethresholded
                outputs[RETHRESHOLDED] = fitted.judged([old] * FOLDS)

        attempt = self._chosen(candidates, outputs, figures)
        if attempt.model is candidates[MENDED]:
            attempt.suspects = cues.to_treat(every_row)
        attempt.watched = [each for each in cues.breaking(every_row) if each not in attempt.suspects]
        return attempt

    def _chosen(self, candidates: dict[str, Model], outputs: dict[str, Judged], figures: Figures) -> Attempt:
        """Chooses among the candidates, and notes the figures of the one that is set against the old model."""
        evidence, aim = self.evidence, self._aim
        proving = np.flatnonzero(evidence.weights)
        rows = self._rows(evidence.weights)
        on_proving = {name: each.take(proving) for name, each in outputs.items()}
        favoured = choose(aim, rows, on_proving)
        name = MENDED if favoured == OLD else favoured

        self._note(PRODUCTION, evidence.weights, outputs[OLD], outputs[name], figures, self._next_level())
        if evidence.earlier_weights.any():
            self._note(EARLIER, evidence.earlier_weights, outputs[OLD], outputs[name], figures, level_of_look(1))
        old, new = aim.answers(on_proving[OLD].outputs), aim.answers(on_proving[name].outputs)
        self.figures.candidates = production_figures.candidates(aim, rows, candidates, on_proving)
        TwoModels(aim, rows, on_proving[OLD], on_proving[name]).fill(self.figures, is_favoured=favoured != OLD)
        return Attempt(
            candidates[name],
            suspects=[],
            is_favoured=favoured != OLD,
            ranks_worse=ranks_worse(aim, rows, on_proving[OLD].scores, on_proving[name].scores),
            changed_rows=production_figures.changed_rows(aim, evidence.table.take(proving), old, new),
        )

    def _note(self, name: str, weights: np.ndarray, old: Judged, new: Judged, figures: Figures, level: float) -> None:
        """Adds both models' figures on the labelled rows that have one of these weights."""
        aim, rows = self._aim, self._rows(weights)
        old, new = old.take(weights > 0), new.take(weights > 0)
        figures.note("plain", name, production_figures.weighted_figures(aim, rows, old))
        figures.note("treated", name, production_figures.weighted_figures(aim, rows, new))
        before, after = aim.answers(old.outputs), aim.answers(new.outputs)
        figures.differences[name] = difference(aim.metric(rows.labels), rows, before, after, level)

    # The rows, for others

    def audited_rows(self) -> Table:
        """Returns the pool, with the labels of the rows that were drawn for learning or came in a whole file."""
        evidence = self.evidence
        rows = zip(evidence.rows, labels_of(evidence.table), evidence.weights, strict=True)
        labels = {row: label for row, label, weight in rows if weight}
        texts = list(dict.fromkeys([*evidence.pool.rows, *labels]))
        return evidence.task.table(texts, [labels.get(row) for row in texts])

    def without_its_rows(self, table: Table, name: str) -> Table:
        """Returns a set of rows without those that nearly copy a labelled production row, which models train on."""
        if not self.evidence.rows or not len(table.frame):
            return table
        is_copy = copies_of(self.evidence.table.texts, table.texts)
        if is_copy.any():
            logger.warning(
                "Rows of %s that are also labelled production rows, and were not scored: %d.", name, is_copy.sum()
            )
        return table.take(np.flatnonzero(~is_copy))

    def _rows(self, weights: np.ndarray) -> LabelledRows:
        evidence, target = self.evidence, self._aim.target
        kept = weights > 0
        labels = as_marks(target, target.encode(evidence.table))
        return LabelledRows(labels[kept], weights[kept], evidence.families[kept], evidence.chances[kept])

    def _answers(self, table: Table, new: Model) -> tuple[np.ndarray, np.ndarray]:
        """Returns the answers of the old model and of a new one, as marks."""
        old_answers = self._aim.answers(self._models.outputs(self._old, table))
        return old_answers, self._aim.answers(self._models.outputs(new, table))
