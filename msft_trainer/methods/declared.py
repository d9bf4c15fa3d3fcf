"""What `erase`, `swap` and `scatter` share: shortcuts that the user names."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Config, Method, MethodConfig, Role
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.plan.groups import decoded_phrases
from msft_trainer.shortcuts.base import Shortcut, phrases_or_shortcuts
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.targets import TARGETS
from msft_trainer.text.phrases import Phrases, quoted

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class DeclaredConfig(MethodConfig):
    """The three ways to name the shortcuts that a text method treats."""

    shortcuts: Sequence[Any] = ()
    word_lists: Sequence[str] = ()
    patterns: Sequence[str] = ()

    def __post_init__(self) -> None:
        phrases, self.word_lists = with_word_lists(self.shortcuts, self.word_lists), ()
        phrases, self.patterns = [*phrases, *named_patterns(self.patterns)], ()
        self.shortcuts = phrases_or_shortcuts(type(self).__name__.removesuffix("Config").lower(), phrases)

    @property
    def phrases(self) -> list[str]:
        return [each for each in self.shortcuts if isinstance(each, str)]

    @property
    def found(self) -> list[Shortcut]:
        return [each for each in self.shortcuts if isinstance(each, Shortcut)]

    @property
    def every_phrase(self) -> list[str]:
        return [*self.phrases, *(phrase for each in self.found for phrase in each.declared)]


class DeclaredMethod(Method[Config]):
    role = Role.TEXT
    targets = tuple(TARGETS)

    def conflict(self, other: Method[Any]) -> str | None:
        own, theirs = (getattr(each.config, "phrases", ()) for each in (self, other))
        if isinstance(other, DeclaredMethod) and {*map(str.lower, own)} & {*map(str.lower, theirs)}:
            return "both rewrite the same words, and one would hide them from the other"
        return None


def held(shortcuts: list[Shortcut], texts: TrainingTexts) -> list[Shortcut]:
    """Fitted to the training rows, some of which must hold one."""
    table = texts.table()
    if shortcuts and not any(each.holders(table).any() for each in shortcuts):
        raise UsageError(
            f"No training row holds the cue {shortcuts[0].title!r}, so training would be plain. Check it on these "
            "rows, and keep their text column in the data set."
        )
    return [each.fitted(table) for each in shortcuts]


def find_holders(declared: list[str], texts: TrainingTexts) -> tuple[Phrases, list[str]]:
    """The matcher of the shortcuts, and the texts that hold one."""
    # Decoding may have changed a phrase's spelling. Where it occurs as typed, a looser match would catch other words.
    typed = {phrase: Phrases([phrase]) for phrase in declared}
    unseen = [phrase for phrase, matcher in typed.items() if not any(map(matcher.found_in, texts))]
    phrases = Phrases([*typed, *(decoded_phrases(unseen, texts.tokenizer).phrases if unseen else ())])
    holders = [text for text in texts if phrases.found_in(text)]
    if not holders:
        tokenizer, encoded = texts.tokenizer, texts.tokenizer(declared, add_special_tokens=False)
        is_unknown = all(tokenizer.unk_token_id in tokens for tokens in encoded["input_ids"])
        cure = "They match whole words only: check their spelling."
        if is_unknown:
            cure = "The tokenizer lacks them, so they can be found only if the data set keeps its text column."
        raise UsageError(
            f"No training row holds any of the shortcuts {quoted(declared)}, so training would be plain. {cure}"
        )
    logger.info("%d of %d texts hold a declared shortcut.", len(holders), sum(map(len, texts.rows)))
    return phrases, holders
