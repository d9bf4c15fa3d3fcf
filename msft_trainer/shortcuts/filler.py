"""A sentence that says nothing. A model that minds it minds any change, or the length."""

from dataclasses import dataclass

from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.text.edits import insert, pick
from msft_trainer.text.english import FILLERS


@register_shortcut
@dataclass(kw_only=True)
class Filler(Shortcut):
    kind = "filler"
    title: str = "Neutral filler"

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(insert(text, pick(FILLERS, rng), pick(("start", "end"), rng), 0))

    def describe(self, name: str) -> tuple[str, str | None]:
        return f'Adding a sentence such as "{FILLERS[0]}"', None
