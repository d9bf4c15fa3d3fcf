"""The embedder that runs the model. It stands apart because it alone needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import AutoModel

from msft_trainer.models.parts import rebuilt_backbone
from msft_trainer.plan.embedders import Embedder, principal_directions, require_tokens
from msft_trainer.plan.token_rows import TokenRows

_BATCH_SIZE = 32


@dataclass
class Encoder(Embedder):
    """The mean of a row's last-layer states, from a frozen copy of the backbone that is saved with the plan."""

    name = "encoder"
    directions: np.ndarray
    backbone: Any

    @classmethod
    def fit(cls, sample: TokenRows, backbone: Any, special_ids: Sequence[int]) -> Self:
        special = np.array(special_ids, dtype=np.int64)
        vectors = mean_states(backbone, sample, special)
        directions = principal_directions(vectors)
        return cls(special, vectors.mean(axis=0) @ directions, directions, backbone)

    def project(self, rows: TokenRows) -> np.ndarray:
        return mean_states(self.backbone, rows, self.special_ids) @ self.directions

    # A model that has run holds hooks that cannot be sent to another process, so send its weights.
    def __getstate__(self) -> dict[str, Any]:
        weights = {name: weight.cpu() for name, weight in self.backbone.state_dict().items()}
        return {**vars(self), "backbone": (self.backbone.config, weights)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, backbone=rebuilt_backbone(*state["backbone"]))

    def save(self, folder: Path) -> dict[str, np.ndarray]:
        self.backbone.save_pretrained(folder / "encoder")
        return super().save(folder)

    @classmethod
    def load(cls, arrays: dict[str, np.ndarray], folder: Path) -> Self:
        return cls(**arrays, backbone=AutoModel.from_pretrained(folder / "encoder"))


@torch.no_grad()
def mean_states(backbone: Any, rows: TokenRows, special_ids: np.ndarray, layer: int = -1) -> np.ndarray:
    require_tokens(rows, "The encoder embedder")
    encoder = backbone.get_encoder() if backbone.config.is_encoder_decoder else backbone
    order = np.argsort(rows.lengths, kind="stable")
    means = []
    for start in tqdm(range(0, len(rows), _BATCH_SIZE), desc="Encoding", leave=False, disable=None):
        batch = rows.take(order[start : start + _BATCH_SIZE])
        mask = np.arange(max(batch.lengths.max(), 1)) < batch.lengths[:, None]
        ids = np.zeros(mask.shape, dtype=np.int64)
        ids[mask] = batch.tokens
        states = encoder(
            input_ids=torch.as_tensor(ids, device=backbone.device),
            attention_mask=torch.as_tensor(mask, device=backbone.device).long(),
            output_hidden_states=True,
        ).hidden_states[layer]
        counted = mask & ~np.isin(ids, special_ids)
        shares = (counted / np.maximum(counted.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        means.append(np.einsum("rt,rth->rh", shares, states.float().cpu().numpy()))
    return np.concatenate(means)[np.argsort(order)]
