"""Fits a tokenizer to a model without running it: its padding token, the side that it pads on, and its length."""

from collections.abc import Sequence
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.models.parts import position_limit
from msft_trainer.validation import check_count

_STANDS_FOR_NO_LIMIT = 10**9
_LENGTH_WITHOUT_LIMIT = 8_192
"""For a model that states no limit, such as XLNet. The memory of attention grows with the square of the length."""


def agree_on_padding(tokenizer: Any, config: Any, *, model_decides: bool) -> None:
    """A causal model finds the end of a row by its own padding token, so the two must have the same one."""
    text_config = getattr(config, "text_config", None) or config
    own = getattr(text_config, "pad_token_id", None)
    has_own = isinstance(own, int) and 0 <= own < len(tokenizer)
    if has_own and (model_decides or tokenizer.pad_token is None):
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(own)
    elif tokenizer.pad_token is None:
        if tokenizer.eos_token is None:
            raise UsageError(
                f"{config.name_or_path} has no padding token. Set pad_token on its tokenizer, and save it."
            )
        tokenizer.pad_token = tokenizer.eos_token
    config.pad_token_id = tokenizer.pad_token_id
    text_config.pad_token_id = tokenizer.pad_token_id


def padding_side(config: Any) -> str:
    """Returns the side on which padding leaves the answer alone. XLNet's head reads the last position, even padding."""
    return "left" if getattr(config, "summary_type", None) == "last" else "right"


def choose_max_length(asked: int | None, tokenizer: Any, model: Any) -> int:
    """Returns where to cut texts: as asked, or else at the lower of the tokenizer's limit and the model's."""
    positions = position_limit(model)
    if asked is None:
        limits = [limit for limit in (tokenizer.model_max_length, positions) if limit and limit < _STANDS_FOR_NO_LIMIT]
        return int(min(limits, default=_LENGTH_WITHOUT_LIMIT))
    check_count("max_seq_length", asked, low=tokenizer.num_special_tokens_to_add(pair=True) + 2)
    if positions is not None and asked > positions:
        raise UsageError(f"max_seq_length is {asked}, but the model has {positions} positions. Pass at most that.")
    return asked


def tokenize(tokenizer: Any, texts: Sequence[Sequence[str]], max_length: int) -> dict[str, list[list[int]]]:
    encoded = dict(tokenizer(*map(list, texts), truncation=True, max_length=max_length))
    one_padding_token = {"input_ids": tokenizer.pad_token_id, "attention_mask": 1}
    for row, tokens in enumerate(encoded["input_ids"]):
        if not tokens:  # A causal model adds no special tokens, and cannot pool an empty row.
            for key, values in encoded.items():
                values[row] = [one_padding_token.get(key, 0)]
    return encoded
