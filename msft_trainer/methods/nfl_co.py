from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from msft_trainer.methods.anchor import Anchored
from msft_trainer.methods.base import Forward, Method, MethodConfig
from msft_trainer.models.parts import evaluating
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class NflCoConfig(MethodConfig):
    """NFL with constrained outputs (Chew et al. 2023): keeps each token's last-layer state near the pretrained one.

    Each row's loss gains `strength` times the mean of 1 - cosine over its tokens, padding left out.

    ```python
    method = NflCoConfig(strength=10.0)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        strength: The weight of the penalty, which the paper calls lambda. Lower it for a short run.
    """

    strength: float = 100.0

    def __post_init__(self) -> None:
        check_number("strength", self.strength, low=0)


class NflCo(Anchored[NflCoConfig]):
    name = "nfl_co"
    strength_setting = "strength"
    config_class = NflCoConfig
    forward_options: ClassVar[dict[str, Any]] = {"output_hidden_states": True, "return_dict": True}

    def conflict(self, other: Method[Any]) -> str | None:
        return f"nfl_co would train the model to undo the {other.name}" if other.uses("edit_embeddings") else None

    def penalty(self, forward: Forward) -> torch.Tensor:
        with torch.no_grad(), evaluating(self._model):
            pretrained = torch.func.functional_call(self._model, self.state, kwargs=forward.inputs)
        distances = 1 - torch.cosine_similarity(_last_states(forward.outputs), _last_states(pretrained), dim=-1)
        mask = forward.inputs.get("attention_mask", torch.ones_like(distances)).to(distances.device)
        return self.config.strength * (distances * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


def _last_states(outputs: Any) -> torch.Tensor:
    return (outputs.get("hidden_states") or outputs["decoder_hidden_states"])[-1].float()
