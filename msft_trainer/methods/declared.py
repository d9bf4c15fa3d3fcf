"""What `erase` and `swap` share: shortcuts that the user names."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msft_trainer.data.phrases import Phrases
from msft_trainer.errors import UsageError
from msft_trainer.methods.base import MethodConfig
from msft_trainer.plan.groups import decoded_phrases
from msft_trainer.validation import checked_phrases

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class DeclaredConfig(MethodConfig):
    shortcuts: Sequence[str] = field(default=(), metadata={"help": "Whole words or phrases, in any letter case."})

    def __post_init__(self) -> None:
        self.shortcuts = checked_phrases(type(self).__name__.removesuffix("Config").lower(), self.shortcuts)


def find_holders(config: DeclaredConfig, texts: Sequence[str], tokenizer: Any) -> tuple[Phrases, list[str]]:
    """The matcher of the shortcuts, and the texts that hold one."""
    phrases = decoded_phrases(config.shortcuts, tokenizer)
    holders = [text for text in texts if phrases.found_in(text)]
    if not holders:
        raise UsageError(
            f"No training row holds any of the shortcuts {list(config.shortcuts)}, so training would be plain. "
            "They match whole words only: check their spelling."
        )
    logger.info("%d of %d texts hold a declared shortcut.", len(holders), len(texts))
    return phrases, holders
