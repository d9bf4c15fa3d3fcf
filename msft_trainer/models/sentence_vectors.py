"""Gives each text the vector of a frozen sentence encoder, and keeps those in a file for the next run."""

import logging
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import AutoModel

from msft_trainer.data.output import written_whole
from msft_trainer.models.device import occupy, prediction_device, vacate
from msft_trainer.models.loading import load_config, load_quietly, load_tokenizer, model_identity
from msft_trainer.models.onednn import faster_linear_layers
from msft_trainer.models.tokens import agree_on_padding, choose_max_length, tokenize

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_MOST_TOKENS = 128
_BATCH_TOKENS = 1_024


def sentence_vectors(
    encoder: str, texts: Sequence[str], folder: Path, *, max_length: int | None = None, use_cpu: bool = False
) -> np.ndarray:
    """Returns the mean of each text's last-layer states. Only texts that the folder's cache lacks are encoded."""
    max_length = min(max_length or _MOST_TOKENS, _MOST_TOKENS)
    path = folder / f"{_digest(repr([_FORMAT_VERSION, encoder, model_identity(encoder), max_length]))}.npz"
    vectors = {}
    if path.exists():
        with np.load(path) as stored:
            vectors = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
    new = [text for text in dict.fromkeys(texts) if _digest(text) not in vectors]
    if new:
        logger.info("Reading %s rows with the teacher, %s.", f"{len(new):,}", encoder)
        vectors |= zip(map(_digest, new), _encode(encoder, new, max_length, use_cpu), strict=True)
        with written_whole(path) as scratch:
            np.savez(scratch, texts=list(vectors), vectors=list(vectors.values()))
    return np.array([vectors[_digest(text)] for text in texts], dtype=np.float32)


@torch.no_grad()
def _encode(encoder: str, texts: list[str], max_length: int, use_cpu: bool) -> np.ndarray:
    model, _ = load_quietly(encoder, AutoModel, config=load_config(encoder), dtype=torch.float32)
    tokenizer = load_tokenizer(encoder)
    agree_on_padding(tokenizer, model.config, model_decides=False)
    encoded = tokenize(tokenizer, [texts], min(max_length, choose_max_length(None, tokenizer, model)))
    device = prediction_device(use_cpu)
    occupy(device, model.eval())

    lengths = np.array([len(tokens) for tokens in encoded["input_ids"]])
    order = waiting = np.argsort(-lengths, kind="stable")
    means = []
    with tqdm(total=len(texts), desc="Encoding", unit="row", leave=False, disable=None) as bar:
        while len(waiting):
            rows, waiting = np.split(waiting, [max(_BATCH_TOKENS // lengths[waiting[0]], 1)])
            features = {key: [values[row] for row in rows] for key, values in encoded.items()}
            batch = tokenizer.pad(features, return_tensors="pt").to(device)
            with faster_linear_layers(device):
                states = model(**batch).last_hidden_state
            mask = batch["attention_mask"][..., None]
            means.append(((states * mask).sum(dim=1) / mask.sum(dim=1)).cpu().numpy())
            bar.update(len(rows))
    vacate()
    return np.concatenate(means)[np.argsort(order)].astype(np.float16)


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=12).hexdigest()
