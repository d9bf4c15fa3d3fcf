"""Work that a classifier does for nothing. Leaving it out changes the speed, and neither logits nor gradients."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from msft_trainer.models.parts import backbone_of, without_adapter, word_embeddings

BERT_LIKE = ("bert", "roberta", "xlm-roberta", "electra")
"""These share BERT's layers, and their heads read the first token alone."""

# For each architecture whose head reads the first token alone: its layers, and the step that follows attention in one.
_AFTER_ATTENTION = {
    **dict.fromkeys(BERT_LIKE, ("encoder.layer", "attention.output")),
    "distilbert": ("transformer.layer", "sa_layer_norm"),
}


@contextmanager
def only_the_pooled_token(model: Any) -> Iterator[None]:
    """Runs the last feed-forward block on the one token that the head reads."""
    model = without_adapter(model)
    if model.config.model_type not in _AFTER_ATTENTION or getattr(model.config, "chunk_size_feed_forward", False):
        yield
        return
    layers, step = _AFTER_ATTENTION[model.config.model_type]
    module = backbone_of(model).get_submodule(layers)[-1].get_submodule(step)
    with module.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states)):
        yield


@contextmanager
def only_the_words_used(model: Any) -> Iterator[None]:
    """Adds each pass's word gradients to one dense table. Otherwise each pass makes a table the vocabulary's size."""
    words = word_embeddings(model)
    if not isinstance(words, nn.Embedding) or not words.weight.requires_grad:
        yield
        return
    if words.weight.grad is None:
        words.weight.grad = torch.zeros_like(words.weight)
    was_sparse, words.sparse = words.sparse, True
    try:
        yield
    finally:
        words.sparse = was_sparse
