"""What a finder hands to the ranking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from msft_trainer.auditing.text_column import TextColumn
from msft_trainer.shortcuts.base import Shortcut
from msft_trainer.text.phrases import Spans

WORDING_KINDS = ("phrase", "family", "category")
"""Cues that are nothing but their words, so that erasing those removes them."""
POOLED_KINDS = ("word_list", "negation")
FORM_KINDS = ("length", "case", "punctuation")
PREDICTION_KINDS = ("topic_content", "one_side")
"""Cues whose groups are what a word model predicts from one part of the row."""


@dataclass(eq=False)
class Cue:
    """A way to group the rows that tells something about their labels."""

    kind: str
    title: str
    words: list[str]
    groups: np.ndarray
    p_value: float
    """Already adjusted for every test of the audit."""
    as_shortcut: Callable[[], Shortcut]
    """Called only for the cues that become findings, since some must be fitted."""
    group_names: Sequence[str] = ("without", "with")
    marked: int = 1
    """The group that counts as having the cue."""
    shortcuts: list[str] = field(default_factory=list)
    """The phrases that `msft train --shortcuts` needs."""
    own_words: Sequence[int] | np.ndarray | None = None
    """The tokens to hide when asking what the rest of the text says. None for a cue that has no meaning to share."""
    rest: sparse.csr_array | None = None
    """The words of the rest of each row, for a cue that is whole sentences or one side of a pair."""
    removability: float | None = None
    """How cleanly its words lift out of their sentences, from 0 to 1."""
    text_column: TextColumn | None = None
    locate: Callable[[int], Spans] | None = None
    """What to highlight in a row, where that is not what the shortcut itself finds."""
    is_distinct: bool = True
    """For a style: whether its rows can be told from the others without the few words that name it."""
    column: str | None = None
    """The user's own column that holds the groups."""

    held_out_groups: np.ndarray | None = None
    """Each row's group as the other rows' labels decide it, where its own label had a large say in `groups`."""

    def __post_init__(self) -> None:
        self.groups = self.groups.astype(np.intp)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.groups == self.marked

    @property
    def scored_groups(self) -> np.ndarray:
        return self.groups if self.held_out_groups is None else self.held_out_groups

    @cached_property
    def shortcut(self) -> Shortcut:
        return self.as_shortcut()

    def spans(self, row: int) -> Spans:
        """In the row's text in `text_column`."""
        if self.text_column is None:
            return []
        return self.locate(row) if self.locate else self.shortcut.spans(self.text_column.texts[row])
