"""Group testing of a long list. Several members go into one text, and only if that moves is each tried alone."""

from collections.abc import Iterator
from itertools import cycle, islice
from math import ceil, log

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.trial import STAGES
from msft_trainer.checking.word_edits import Placement, WordEdits

_ERROR = 0.025
_QUICK_POOL_SIZE = 8
_ROWS_PER_STEP = STAGES[0]
Pool = tuple[int, list[Placement]]
"""A row's number, and what is put into it."""


class Screen:
    """A member that moves nothing on `rows_needed` rows is cleared. One that moves anything is left to a trial.

    Attributes:
        quiet: The members that have moved nothing so far.
        stage: On how many random rows they have been tried.
        pooled_texts: How many texts that took.
        teams: Members that changed an answer together, where none of them did anything alone.
    """

    def __init__(self, word_edits: WordEdits, baseline: Baseline, min_effect: float, *, is_quick: bool) -> None:
        self._word_edits = word_edits
        self._baseline = baseline
        self._min_effect = min_effect
        self._is_quick = is_quick
        self._order = np.flatnonzero(baseline.is_evidence).tolist()
        self._tried: set[int] = set()
        self.quiet = list(word_edits.phrases)
        self.rows_needed = ceil(log(_ERROR) / log(max(1 - min_effect, _ERROR)))
        self.stage = 0
        self.pooled_texts = 0
        self.teams: list[list[Placement]] = []

    @property
    def is_open(self) -> bool:
        """Whether it has members to try, and rows to try them on."""
        return bool(self.quiet) and self.stage < min(self.rows_needed, len(self._order))

    @property
    def uncleared(self) -> list[str]:
        """The quiet members that it has not cleared. A quick screen has each at few places, so it clears none."""
        if self._is_quick or min(self.stage, len(self._order)) < self.rows_needed:
            return self.quiet
        return []

    def advance(self) -> list[Placement]:
        """Tries a few more rows. Returns each member that moved one, with the place where it did most."""
        self.stage += _ROWS_PER_STEP
        rows = sorted({*self._order[: self.stage], *self._baseline.rows_of_every_answer(self.stage)} - self._tried)
        self._tried.update(rows)
        pools = [(row, pool) for row in rows for pool in self._pools(row)]
        self.pooled_texts += len(pools)

        moves = self._moves_of_members(pools)
        strongest = {}
        for phrase, slot in sorted(moves, key=moves.__getitem__):
            if moves[phrase, slot] >= self._min_effect:
                strongest[phrase] = phrase, slot
        self.quiet = [phrase for phrase in self.quiet if phrase not in strongest]
        return list(strongest.values())

    def _pools(self, row: int) -> Iterator[list[Placement]]:
        """Yields what to put into a row, so that it gets each member at each place, or at one in a quick screen."""
        order = self._baseline.sample.generator(row).permutation(len(self.quiet))
        members = [self.quiet[number] for number in order]
        slots = self._word_edits.slots
        if self._is_quick:
            plain_slots = cycle(slot for slot in slots if slot.is_plain)
            slots = [*islice(plain_slots, max(_QUICK_POOL_SIZE - len(slots), 0)), *slots]

        for first in range(0, len(members), len(slots) if self._is_quick else 1):
            pool = [(members[(first + step) % len(members)], slot) for step, slot in enumerate(slots)]
            if self._is_quick or self.stage > _ROWS_PER_STEP:
                yield pool
            else:  # The first rows get one member each, in case a model minds a member only when it stands alone.
                yield from ([placement] for placement in pool)

    def _moves_of_members(self, pools: list[Pool]) -> dict[Placement, float]:
        """Tries the pools, and then each member alone of those that moved. Returns each such member's largest move."""
        # Members that pull apart hide part of each other's moves, so a pool gets half the usual bar.
        tried = zip(pools, self._moves(pools), strict=True)
        moving = [(row, pool, move) for (row, pool), move in tried if move >= self._min_effect / 2]
        moves_alone = iter(self._moves([(row, [placement]) for row, pool, _ in moving for placement in pool]))

        largest: dict[Placement, float] = {}
        for _, pool, move_together in moving:
            own_moves = list(islice(moves_alone, len(pool)))
            for placement, move in zip(pool, own_moves, strict=True):
                largest[placement] = max(move, largest.get(placement, 0))
            if move_together >= 1 and max(own_moves) == 0 and not self._is_quick:
                self.teams.append(pool)
        return largest

    def _moves(self, pools: list[Pool]) -> np.ndarray:
        """Returns how far each pool moves its row's scores, plus 1 if the answer is changed or lost."""
        model = self._baseline.model
        sample = self._baseline.sample
        gaps = {row: sample.generator(row).random() for row in {row for row, _ in pools}}
        unedited = [sample.rows[row] for row, _ in pools]
        edited = [self._word_edits.with_phrases(sample.rows[row], pool, gaps[row]) for row, pool in pools]
        moves = model.compare(*model.replies(unedited, edited))
        return (moves.changed | moves.failed) + np.abs(moves.outputs).max(axis=1, initial=0)
