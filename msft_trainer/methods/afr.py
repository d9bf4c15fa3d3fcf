from dataclasses import dataclass

import torch

from msft_trainer.methods.base import MethodConfig
from msft_trainer.methods.head import Head, HeadRetraining, tune_head
from msft_trainer.validation import check_count, check_number


@dataclass(kw_only=True)
class AfrConfig(MethodConfig):
    """Automatic feature reweighting (Qiu et al. 2023): trains on 80% of the rows, then tunes the head on the rest.

    There a row weighs `exp(-gamma * p_true) / n_label`, so rows that the model got wrong count most.

    ```python
    method = AfrConfig(gamma=2.0)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        gamma: How much more the poorly predicted rows weigh. At 0, every label weighs the same.
        anchor: The penalty on the head's squared distance from where it started.
        steps: The number of full-batch gradient steps that tune the head.
        learning_rate: The learning rate of those steps.
    """

    gamma: float = 4.0
    anchor: float = 0.1
    steps: int = 500
    learning_rate: float = 1e-2

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, low=0)
        check_number("anchor", self.anchor, low=0)
        check_count("steps", self.steps)
        check_number("learning_rate", self.learning_rate, low=0, open_low=True)


class Afr(HeadRetraining[AfrConfig]):
    name = "afr"
    strength_setting = "gamma"
    config_class = AfrConfig
    uses_validation = False

    def fit(self, head: Head, features: torch.Tensor, labels: torch.Tensor) -> Head:
        config = self.config
        return tune_head(
            head,
            features,
            labels,
            row_weights(head(features), labels, config.gamma),
            torch.optim.SGD,
            steps=config.steps,
            learning_rate=config.learning_rate,
            anchor=config.anchor,
        )


def row_weights(logits: torch.Tensor, labels: torch.Tensor, gamma: float) -> torch.Tensor:
    p_true = logits.softmax(dim=1)[torch.arange(len(labels)), labels]
    # In log space, because a large gamma takes every weight below the smallest float.
    return (-gamma * p_true - labels.bincount()[labels].log()).softmax(dim=0)
