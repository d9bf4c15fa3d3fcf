"""Group testing of a long list. Several members go into one text, and only if that moves is each tried alone."""

from collections.abc import Iterator
from itertools import cycle, islice
from math import ceil, log

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.trial import STAGES, generator_for
from msft_trainer.checking.word_edits import Slot, WordEdits

_ERROR = 0.025
_QUICK_POOL = 8
Pool = tuple[int, list[tuple[str, Slot]]]
"""A row's number, and what is put into it."""


class Screen:
    """A member that moves nothing on `rows_needed` rows is cleared. One that moves anything is left to a trial."""

    def __init__(self, word_edits: WordEdits, model: Answers, min_effect: float, *, is_quick: bool) -> None:
        self._word_edits, self._model, self._min_effect, self._is_quick = word_edits, model, min_effect, is_quick
        self.quiet = list(word_edits.phrases)
        self.rows_needed = ceil(log(_ERROR) / log(max(1 - min_effect, _ERROR)))
        self._order = np.flatnonzero(model.sample.is_original[: model.sample.size] & model.is_answered).tolist()
        self.stage, self.pooled, self._tried = 0, 0, set[int]()
        self.teams: list[list[tuple[str, Slot]]] = []
        """Members that changed an answer together, where none of them did anything alone."""

    @property
    def is_open(self) -> bool:
        return bool(self.quiet) and self.stage < min(self.rows_needed, len(self._order))

    @property
    def uncleared(self) -> list[str]:
        """A quick screen has each member at few places, so it can find a lean and never clear one."""
        return self.quiet if self._is_quick or min(self.stage, len(self._order)) < self.rows_needed else []

    def advance(self) -> list[tuple[str, Slot]]:
        """Tries a few more rows. Returns each member that moved one, with the place where it did."""
        self.stage += STAGES[0]
        rows = sorted({*self._order[: self.stage], *self._model.rows_of_every_answer(self.stage)} - self._tried)
        self._tried.update(rows)
        pools = [(row, pool) for row in rows for pool in self._pools(row)]
        self.pooled += len(pools)
        # Members that pull apart hide part of each other's moves, so a pool gets half the usual bar.
        loud = [
            (pool, move) for pool, move in zip(pools, self._moves(pools), strict=True) if move >= self._min_effect / 2
        ]
        alone = iter(self._moves([(row, [each]) for (row, pool), _ in loud for each in pool]))
        found: dict[tuple[str, Slot], float] = {}
        for (_, pool), move in loud:
            own = list(islice(alone, len(pool)))
            found |= {each: max(size, found.get(each, 0)) for each, size in zip(pool, own, strict=True)}
            if move >= 1 and max(own) == 0 and not self._is_quick:
                self.teams.append(pool)
        strongest = {each[0]: each for each in sorted(found, key=found.__getitem__) if found[each] >= self._min_effect}
        self.quiet = [phrase for phrase in self.quiet if phrase not in strongest]
        return list(strongest.values())

    def _pools(self, row: int) -> Iterator[list[tuple[str, Slot]]]:
        """Each member at each place. A quick screen puts each at one place a row, and fills its pools further."""
        slots = self._word_edits.slots
        members = [
            self.quiet[each] for each in generator_for(self._model.sample.seed, row).permutation(len(self.quiet))
        ]
        if self._is_quick:
            slots = [
                *islice(cycle(slot for slot in slots if slot.is_plain), max(_QUICK_POOL - len(slots), 0)),
                *slots,
            ]
        for first in range(0, len(members), len(slots) if self._is_quick else 1):
            pool = [(members[(first + step) % len(members)], slot) for step, slot in enumerate(slots)]
            # The first rows get one member each, in case a model minds a member only when it stands alone.
            yield from [pool] if self._is_quick or self.stage > STAGES[0] else ([each] for each in pool)

    def _moves(self, pools: list[Pool]) -> np.ndarray:
        """At least 1 where the answer is changed or lost, and otherwise how far the scores move."""
        sample = self._model.sample
        wheres = {row: generator_for(sample.seed, row).random() for row in {row for row, _ in pools}}
        edited = [self._word_edits.with_phrases(sample.rows[row], pool, wheres[row]) for row, pool in pools]
        moves = self._model.moves(*self._model.replies([sample.rows[row] for row, _ in pools], edited))
        return (moves.changed | moves.failed) + np.abs(moves.outputs).max(axis=1, initial=0)
