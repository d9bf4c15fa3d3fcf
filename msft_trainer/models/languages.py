"""Whether a model's tokenizer can read some texts."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.text.english import FILLERS
from msft_trainer.text.language import is_other_than_english

_MOST_UNKNOWN = 0.3
_LEAST_KEPT = 0.9
"""Of the characters. An English tokenizer drops the vowel signs of Hindi."""
_MOST_PIECES = 1.6
"""Times as many as it takes for English."""


class CannotReadError(UsageError):
    pass


def check_can_read(name: str, tokenizer: Any, texts: Sequence[str]) -> None:
    def tokens_of(texts: Sequence[str]) -> list[int]:
        return [*chain(*tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"])]

    tokens = tokens_of(texts)
    if (unknown := tokens.count(tokenizer.unk_token_id) / max(len(tokens), 1)) > _MOST_UNKNOWN:
        raise CannotReadError(f"{name} cannot read these rows: {unknown:.0%} of their tokens are unknown to it.")
    if not is_other_than_english(texts):
        return
    # By bytes, since a letter of Korean or Chinese holds as much as several of English.
    own, english = (len(tokens_of(each)) / len("".join(each).encode()) for each in (texts, FILLERS))
    written, kept = (len("".join(each.split())) for each in (" ".join(texts), tokenizer.decode(tokens)))
    if name == DEFAULT_MODEL or own > _MOST_PIECES * english or kept < _LEAST_KEPT * written:
        raise CannotReadError(f"{name} cannot read the language of these rows, whose words its tokenizer breaks up.")
