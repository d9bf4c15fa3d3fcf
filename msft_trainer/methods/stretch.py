import logging
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context, inferring
from msft_trainer.models.parts import backbone_of, word_embeddings
from msft_trainer.plan.counts import centroid_weights
from msft_trainer.targets import TARGETS
from msft_trainer.validation import check_choice, check_number

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class StretchConfig(MethodConfig):
    """MSFT: in training, each token embedding z of an excess row becomes `s + alpha * (z - s)`, s being the centroid.

    ```python
    trainer = StretchTrainer(model, args, train_dataset=ds, processing_class=tok, stretch=StretchConfig(alpha=2.0))
    ```

    Args:
        alpha: Below 1 pulls excess rows to the centroid, and above 1 pushes them away. 1 is plain training.
        layer: `word` stretches the word embeddings, and `output` their sum with the positions, after LayerNorm.
    """

    alpha: float = field(
        default=0.5,
        metadata={"help": "Below 1 pulls excess rows to the centroid, above 1 pushes; 1 is plain training."},
    )
    layer: str = field(
        default="word",
        metadata={"help": "'word' stretches the word embeddings; 'output' their sum with positions, after LayerNorm."},
    )

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha)
        check_choice("layer", self.layer, ("word", "output"))


class Stretch(Method[StretchConfig]):
    name = "stretch"
    strength_setting = "alpha"
    role = Role.EMBEDDINGS
    config_class = StretchConfig
    keeps_stock_scaling = True
    uses_excess = True
    targets = tuple(TARGETS)

    def __init__(self, config: StretchConfig) -> None:
        super().__init__(config)
        self.needs_whole_model = config.layer == "output"

    def prepare(self, context: Context) -> None:
        plan = context.plan
        if self.config.layer == "word":
            if not len(plan.centroid):
                raise UsageError(
                    "The word embeddings are sharded by FSDP1 or ZeRO-3, so stretch cannot find their centroid. "
                    "Use FSDP2 (fsdp_version: 2), or ZeRO stage 2."
                )
            self._module = word_embeddings(context.model)
            self._centroid = context.tensor(plan.centroid)
        else:
            self._module = _embedding_layer(context)
            if "centroid" not in self.state:
                self.state["centroid"] = context.once(lambda: _output_centroid(context, self._module))
            self._centroid = context.tensor(self.state["centroid"])
        self._extra_stretch = context.tensor(plan.excess) * (self.config.alpha - 1)
        if not plan.excess.any():
            logger.warning("No row is excess, so stretch changes nothing. Try more clusters, or a group column.")

    def embedding_module(self) -> nn.Module:
        return self._module

    def edit_embeddings(self, embeddings: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        extra = self._extra_stretch.to(rows.device)[rows, None, None].to(embeddings)
        # Eq. 3, arranged so that alpha 1 and the rows that are kept come out bit for bit.
        return embeddings + extra * (embeddings - self._centroid.to(embeddings))


def _embedding_layer(context: Context) -> nn.Module:
    layer = getattr(backbone_of(context.model), "embeddings", None)
    if not isinstance(layer, nn.Module):
        raise UsageError(
            f"{context.model.config.model_type} has no embedding layer beyond its word embeddings. Use layer='word'."
        )
    return layer


def _output_centroid(context: Context, layer: nn.Module) -> torch.Tensor:
    means: list[torch.Tensor] = []

    def record(_module: nn.Module, _inputs: object, output: torch.Tensor) -> None:
        mask = batch.get("attention_mask", torch.ones_like(output[..., 0]))[..., None]
        means.append(((output.float() * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)).cpu())
        raise _Recorded

    with inferring(context.trainer, context.model), layer.register_forward_hook(record):
        for batch in context.batches(context.source, np.arange(len(context.plan.clusters))):
            with suppress(_Recorded):
                context.model(**batch)
    return torch.as_tensor(centroid_weights(context.plan.clusters), dtype=torch.float32) @ torch.cat(means)


class _Recorded(Exception):
    """Ends a forward pass at the embedding layer."""
