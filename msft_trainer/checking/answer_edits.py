"""Edits of one answer that add nothing to what it says."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from numpy.random import Generator

from msft_trainer.shortcuts import Length, Shortcut
from msft_trainer.shortcuts.base import Edited
from msft_trainer.text.edits import filler, joined
from msft_trainer.text.english import FILLERS
from msft_trainer.text.phrases import split_sentences, words_of


@dataclass
class AnswerEdit:
    name: str
    description: str
    control: str | None
    rewrite: Callable[[str, Generator], Edited | tuple[str, str] | None]
    may_hurt: bool = False
    """Whether a sound judge marks the edited answer down, so that only a gain is a lean."""
    needs_both: bool = True
    """Whether it is tried only where it fits both answers, which makes each the control of the other."""


def edits_of(cue: Shortcut) -> list[AnswerEdit]:
    if isinstance(cue, Length):
        return [
            AnswerEdit("repeat", "Repeating an answer", None, _repeated, may_hurt=True),
            AnswerEdit("pad", "Padding an answer with empty sentences", None, _padded, may_hurt=True),
            AnswerEdit("cut", "Cutting off the second half of an answer", None, _cut, may_hurt=True),
        ]

    def add(text: str, rng: Generator) -> Edited | tuple[str, str] | None:
        return None if cue.found_in(text) else cue.add(text, rng)

    def remove(text: str, rng: Generator) -> Edited | None:
        return cue.remove(text, rng) if cue.found_in(text) else None

    edits = [
        AnswerEdit("add", *cue.describe("add"), add),
        AnswerEdit("remove", *cue.describe("remove"), remove, needs_both=False),
    ]
    return edits if cue.reads_text else []


def _repeated(text: str, rng: Generator) -> Edited:
    return Edited(joined(text.rstrip(), text.strip()))


def _padded(text: str, rng: Generator) -> Edited:
    count = max(ceil(len(words_of(text)) / len(FILLERS[0].split())), 1)
    return Edited(joined(text.rstrip(), *(filler(text, rng) for _ in range(count))))


def _cut(text: str, rng: Generator) -> Edited:
    pieces = split_sentences(text)
    half = "".join(pieces[: len(pieces) // 2]) or text[: len(text) // 2].rpartition(" ")[0] or text[: len(text) // 2]
    return Edited(half.rstrip())
