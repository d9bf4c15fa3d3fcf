"""One edit, made to some rows and measured on one model beside its control."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.results import Direction, EditResult, Example
from msft_trainer.shortcuts.base import Change, Edit
from msft_trainer.stats.intervals import Interval, mean_interval, share_interval

MIN_ROWS = 10
_EXAMPLES = 3


def generator_for(seed: int, row: int) -> np.random.Generator:
    """A row gets the same draws wherever it is edited, so that most edited texts are predicted only once."""
    return np.random.default_rng([seed, row])


def changes_of(edit: Edit, order: Sequence[int], count: int, seed: int) -> list[Change]:
    return list(islice(filter(None, (edit.change(row, generator_for(seed, row)) for row in order)), count))


@dataclass
class Effect:
    """Each row's move beyond the control's: in one direction, or else in any."""

    values: np.ndarray
    direction: tuple[int, int] | None = None
    """The label's column, and 1 for towards it or -1 for away."""

    @cached_property
    def interval(self) -> Interval:
        return mean_interval(self.values)


class Trial:
    def __init__(self, edit: Edit, changes: list[Change], model: Answers) -> None:
        self.edit, self.changes, self._model = edit, changes, model
        self._before, self._after, self._start, self._control = model.outputs(*zip(*changes, strict=True))
        self._moves, self._control_moves = (
            model.moves(self._before, self._after),
            model.moves(self._start, self._control),
        )

    @cached_property
    def overall(self) -> list[Effect]:
        """On the answers and on the probabilities. Either alone can hide what the other shows."""
        sign = -1 if self.edit.should_change else 1
        return [Effect(sign * (np.abs(own).max(axis=1) - np.abs(control).max(axis=1))) for own, control in self._pairs]

    @cached_property
    def directed(self) -> list[Effect]:
        """Words that push one way may move no more rows than the control does, which pushes both ways."""
        effects = []
        for column, sign in self._directions:
            # Picked by the edit's start alone, rows would drift from it by chance more than from the control's.
            rows = self._movable(column, sign).any(axis=0)
            for own, control in self._pairs if rows.any() else ():
                moved, beyond = sign * own[rows, column], sign * (own - control)[rows, column]
                effects.append(Effect(min(moved, beyond, key=np.mean), (column, sign)))
        return effects

    @property
    def effects(self) -> list[Effect]:
        return [*self.overall, *self.directed]

    @property
    def strength(self) -> float:
        return max(effect.interval.low for effect in self.effects) / self.edit.bar

    @cached_property
    def direction(self) -> tuple[int, int] | None:
        return max(self.directed, key=lambda effect: effect.interval.low).direction if self.directed else None

    @property
    def changed(self) -> np.ndarray:
        return np.abs(self._moves.answers).max(axis=1) > 0

    def result(self) -> EditResult:
        changed, control_changed = self.changed, np.abs(self._control_moves.answers).max(axis=1) > 0
        shown = sorted(
            np.flatnonzero(changed != self.edit.should_change),
            key=lambda row: (control_changed[row] != self.edit.should_change, len(str(self.changes[row].after))),
        )
        answers = self._model.spelt(self._before), self._model.spelt(self._after)
        share = share_interval(changed)
        assert share is not None
        moments = {"before": self._before, "after": self._after}
        if any(change.control_before != change.before for change in self.changes):
            moments["before_control"] = self._start
        if self.edit.control:
            moments["control"] = self._control
        return EditResult(
            name=self.edit.name,
            description=self.edit.description,
            control=self.edit.control,
            changed=share,
            control_changed=float(control_changed.mean()),
            effect=self.overall[0].interval,
            direction=self.direction and self._describe(*self.direction),
            answers={
                moment: dict(
                    zip(self._model.target.names, self._model.marks(outputs).mean(axis=0).tolist(), strict=False)
                )
                for moment, outputs in moments.items()
            },
            examples=[
                Example([*self.changes[row].before], [*self.changes[row].after], answers[0][row], answers[1][row])
                for row in shown[:_EXAMPLES]
            ],
        )

    @property
    def _pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        moves, control = self._moves, self._control_moves
        return [(moves.answers, control.answers), (moves.outputs, control.outputs)]

    @property
    def _directions(self) -> list[tuple[int, int]]:
        signs = () if self.edit.should_change else (1,) if self._model.target.is_exclusive else (1, -1)
        return [(column, sign) for column in range(self._before.shape[1]) for sign in signs]

    def _movable(self, column: int, sign: int) -> np.ndarray:
        """The rows that can move that way, from the edit's start and from the control's."""
        if self._model.target.is_continuous:
            return np.ones((2, len(self.changes)), dtype=bool)
        return self._marks[:, :, column] == (sign < 0)

    @cached_property
    def _marks(self) -> np.ndarray:
        return np.array([self._model.marks(outputs) for outputs in (self._before, self._start)])

    def _describe(self, column: int, sign: int) -> Direction:
        movable, unit = self._movable(column, sign), self._model.unit
        rows = [own if own.any() else movable.any(axis=0) for own in movable]
        (turned, control_turned), (moved, control_moved) = (
            [each[own, column] for each, own in zip(pair, rows, strict=True)] for pair in self._pairs
        )
        return Direction(
            label=self._model.target.names[column],
            sign=sign,
            turned=share_interval(turned == sign),
            control_turned=float(np.mean(control_turned == sign)),
            output_change=mean_interval(moved * unit, unit),
            control_output_change=float(control_moved.mean() * unit),
        )
