"""What the two NFL methods share: the weights that training started from."""

import torch

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Config, Method, Role
from msft_trainer.methods.context import Context
from msft_trainer.models.parts import backbone_of


class Anchored(Method[Config]):
    """Its `state` is the starting value of each trainable weight of the backbone, so that a resume has them too."""

    role = Role.ANCHOR
    needs_whole_model = True

    def prepare(self, context: Context) -> None:
        self._model = context.model
        in_backbone = {id(weight) for weight in backbone_of(context.model).parameters()}
        self._weights: dict[str, torch.Tensor] = {
            name: weight
            for name, weight in context.model.named_parameters()
            if weight.requires_grad and id(weight) in in_backbone
        }
        if not self._weights:
            raise UsageError(
                f"The backbone is frozen, so {self.name} has nothing to hold back. Unfreeze it, or add LoRA."
            )
        self.state = {
            name: self.state.get(name, weight).detach().to(weight, copy=True) for name, weight in self._weights.items()
        }
