"""One class per kind of shortcut. Each is a value that saves to JSON, finds its cue in new text, and edits it."""

from collections.abc import Mapping
from typing import Any

from msft_trainer.shortcuts.base import Shortcut
from msft_trainer.shortcuts.column import Column
from msft_trainer.shortcuts.form import Capitals, Filler, Habit, Length
from msft_trainer.shortcuts.pairs import Negation, OneSide, Overlap
from msft_trainer.shortcuts.style import Style
from msft_trainer.shortcuts.topic import Topic, TopicContent
from msft_trainer.shortcuts.wording import Category, Wording

__all__ = [
    "Capitals",
    "Category",
    "Column",
    "Filler",
    "Habit",
    "Length",
    "Negation",
    "OneSide",
    "Overlap",
    "Shortcut",
    "Style",
    "Topic",
    "TopicContent",
    "Wording",
    "from_json",
]

_KINDS = (
    Wording,
    Category,
    Topic,
    TopicContent,
    Style,
    Length,
    Capitals,
    Habit,
    Filler,
    Overlap,
    OneSide,
    Negation,
    Column,
)


def from_json(stored: Mapping[str, Any]) -> Shortcut:
    fields = dict(stored)
    return {kind.kind: kind for kind in _KINDS}[fields.pop("kind")](**fields)
