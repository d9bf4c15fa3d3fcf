"""One edit, made to ever more rows and measured on one model beside its control."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from msft_trainer.checking.answers import Answers, Moves
from msft_trainer.checking.effects import Effect, Measure, main_direction, worst_answer
from msft_trainer.models.predictor import Replies
from msft_trainer.shortcuts.base import Change, Edit, Row

STAGES = (6, 12, 25, 50, 100, 200, 400, 800, 1_600, 3_200)
"""The numbers of rows that an edit is made to, for as long as its verdict is open."""
SAME_TEXT = "asking again"
ADDED_SPACE = "adding a space"
_ROUNDING = 1e-3


def generator_for(seed: int, row: int) -> np.random.Generator:
    """A row gets the same draws wherever it is edited, so that most edited texts are predicted only once."""
    return np.random.default_rng([seed, row])


def changes_of(edit: Edit, order: Sequence[int], count: int, seed: int) -> list[Change]:
    return list(islice(filter(None, (edit.change(row, generator_for(seed, row)) for row in order)), count))


@dataclass
class Observed:
    """The edited rows that the model answered before the edit."""

    numbers: np.ndarray
    before: Replies
    after: Replies
    control: Replies
    own: Moves
    beside: Moves
    classes: np.ndarray
    is_drawn: np.ndarray
    """False for a row that was taken for its rare answer, and so does not stand for the file."""
    is_original: np.ndarray


class Trial:
    def __init__(self, edit: Edit, model: Answers, only: Measure | None = None) -> None:
        """`only` keeps it to one measure."""
        self.edit, self.model, self.only = edit, model, only
        self.changes: dict[int, Change] = {}
        self.stage = self._reached = self._drawn = 0
        self.has_control = edit.should_change
        self.effects: list[Effect] = []
        self.share_of_file = self.changed = self.failed = 0.0
        """The shares of the file's rows that the edit applies to, whose answer it changes, and that it leaves none."""
        self.upsets = np.zeros(0)
        """For each distinct row tried, whether it lost or changed its answer, less the same for the control."""

    @property
    def size(self) -> float:
        return max((effect.size for effect in self.effects), default=0.0)

    @property
    def is_out_of_rows(self) -> bool:
        return self._reached == len(self.model.sample.rows)

    @property
    def control_name(self) -> str:
        """An edit that has no control of its own must still do more than a model's noise, which any new text draws."""
        is_spacing = (" ".join(each.before).split() == " ".join(each.after).split() for each in self.changes.values())
        return self.edit.control or (SAME_TEXT if all(is_spacing) else ADDED_SPACE)

    def extend(self, stage: int) -> list[Row]:
        """Edits up to so many rows, and returns the texts to predict."""
        self.stage = stage
        while self._drawn < stage and not self.is_out_of_rows:
            self._drawn += self._edit(self._reached)
            self._reached += 1
        for number in self.model.rows_of_every_answer(stage):
            if number >= self._reached:
                self._edit(number)
        return [row for change in self.changes.values() for row in (change.before, change.after)]

    def controls(self) -> list[Row]:
        if self.control_name == SAME_TEXT:
            return []
        return [
            each.control if each.control and each.control != each.before else (*each.before[:-1], f"{each.before[-1]} ")
            for each in self.changes.values()
        ]

    def observed(self) -> Observed:
        model, changes, controls = self.model, self.changes.values(), self.controls() if self.has_control else []
        unedited = [change.before for change in changes]
        if self.has_control and not controls:
            model.cache.ask(unedited, again=True)
        before, after, control = model.replies(unedited, [change.after for change in changes], controls or unedited)
        control = model.asked_again(unedited) if self.has_control and not controls else control
        kept = ~before.failed
        before, after, control = (Replies(*(part[kept] for part in each)) for each in (before, after, control))
        numbers = np.array(list(self.changes), dtype=int)[kept]
        moves = model.moves(before, after), model.moves(before, control)
        is_drawn, is_original = numbers < self._reached, model.sample.is_original[numbers]
        return Observed(numbers, before, after, control, *moves, model.classes_of(before), is_drawn, is_original)

    def measure(self) -> None:
        """Controls cost as much as the edit, so they are predicted only once it has moved something."""
        seen = self.observed()
        if not self.has_control and (seen.own.failed.any() or seen.own.changed.any() or _has_moved(seen.own)):
            self.has_control = True
            seen = self.observed()
        if not (drawn := seen.is_drawn).any():
            return
        # A sound model should change its answer on some edits, and then it is the control's lead that tells.
        own, beside = (seen.beside, seen.own) if self.edit.should_change else (seen.own, seen.beside)
        unedited = self._reached - self._drawn
        self.share_of_file = drawn.sum() / (drawn.sum() + unedited)
        self.changed, self.failed = (self.share_of_file * each[drawn].mean() for each in (own.changed, own.failed))
        upsets = (own.changed | own.failed).astype(float) - (beside.changed | beside.failed)
        is_edited = np.isin(np.arange(self._reached), list(self.changes))
        untouched = (self.model.sample.is_original[: self._reached] & ~is_edited).sum()
        self.upsets = np.pad(upsets[drawn & seen.is_original], (0, untouched))

        is_answered, self.effects = ~(own.failed | beside.failed), []
        for measure in [self.only] if self.only else self._measures(seen):
            rows = is_answered & (drawn if measure.answer is None else seen.classes == measure.answer)
            if rows.any():
                moved = measure.of(own)
                beyond = np.clip(moved - measure.of(beside), -1, 1)
                mean = float(min(moved[rows].mean(), beyond[rows].mean()))
                share = self.share_of_file if measure.answer is None else 0.0
                tests = measure.alternatives(len(self.model.target.names))
                self.effects.append(Effect(measure, beyond[rows & seen.is_original], mean, share, tests))

    def _measures(self, seen: Observed) -> list[Measure]:
        measures, own, beside, drawn = [Measure(), Measure(on_scores=True)], seen.own, seen.beside, seen.is_drawn
        if self.edit.starts_from_fragments:
            return measures[:1]
        if self.edit.should_change or not self.model.target.names:
            return measures
        return [
            *measures,
            Measure(direction=main_direction(own.answers[drawn], beside.answers[drawn])),
            Measure(on_scores=True, direction=main_direction(own.outputs[drawn], beside.outputs[drawn])),
            Measure(answer=worst_answer(own.changed.astype(float) - beside.changed, seen.classes)),
        ]

    def _edit(self, number: int) -> bool:
        sample = self.model.sample
        original = int(sample.originals[number])
        if change := self.changes.get(original) or self.edit.change(original, generator_for(sample.seed, original)):
            self.changes[number] = change
        return change is not None


def advance(trials: Sequence[Trial], least: int = 0) -> None:
    """Takes each to its next stage, or to `least` rows. They share a model, which gets all their texts at once."""
    texts = [row for trial in trials for row in trial.extend(max(least, _after(trial.stage)))]
    for trial in trials[:1]:
        trial.model.cache.ask(texts)
    for trial in trials:
        trial.measure()


def _after(stage: int) -> int:
    return next((each for each in STAGES if each > stage), stage)


def _has_moved(moves: Moves) -> bool:
    return bool(moves.outputs.size) and np.abs(moves.outputs).max(axis=1).mean() > _ROUNDING
