"""A sentence that says nothing. A model that minds it minds any change, or the length."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from msft_trainer.data.table import Table
from msft_trainer.shortcuts.base import Edit, Edited, Shortcut, register_shortcut, text_edit
from msft_trainer.text.edits import insert, pick
from msft_trainer.text.english import FILLERS


@register_shortcut
@dataclass(kw_only=True)
class Filler(Shortcut):
    """A neutral sentence at the start or the end of a text. A check tries it, and no audit proposes it."""

    kind = "filler"
    title: str = "Neutral filler"

    @property
    def is_english(self) -> bool:
        return True

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        edits = []
        for side in reversed(self.sides(table)):
            edits.append(_adding_filler(table, side, "start"))
            edits.append(_adding_filler(table, side, "end"))
        return edits


def _adding_filler(table: Table, side: int, place: str) -> Edit:
    def add(text: str, rng: Generator) -> Edited:
        sentence = pick(FILLERS, rng)
        return Edited(insert(text, sentence, place, 0))

    description = f'Adding a sentence such as "{FILLERS[0]}" at the {place}'
    return text_edit(table, [side], add, "add", description)
