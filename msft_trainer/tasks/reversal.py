"""The one way to build an anti-test: held-out rows or pairs, edited so that each cue points to the wrong label."""

from collections.abc import Sequence
from typing import TypeVar

from msft_trainer.shortcuts import Shortcut
from msft_trainer.tasks.base import Task

_TRAINING_ROWS_READ = 20_000

AnyTask = TypeVar("AnyTask", bound=Task)


def reverse_cues(
    held_out: AnyTask, shortcuts: Sequence[Shortcut], train: AnyTask, seed: int
) -> tuple[AnyTask, list[Shortcut]]:
    """Returns the edited rows, and the cues that an edit could reverse in them.

    `train` tells which label each cue goes with. An edit can spoil a text, so a score on these rows shows a lean, and
    never proves a gain.
    """
    train = train.sample(_TRAINING_ROWS_READ, seed)
    strata = train.table_target.strata(train.table_target.encode(train.table))
    reversed_cues = []
    for shortcut in held_out.in_editing_order(shortcuts):
        cue = shortcut.editable(train.table, strata).fitted(train.table)
        leaning = train.leaning(cue)
        edited = None if leaning is None else held_out.with_cue_reversed(cue, leaning, seed)
        if edited is not None:
            held_out = edited
            reversed_cues.append(cue)
    return held_out, reversed_cues
