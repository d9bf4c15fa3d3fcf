from dataclasses import dataclass

import torch

from msft_trainer.methods.base import MethodConfig
from msft_trainer.methods.head import Head, HeadRetraining, class_balanced_weights, tune_head
from msft_trainer.validation import check_count, check_number


@dataclass(kw_only=True)
class LlrConfig(MethodConfig):
    """Last-layer retraining (LaBonte et al. 2023): fits a new head to held-out rows, every class weighing the same.

    ```python
    method = LlrConfig(steps=200)
    trainer = MitigationTrainer(
        model, args, train_dataset=dataset, eval_dataset=held_out, processing_class=tokenizer, method=method
    )
    trainer.train()
    ```

    Args:
        steps: The number of full-batch AdamW steps that fit the head.
        learning_rate: The learning rate of those steps.
    """

    steps: int = 500
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_number("learning_rate", self.learning_rate, low=0, open_low=True)


class Llr(HeadRetraining[LlrConfig]):
    name = "llr"
    config_class = LlrConfig

    def fit(self, head: Head, features: torch.Tensor, labels: torch.Tensor) -> Head:
        blank = Head(torch.zeros_like(head.weight), None if head.bias is None else torch.zeros_like(head.bias))
        weights, config = class_balanced_weights(labels), self.config
        return tune_head(
            blank, features, labels, weights, torch.optim.AdamW, steps=config.steps, learning_rate=config.learning_rate
        )
