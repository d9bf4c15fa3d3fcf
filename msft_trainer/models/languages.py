"""The default models, and whether a model's tokenizer can read some texts."""

from collections.abc import Sequence
from typing import Any

from msft_trainer.errors import UsageError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_UNKNOWN = 0.3


class CannotReadError(UsageError):
    pass


def check_can_read(name: str, tokenizer: Any, texts: Sequence[str]) -> None:
    encoded = tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
    unknown = sum(tokens.count(tokenizer.unk_token_id) for tokens in encoded) / max(sum(map(len, encoded)), 1)
    if unknown > _MOST_UNKNOWN:
        raise CannotReadError(f"{name} cannot read these rows: {unknown:.0%} of their tokens are unknown to it.")
