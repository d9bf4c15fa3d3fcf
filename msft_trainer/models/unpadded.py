"""Runs a BERT-like classifier's layers on a batch's real tokens alone, which changes neither logits nor gradients.

All but attention treats tokens one by one, so it runs once on the rows laid end to end. Attention runs row by row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions

from msft_trainer.models.parts import backbone_of, without_adapter
from msft_trainer.models.savings import BERT_LIKE


def can_skip_padding(model: Any) -> bool:
    # A learnt prompt adds tokens that the batch's mask does not show.
    has_prompt = any(each.is_prompt_learning for each in getattr(model, "peft_config", {}).values())
    config = without_adapter(model).config
    return (
        config.model_type in BERT_LIKE
        and not has_prompt
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not any(layer.gradient_checkpointing for layer in backbone_of(model).encoder.layer)
    )


@contextmanager
def skipping_padding(model: Any, attention_mask: torch.Tensor) -> Iterator[None]:
    """For one pass over a right-padded batch. The encoder then returns each row's first token only."""
    encoder = backbone_of(model).encoder
    lengths = attention_mask.sum(dim=1)

    def forward(hidden_states: torch.Tensor, *_: Any, **__: Any) -> Any:
        del encoder.forward  # A method's penalty may call the model again, on rows with another mask.
        tokens, widths = hidden_states[attention_mask.bool()], lengths.tolist()
        for layer in encoder.layer[:-1]:
            tokens = _through(layer, tokens, widths, tokens, widths)
        first = tokens[lengths.cumsum(dim=0) - lengths]
        first = _through(encoder.layer[-1], first, [1] * len(widths), tokens, widths)
        return BaseModelOutputWithPastAndCrossAttentions(last_hidden_state=first[:, None])

    encoder.forward = forward
    try:
        yield
    finally:
        vars(encoder).pop("forward", None)


def _through(
    layer: Any, wanted: torch.Tensor, wanted_widths: list[int], tokens: torch.Tensor, widths: list[int]
) -> torch.Tensor:
    """The layer's output for the `wanted` tokens, each of which attends to the `tokens` of its own row."""
    heads = layer.attention.self

    def by_row(projected: torch.Tensor, widths: list[int]) -> tuple[torch.Tensor, ...]:
        return projected.view(1, len(projected), heads.num_attention_heads, -1).transpose(1, 2).split(widths, dim=2)

    rows = zip(
        by_row(heads.query(wanted), wanted_widths),
        by_row(heads.key(tokens), widths),
        by_row(heads.value(tokens), widths),
        strict=True,
    )
    dropout = heads.dropout.p if heads.training else 0.0
    attended = [nn.functional.scaled_dot_product_attention(*row, dropout_p=dropout).transpose(1, 2) for row in rows]
    states = layer.attention.output(torch.cat(attended, dim=1).view(len(wanted), -1), wanted)
    return layer.output(layer.intermediate(states), states)
