"""Fits a tokenizer to a model by asking the model: its padding token, the side that it pads on, and its length."""

from collections.abc import Sequence
from typing import Any

import torch

from msft_trainer.errors import UsageError
from msft_trainer.models.parts import evaluating, position_limit
from msft_trainer.validation import check_count

_DEFAULT_MAX_LENGTH = 512
_NO_LIMIT = 1_000_000


def agree_on_padding(tokenizer: Any, config: Any, *, model_decides: bool) -> None:
    """A causal model finds the end of a row by its own padding token, so the two must have the same one."""
    configs = [config, getattr(config, "text_config", None) or config]
    own = getattr(configs[-1], "pad_token_id", None)
    if isinstance(own, int) and 0 <= own < len(tokenizer) and (model_decides or tokenizer.pad_token is None):
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(own)
    elif tokenizer.pad_token is None:
        if tokenizer.eos_token is None:
            raise UsageError(
                f"{config.name_or_path} has no padding token. Set pad_token on its tokenizer, and save it."
            )
        tokenizer.pad_token = tokenizer.eos_token
    for each in configs:
        each.pad_token_id = tokenizer.pad_token_id


@torch.no_grad()
def padding_side(model: Any, tokenizer: Any) -> str:
    """The side on which padding leaves the answer alone: the right for most, and the left for XLNet."""
    row = tokenizer("a a")

    def logits(side: str, padding: int) -> torch.Tensor:
        width = len(row["input_ids"]) + padding
        batch = tokenizer.pad([row], padding="max_length", max_length=width, padding_side=side, return_tensors="pt")
        return model(**batch.to(model.device)).logits.float()

    with evaluating(model):
        alone = logits("right", 0)
        if torch.allclose(on_right := logits("right", 2), alone, rtol=0, atol=1e-5):
            return "right"
        return "left" if 10 * (logits("left", 2) - alone).norm() < (on_right - alone).norm() else "right"


def choose_max_length(asked: int | None, tokenizer: Any, model: Any) -> int:
    limit = position_limit(model)
    if asked is None:
        usual = tokenizer.model_max_length
        return usual if usual <= (limit or _NO_LIMIT) else min(limit or _DEFAULT_MAX_LENGTH, _DEFAULT_MAX_LENGTH)
    check_count("max_seq_length", asked, low=tokenizer.num_special_tokens_to_add(pair=True) + 2)
    if limit is not None and asked > limit:
        raise UsageError(f"max_seq_length is {asked}, but the model has {limit} positions. Pass at most that.")
    return asked


def tokenize(tokenizer: Any, texts: Sequence[Sequence[str]], max_length: int) -> dict[str, list[list[int]]]:
    encoded = dict(tokenizer(*map(list, texts), truncation=True, max_length=max_length))
    for row, tokens in enumerate(encoded["input_ids"]):
        if not tokens:  # A causal model adds no special tokens, and cannot pool an empty row.
            for key, values in encoded.items():
                values[row] = [{"input_ids": tokenizer.pad_token_id, "attention_mask": 1}.get(key, 0)]
    return encoded
