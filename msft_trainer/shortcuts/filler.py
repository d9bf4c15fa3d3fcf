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
    kind = "filler"
    title: str = "Neutral filler"

    @property
    def is_english(self) -> bool:
        return True

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        def edit(side: int, place: str) -> Edit:
            def add(text: str, rng: Generator) -> Edited:
                return Edited(insert(text, pick(FILLERS, rng), place, 0))

            return text_edit(table, [side], add, "add", f'Adding a sentence such as "{FILLERS[0]}" at the {place}')

        return [edit(side, place) for side in reversed(self.sides(table)) for place in ("start", "end")]
