from dataclasses import dataclass

import torch
from peft.tuners.lora import LoraLayer

from msft_trainer.methods.anchor import Anchored
from msft_trainer.methods.base import Forward, MethodConfig
from msft_trainer.methods.context import Context
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class NflCpConfig(MethodConfig):
    """NFL with constrained parameters (Chew et al. 2023): keeps the backbone's weights near the pretrained ones.

    The loss gains `strength` times their squared distance. Under LoRA that is the squared size of the update.

    ```python
    method = NflCpConfig(strength=100.0)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        strength: The weight of the penalty, which the paper calls lambda. Its value there, the default, nearly freezes
            the model.
    """

    strength: float = 15_000.0

    def __post_init__(self) -> None:
        check_number("strength", self.strength, low=0)


class NflCp(Anchored[NflCpConfig]):
    name = "nfl_cp"
    strength_setting = "strength"
    config_class = NflCpConfig

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._lora_layers = [module for module in context.model.modules() if isinstance(module, LoraLayer)]

    def penalty(self, forward: Forward) -> torch.Tensor:
        device = forward.logits.device
        updates = [weight - self.state[name] for name, weight in self._weights.items() if ".lora_" not in name]
        with torch.autocast(device.type, enabled=False):
            updates += [
                layer.get_delta_weight(adapter)
                for layer in self._lora_layers
                for adapter in layer.active_adapters
                if adapter in layer.r
            ]
        return (
            self.config.strength * torch.stack([update.float().square().sum().to(device) for update in updates]).sum()
        )
