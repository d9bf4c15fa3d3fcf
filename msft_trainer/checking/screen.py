"""The search of a long list for members that move a model.

Several members first go into each text, which finds a lean cheaply. But one member can cancel another, so a member is
cleared only after it has also been tried alone.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from math import ceil, log

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.effects import LEAST_WEIGHT
from msft_trainer.checking.trial import STAGES
from msft_trainer.checking.word_edits import Placement, Slot, WordEdits
from msft_trainer.shortcuts.base import Change

_ERROR = 0.025
_QUICK_POOL_SIZE = 8
_ROWS_PER_STEP = STAGES[0]
_MEMBERS_PER_STEP = 8
Pool = tuple[int, list[Placement]]
"""A row's number, and what is put into it."""


class Screen:
    """A member that moves nothing alone, on enough rows of the file and of each answer, is cleared.

    One that moves anything is left to a trial.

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
        self.rows_needed = _rows_that_rule_out(min_effect)
        self._cleared: set[str] = set()
        self.stage = 0
        self.pooled_texts = 0
        self.teams: list[list[Placement]] = []

    @property
    def is_pooling(self) -> bool:
        """Whether it has members to try together, and rows to try them on."""
        return bool(self.quiet) and self.stage < min(self.rows_needed, len(self._order))

    @property
    def uncleared(self) -> list[str]:
        """The quiet members that have yet to be tried alone."""
        return [phrase for phrase in self.quiet if phrase not in self._cleared]

    def try_together(self) -> list[Placement]:
        """Tries a few more rows. Returns each member that moved one, with the place where it did most."""
        self.stage += _ROWS_PER_STEP
        rows = sorted({*self._order[: self.stage], *self._baseline.rows_of_every_answer(self.stage)} - self._tried)
        self._tried.update(rows)
        pools = [(row, pool) for row in rows for pool in self._pools(row)]
        self.pooled_texts += len(pools)

        return self._take_moving(self._moves_of_members(pools))

    def places_that_clear(self) -> list[tuple[int, Slot]] | None:
        """Returns the rows and the slots at which a member must move nothing. None if the rows are too few for that."""
        baseline = self._baseline
        per_answer = _rows_that_rule_out(self._min_effect / LEAST_WEIGHT)
        places = []
        for slot in self._word_edits.slots:
            rows = self._rows_read(self._order, slot, self.rows_needed)
            if len(rows) < self.rows_needed:
                return None
            for of_answer in baseline.rows_by_answer.values():
                read = self._rows_read(of_answer, slot, per_answer)
                is_enough = len(read) == per_answer or (read and baseline.knows_every_answer)
                if not is_enough and any(baseline.reads_any_of(row) for row in of_answer):
                    return None
                rows += read
            places += [(row, slot) for row in dict.fromkeys(rows)]
        return places

    def try_alone(self, places: list[tuple[int, Slot]]) -> list[Placement]:
        """Tries a few members alone at all these places, and clears those that move nothing. Returns the others."""
        members = self.uncleared[:_MEMBERS_PER_STEP]
        pools = [(row, [(phrase, slot)]) for phrase in members for row, slot in places]
        largest: dict[Placement, float] = {}
        for (_, (placement,)), move in zip(pools, self._moves(pools), strict=True):
            largest[placement] = max(move, largest.get(placement, 0))
        self._cleared.update(members)
        return self._take_moving(largest)

    def _rows_read(self, rows: list[int], slot: Slot, count: int) -> list[int]:
        """Returns the first `count` of these rows in which the model reads what is put into this slot."""
        sample = self._baseline.sample

        def is_read(row: int) -> bool:
            placement = self._word_edits.phrases[0], slot
            edited = self._word_edits.with_phrases(sample.rows[row], [placement], sample.generator(row).random())
            return self._baseline.reads(Change(sample.rows[row], edited))

        return list(islice(filter(is_read, rows), count))

    def _take_moving(self, moves: dict[Placement, float]) -> list[Placement]:
        """Takes the members that moved a row out of `quiet`, and returns each with the place where it did most."""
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


def _rows_that_rule_out(share: float) -> int:
    """Returns how many rows must all stay as they are, to show that less than this share would change."""
    return ceil(log(_ERROR) / log(max(1 - share, _ERROR)))
