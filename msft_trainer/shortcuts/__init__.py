"""One file for each kind of shortcut: how it is proposed, found in new text, edited, judged and treated."""

from msft_trainer.shortcuts.base import KINDS, Shortcut, from_json, register_shortcut
from msft_trainer.shortcuts.capitals import Capitals
from msft_trainer.shortcuts.category import Category
from msft_trainer.shortcuts.column import Column
from msft_trainer.shortcuts.filler import Filler
from msft_trainer.shortcuts.habit import Habit
from msft_trainer.shortcuts.layout import LineBreaks, Markdown
from msft_trainer.shortcuts.length import Length
from msft_trainer.shortcuts.mark import Mark
from msft_trainer.shortcuts.negation import Negation
from msft_trainer.shortcuts.one_side import OneSide
from msft_trainer.shortcuts.overlap import Overlap
from msft_trainer.shortcuts.pattern import Pattern
from msft_trainer.shortcuts.style import Style
from msft_trainer.shortcuts.topic import Topic
from msft_trainer.shortcuts.topic_content import TopicContent
from msft_trainer.shortcuts.word_lists import WordList
from msft_trainer.shortcuts.wording import Wording

__all__ = [
    "KINDS",
    "Capitals",
    "Category",
    "Column",
    "Filler",
    "Habit",
    "Length",
    "LineBreaks",
    "Mark",
    "Markdown",
    "Negation",
    "OneSide",
    "Overlap",
    "Pattern",
    "Shortcut",
    "Style",
    "Topic",
    "TopicContent",
    "WordList",
    "Wording",
    "from_json",
    "register_shortcut",
]
