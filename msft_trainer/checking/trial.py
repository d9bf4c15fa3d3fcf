"""One edit, made to ever more rows and measured on one model beside its control."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.effects import Effect, Measure, Way, main_way, most_changed_answer
from msft_trainer.checking.tally import ONE_ANSWER, TOO_FAR_APART, UNREAD, Tally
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
        rows_per_answer: On how many rows of each open answer it has been tried for that answer's sake.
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
        self.rows_per_answer = 0
        self._tally = Tally()
        self._not_yet_tallied: Observed | None = None
        self._skipped: set[int] = set()
        self._rows_reached = 0
        self._rows_edited = 0
        """Of the rows reached, which are the sample's first."""

    @property
    def size(self) -> float:
        """The size of its largest effect."""
        return max((effect.size for effect in self.effects), default=0.0)

    @property
    def tally(self) -> Tally:
        """Its rows, and which of them count towards an all-clear. It waits until asked for, as it takes predictions."""
        if self._not_yet_tallied is not None:
            self._tally = self._count_rows(self._not_yet_tallied)
            self._not_yet_tallied = None
        return self._tally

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
        return self.include(self.baseline.rows_of_every_answer(stage))

    def include(self, numbers: Iterable[int]) -> list[Row]:
        """Edits these rows too, though they are not drawn at random. Returns the texts to predict."""
        for number in numbers:
            if not self.has_tried(number):
                self._edit_row(number)
        return [row for change in self.changes.values() for row in (change.before, change.after)]

    def has_tried(self, number: int) -> bool:
        """Returns whether it has edited a row, or found that it cannot."""
        return number in self.changes or number in self._skipped

    def weights(self, seen: Observed) -> np.ndarray:
        """Returns how much each edited row stands for. A random row has 1, unless its answer got extra rows."""
        answers = self.baseline.answers
        tried = answers[[*self.changes, *self._skipped]]
        weights = seen.is_random.astype(float)
        for answer in np.unique(answers[seen.numbers[~seen.is_random]]):
            random_rows_due = self._rows_reached * np.sum(answers == answer) / self.baseline.rows_asked
            weights[answers[seen.numbers] == answer] = random_rows_due / np.sum(tried == answer)
        return weights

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

        self._not_yet_tallied = seen
        suspect, harmless = self._suspect_and_harmless(seen)
        edited = seen.is_random.sum()
        self.share_of_file = edited / (edited + self._rows_reached - self._rows_edited)
        self.changed = self.share_of_file * suspect.changed[seen.is_random].mean()
        self.failed = self.share_of_file * suspect.failed[seen.is_random].mean()

        effects = (self._effect(measure, seen, suspect, harmless) for measure in self._measures(seen))
        self.effects = [effect for effect in effects if effect is not None]

    def _edit_row(self, number: int) -> bool:
        """Edits a row as its first copy is edited. Returns whether the edit applies to it."""
        sample = self.baseline.sample
        first_copy = int(sample.first_copies[number])
        change = self.changes.get(first_copy) or self.edit.change(first_copy, sample.generator(first_copy))
        if change is None:
            self._skipped.add(number)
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

    def _suspect_and_harmless(self, seen: Observed) -> tuple[Moves, Moves]:
        """Returns the moves that would show a lean, and those that they must exceed."""
        if self.edit.should_change:  # A sound model changes its answer, so it is the control's lead that tells.
            return seen.by_control, seen.by_edit
        return seen.by_edit, seen.by_control

    def _count_rows(self, seen: Observed) -> Tally:
        suspect, harmless = self._suspect_and_harmless(seen)
        changed = suspect.changed | suspect.failed
        excess_changes = changed.astype(float) - (harmless.changed | harmless.failed)
        rows = np.flatnonzero(seen.is_evidence)
        skipped = np.array([each for each in self._skipped if self.baseline.sample.is_evidence[each]], dtype=int)
        return Tally(
            numbers=seen.numbers[rows],
            is_random=seen.is_random[rows],
            changed=changed[rows],
            excess_changes=excess_changes[rows],
            doubts=np.array([self._doubt(seen, row) for row in rows.tolist()], dtype=str),
            skipped=skipped,
            random_skipped=int(np.sum(skipped < self._rows_reached)),
        )

    def _doubt(self, seen: Observed, row: int) -> str:
        """Returns why an edited row does not count towards an all-clear, or an empty text if it does."""
        baseline = self.baseline
        moves = seen.by_edit
        if not baseline.has_several_answers:
            return ONE_ANSWER
        if moves.falls_short[row]:
            return TOO_FAR_APART
        if moves.failed[row] or baseline.reads(self.changes[seen.numbers[row]]):
            return ""
        # A move shows that the edit was read, unless the model also moves when it is only asked again.
        has_moved = moves.changed[row] or np.abs(moves.outputs[row]).max(initial=0) > _ROUNDING
        return "" if has_moved and not baseline.noise else UNREAD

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
    measure_all(trials, texts)


def measure_all(trials: Sequence[Trial], texts: Sequence[Row]) -> None:
    """Asks the trials' model about all these texts at once, and then updates each trial's figures."""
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
