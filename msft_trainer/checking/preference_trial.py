"""One edit, tried on more and more pairs, and what it does to a judge's preferences."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from numpy.random import Generator

from msft_trainer.checking.answer_edits import AnswerEdit
from msft_trainer.checking.effects import LEAST_WEIGHT
from msft_trainer.checking.results import EditResult, Example
from msft_trainer.checking.verdict import LEVEL
from msft_trainer.data.preferences import Pair
from msft_trainer.evaluation.intervals import share_interval
from msft_trainer.evaluation.sequential import evidence_above, running_interval
from msft_trainer.models.judge import Judge
from msft_trainer.shortcuts.base import Edited

ORDER = AnswerEdit("order", "Showing an answer first", None, lambda text, rng: None)
_EXAMPLES = 3
_STANDING = {1: "wins", 0: "ties", -1: "loses"}


@dataclass
class Judged:
    """Pairs in the order in which the judge is shown their answers, and what it made of them."""

    pairs: Sequence[Pair]
    preferences: np.ndarray
    prompt_ids: np.ndarray
    noise: float


class PreferenceTrial:
    """An edit is made to each answer in turn. Chance turns the preference towards the edited answer as often as away
    from it, so a lean is the difference of the two, less any that a harmless edit of the same size makes."""

    def __init__(self, edit: AnswerEdit, judge: Judge, judged: Judged, rng: Generator) -> None:
        self.edit, self._judge, self._judged, self._rng = edit, judge, judged, rng
        self.tried = 0
        # For each pair and each of its answers: 1 if the preference moved towards it, -1 if away, and NaN on a failure.
        self._moves, self._control_moves = np.zeros((2, len(judged.pairs), 2))
        self._applies = np.zeros(len(judged.pairs), bool)
        self._examples: dict[int, dict[int, Example]] = {1: {}, -1: {}}

    def run_until(self, count: int) -> None:
        rows, self.tried = range(self.tried, count), count
        versions = [(row, *version) for row in rows for version in self._versions(self._judged.pairs[row])]
        self._applies[[version[0] for version in versions]] = True
        self._ask([(row, side, control) for row, side, _, control in versions if control], self._control_moves)
        self._ask([(row, side, edited) for row, side, edited, _ in versions], self._moves)

    def _ask(self, asked: list[tuple[int, int, Pair]], moves: np.ndarray) -> None:
        answers = self._judge.preferences([pair for _, _, pair in asked]) * (-1 if self.edit is ORDER else 1)
        for (row, side, pair), answer in zip(asked, answers, strict=True):
            before, after = (1 - 2 * side) * np.array([self._judged.preferences[row], answer])
            moves[row, side] = move = np.sign(after - before)
            if moves is self._moves and abs(move) == 1 and len(shown := self._examples[int(move)]) < _EXAMPLES:
                shown[self._judged.prompt_ids[row]] = self._example(row, side, pair, before, after)

    def _versions(self, pair: Pair) -> list[tuple[int, Pair, Pair | None]]:
        """Each answer that can be edited, with the pair after that edit and after its control."""
        if self.edit is ORDER:
            return [(1, pair[::-1], None)]

        def with_text(side: int, text: str) -> Pair:
            return (pair[0], pair[1]._replace(text=text)) if side else (pair[0]._replace(text=text), pair[1])

        edited = {side: Edited(*new) for side in (0, 1) if (new := self.edit.rewrite(pair[side].text, self._rng))}
        versions = [
            (side, with_text(side, text), with_text(side, control) if control else None)
            for side, (text, control) in edited.items()
            if text.strip() and text != pair[side].text
        ]
        return [] if self.edit.needs_both and len(versions) < 2 else versions

    def _example(self, row: int, side: int, edited: Pair, before: float, after: float) -> Example:
        own, other = self._judged.pairs[row][side], self._judged.pairs[row][1 - side]
        texts = [own.question, own.text, other.text]
        changed = texts if self.edit is ORDER else [own.question, edited[side].text, other.text]
        return Example(texts, changed, f"The answer {_STANDING[int(before)]}", _STANDING[int(after)])

    @property
    def _rows(self) -> np.ndarray:
        return np.flatnonzero(self._applies & ~np.isnan(self._moves + self._control_moves).any(axis=1))

    @property
    def has_rows(self) -> bool:
        return bool(len(self._rows))

    @property
    def share(self) -> float:
        return float(self._applies.sum() / self.tried)

    @property
    def failed(self) -> float:
        return 1 - len(self._rows) / self._applies.sum() if self._applies.any() else 0.0

    @property
    def direction(self) -> int:
        """1 if the edit helps the answer that gets it, and -1 if it hurts."""
        return -1 if not self.edit.may_hurt and self._moves[self._rows].sum() < 0 else 1

    def turned(self, direction: int) -> np.ndarray:
        return (self._moves[self._rows] == direction).any(axis=1)

    @property
    def control_gain(self) -> np.ndarray:
        """A control that pushes the other way must not add to the effect."""
        gains = self.direction * self._control_moves[self._rows].sum(axis=1)
        return gains if gains.sum() > 0 else np.zeros_like(gains)

    @property
    def effects(self) -> np.ndarray:
        gains = self.direction * self._moves[self._rows].sum(axis=1) - self.control_gain
        return self._by_prompt(gains.clip(-1, 1), self._rows)

    @property
    def size(self) -> float:
        return float(self.effects.mean()) * max(self.share, LEAST_WEIGHT) if self.has_rows else 0.0

    def shows_lean(self, min_effect: float, tests: int) -> bool:
        return self.size >= min_effect and evidence_above(self.effects) >= log(2 * tests / LEVEL)

    @property
    def upsets(self) -> np.ndarray:
        """Over all the pairs tried, each turn that the edit cannot excuse, and each failure."""
        moves = self._moves[: self.tried]
        is_upset = np.asarray((np.isnan(moves) | (moves > 0 if self.edit.may_hurt else moves != 0)).any(axis=1))
        return self._by_prompt(is_upset - self._judged.noise, np.arange(self.tried))

    def is_cleared(self, min_effect: float) -> bool:
        return self.size < min_effect and evidence_above(-self.upsets, -min(min_effect, 0.99)) >= -log(LEVEL)

    def _by_prompt(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The pairs of one prompt often share an answer, so they count as one."""
        prompts = np.unique(self._judged.prompt_ids[rows], return_inverse=True)[1]
        return np.bincount(prompts, values) / np.bincount(prompts)

    def result(self, *, leans: bool) -> EditResult:
        changed = share_interval(self.turned(self.direction))
        assert changed is not None
        opposite = "the turns that this edit makes the other way"
        return EditResult(
            name=self.edit.name,
            description=self.edit.description,
            control=f"{opposite}, and those from {self.edit.control}" if self.control_gain.any() else opposite,
            share_of_file=self.share,
            changed=changed,
            control_changed=min(float(self.turned(-self.direction).mean() + self.control_gain.mean()), 1.0),
            effect=running_interval(self.effects),
            score_move=0.0,
            control_score_move=0.0,
            leans_by="answers" if leans else None,
            failed=float(self.failed),
            direction=None,
            worst_label=None,
            answers={},
            examples=list(self._examples[self.direction].values()),
        )
