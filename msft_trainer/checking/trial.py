"""One edit, made to ever more rows and measured on one model beside its control."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.effects import Effect, Measure, Way, main_way, most_changed_answer
from msft_trainer.models.predictor import Replies
from msft_trainer.shortcuts.base import ASKING_AGAIN, Change, Edit, Row
from msft_trainer.tasks import Moves

STAGES = (6, 12, 25, 50, 100, 200, 400, 800, 1_600, 3_200)
"""The numbers of rows that an edit is made to, for as long as its verdict is open."""
ADDING_A_SPACE = "adding a space"
_ROUNDING = 1e-3


@dataclass
class Observed:
    """The edited rows that the model answered before the edit, and what became of them.

    Attributes:
        numbers: Their places in the sample.
        classes: Their answers before the edit.
        is_random: False for a row that was taken for its rare answer, and so does not stand for the file.
        is_evidence: False for a copy of an earlier row.
    """

    numbers: np.ndarray
    before: Replies
    after: Replies
    after_control: Replies
    by_edit: Moves
    by_control: Moves
    classes: np.ndarray
    is_random: np.ndarray
    is_evidence: np.ndarray

    @property
    def excess_changes(self) -> np.ndarray:
        """1 where only the edit changes the answer, and -1 where only the control does."""
        return self.by_edit.changed.astype(float) - self.by_control.changed


class Trial:
    """An edit and what it has done so far. `advance` makes it to more rows.

    Attributes:
        stage: How many random rows it was to be made to, if the sample has so many.
        changes: The edit of each row that it was made to, by the row's number.
        effects: What it does beyond its control, by each measure.
        share_of_file: The share of the file's rows that it applies to.
        changed: The share of the file's answers that it changes.
        failed: The share of the file's rows that it leaves without an answer.
        excess_changes: For each row that is evidence, edited or not, whether it lost or changed its answer, less the
            same for the control.
    """

    def __init__(self, edit: Edit, baseline: Baseline, only_measure: Measure | None = None) -> None:
        self.edit = edit
        self.baseline = baseline
        self.only_measure = only_measure
        self.stage = 0
        self.changes: dict[int, Change] = {}
        self.has_control = edit.should_change
        self.effects: list[Effect] = []
        self.share_of_file = 0.0
        self.changed = 0.0
        self.failed = 0.0
        self.excess_changes = np.zeros(0)
        self._rows_reached = 0
        self._rows_edited = 0
        """Of the rows reached, which are the sample's first."""

    @property
    def size(self) -> float:
        """The size of its largest effect."""
        return max((effect.size for effect in self.effects), default=0.0)

    @property
    def is_out_of_rows(self) -> bool:
        """Whether it has been tried on the whole sample."""
        return self._rows_reached == len(self.baseline.sample.rows)

    @property
    def control_name(self) -> str:
        """Its control. An edit without one must still do more than the model's noise, which any new text draws."""
        if self.edit.control:
            return self.edit.control
        if all(_has_same_words(change) for change in self.changes.values()):
            return ASKING_AGAIN
        return ADDING_A_SPACE

    def extend(self, stage: int) -> list[Row]:
        """Edits up to so many random rows, and some of every answer. Returns the texts to predict."""
        self.stage = stage
        while self._rows_edited < stage and not self.is_out_of_rows:
            if self._edit_row(self._rows_reached):
                self._rows_edited += 1
            self._rows_reached += 1
        for number in self.baseline.rows_of_every_answer(stage):
            if number >= self._rows_reached:
                self._edit_row(number)
        return [row for change in self.changes.values() for row in (change.before, change.after)]

    def observed(self) -> Observed:
        """Returns the model's replies to the rows edited so far, and their moves."""
        model = self.baseline.model
        replies = self._replies()
        is_answered = ~replies[0].failed
        before, after, after_control = (Replies(*(part[is_answered] for part in each)) for each in replies)
        numbers = np.array(list(self.changes), dtype=int)[is_answered]
        return Observed(
            numbers=numbers,
            before=before,
            after=after,
            after_control=after_control,
            by_edit=model.compare(before, after, may_worsen=self.edit.may_worsen),
            by_control=model.compare(before, after_control, may_worsen=self.edit.may_worsen),
            classes=model.classes_of(before),
            is_random=numbers < self._rows_reached,
            is_evidence=self.baseline.sample.is_evidence[numbers],
        )

    def measure(self) -> None:
        """Updates its figures. Controls cost as much as the edit, so they wait until it has moved something."""
        seen = self.observed()
        if not self.has_control and _has_moved(seen.by_edit):
            self.has_control = True
            seen = self.observed()
        if not seen.is_random.any():
            return

        suspect, harmless = seen.by_edit, seen.by_control
        if self.edit.should_change:  # A sound model changes its answer, so it is the control's lead that tells.
            suspect, harmless = harmless, suspect

        edited = seen.is_random.sum()
        self.share_of_file = edited / (edited + self._rows_reached - self._rows_edited)
        self.changed = self.share_of_file * suspect.changed[seen.is_random].mean()
        self.failed = self.share_of_file * suspect.failed[seen.is_random].mean()

        excess = (suspect.changed | suspect.failed).astype(float) - (harmless.changed | harmless.failed)
        self.excess_changes = np.pad(excess[seen.is_random & seen.is_evidence], (0, self._count_unedited()))
        effects = (self._effect(measure, seen, suspect, harmless) for measure in self._measures(seen))
        self.effects = [effect for effect in effects if effect is not None]

    def _edit_row(self, number: int) -> bool:
        """Edits a row as its first copy is edited. Returns whether the edit applies to it."""
        sample = self.baseline.sample
        first_copy = int(sample.first_copies[number])
        change = self.changes.get(first_copy) or self.edit.change(first_copy, sample.generator(first_copy))
        if change is None:
            return False
        self.changes[number] = change
        return True

    def _replies(self) -> list[Replies]:
        """Returns the replies before the edit, after it, and after its control. Without a control, nothing moves."""
        model = self.baseline.model
        unedited = [change.before for change in self.changes.values()]
        edited = [change.after for change in self.changes.values()]
        if not self.has_control:
            return model.replies(unedited, edited, unedited)
        if self.control_name == ASKING_AGAIN:
            (second_time,) = model.replies(unedited, again=True)
            return [*model.replies(unedited, edited), second_time]
        return model.replies(unedited, edited, [_control_of(change) for change in self.changes.values()])

    def _count_unedited(self) -> int:
        """Returns how many of the rows reached are evidence, and are rows that the edit does not apply to."""
        is_edited = np.isin(np.arange(self._rows_reached), list(self.changes))
        return int((self.baseline.sample.is_evidence[: self._rows_reached] & ~is_edited).sum())

    def _measures(self, seen: Observed) -> list[Measure]:
        """Returns the measures by which this edit could show a lean."""
        if self.only_measure:
            return [self.only_measure]
        if self.edit.starts_from_fragments:
            return [Measure()]
        in_any_way = [Measure(), Measure(on_scores=True)]
        if self.edit.should_change or not self.baseline.model.columns:
            return in_any_way

        rows = seen.is_random
        of_answers = Measure(way=main_way(seen.by_edit.answers[rows], seen.by_control.answers[rows]))
        of_scores = Measure(on_scores=True, way=main_way(seen.by_edit.outputs[rows], seen.by_control.outputs[rows]))
        of_one_answer = Measure(answer=most_changed_answer(seen.excess_changes, seen.classes))
        if not self.baseline.sample.task.is_paired:
            return [*in_any_way, of_answers, of_scores, of_one_answer]

        # Any edit turns some close pairs, but only a taste turns them one way.
        measures = [of_answers, of_scores, replace(of_one_answer, way=of_answers.way)]
        if self.edit.may_worsen:
            return [replace(measure, way=Way(column=0, sign=1)) for measure in measures]
        return measures

    def _effect(self, measure: Measure, seen: Observed, suspect: Moves, harmless: Moves) -> Effect | None:
        """Returns how much more `suspect` moves than `harmless`. None if no row can tell."""
        rows = ~(suspect.failed | harmless.failed)
        if measure.answer is None:
            rows &= seen.is_random
            share_of_file = self.share_of_file
        else:
            rows &= seen.classes == measure.answer
            share_of_file = 0.0
        if not rows.any():
            return None
        moved = measure.of(suspect)
        beyond = np.clip(moved - measure.of(harmless), -1, 1)
        mean = float(min(moved[rows].mean(), beyond[rows].mean()))
        tests = measure.alternatives(len(self.baseline.model.columns))
        return Effect(measure, beyond[rows & seen.is_evidence], mean, share_of_file, tests)


def advance(trials: Sequence[Trial], least: int = 0) -> None:
    """Takes each trial to its next stage, or to `least` rows. They share a model, which gets their texts at once."""
    if not trials:
        return
    texts = []
    for trial in trials:
        next_stage = next((stage for stage in STAGES if stage > trial.stage), trial.stage)
        texts += trial.extend(max(least, next_stage))
    trials[0].baseline.model.ask(texts)
    for trial in trials:
        trial.measure()


def _has_same_words(change: Change) -> bool:
    return " ".join(change.before).split() == " ".join(change.after).split()


def _control_of(change: Change) -> Row:
    """Returns the row after the edit's own control or, if it has none, with a space added."""
    if change.control and change.control != change.before:
        return change.control
    return (*change.before[:-1], f"{change.before[-1]} ")


def _has_moved(moves: Moves) -> bool:
    """Returns whether any answer was changed or lost, or the scores moved by more than rounding."""
    if moves.failed.any() or moves.changed.any():
        return True
    return bool(moves.outputs.size) and np.abs(moves.outputs).max(axis=1).mean() > _ROUNDING
