"""Gives each word the vector that a pretrained encoder makes of it alone."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel

from msft_trainer.models.languages import check_can_read
from msft_trainer.models.loading import load_config, load_quietly, load_tokenizer
from msft_trainer.models.onednn import faster_linear_layers

_BATCH_SIZE, _MOST_TOKENS = 256, 12


@torch.no_grad()
def encode_words(name_or_path: str, words: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """The `texts` that the words come from show whether the encoder can read them."""
    model = load_quietly(name_or_path, AutoModel, config=load_config(name_or_path), dtype=torch.float32)[0].eval()
    encoder, tokenizer = model.get_encoder() if model.config.is_encoder_decoder else model, load_tokenizer(name_or_path)
    check_can_read(name_or_path, tokenizer, texts)
    encoded = [
        tokens or [0] for tokens in tokenizer(list(words), truncation=True, max_length=_MOST_TOKENS)["input_ids"]
    ]
    lengths, vectors = np.array(list(map(len, encoded))), dict[int, np.ndarray]()
    for length in np.unique(lengths):  # Words of one length need no padding.
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, -(-len(alike) // _BATCH_SIZE)):
            with faster_linear_layers(model.device):
                states = encoder(input_ids=torch.tensor([encoded[word] for word in batch])).last_hidden_state
            vectors |= dict(zip(batch.tolist(), states.mean(dim=1).numpy(), strict=True))
    return np.array([vectors[word] for word in range(len(words))])
