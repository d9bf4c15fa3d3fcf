from dataclasses import dataclass

import torch

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import MethodConfig
from msft_trainer.methods.head import Head, HeadRetraining, class_balanced_weights, tune_head
from msft_trainer.validation import check_count, check_number


@dataclass(kw_only=True)
class SelfConfig(MethodConfig):
    """SELF (LaBonte et al. 2023): tunes the head on held-out rows where an early and the final model differ most.

    ```python
    method = SelfConfig(num_rows=20)
    trainer = MitigationTrainer(
        model, args, train_dataset=dataset, eval_dataset=held_out, processing_class=tokenizer, method=method
    )
    trainer.train()
    ```

    Args:
        num_rows: How many rows to tune on. The paper tries 20, 100 and 500.
        early_share: The share of the training steps that the early model has taken.
        steps: The number of full-batch AdamW steps that tune the head. Every class weighs the same in them.
        learning_rate: The learning rate of those steps.
    """

    num_rows: int = 100
    early_share: float = 0.2
    steps: int = 500
    learning_rate: float = 1e-4

    def __post_init__(self) -> None:
        check_count("num_rows", self.num_rows)
        check_number("early_share", self.early_share, low=0, high=0.9, open_low=True)
        check_count("steps", self.steps)
        check_number("learning_rate", self.learning_rate, low=0, open_low=True)


class SelfTuning(HeadRetraining[SelfConfig]):
    name = "self"
    config_class = SelfConfig

    def end_step(self) -> None:
        context, progress = self.context, self.context.trainer.state
        if "early_logits" not in self.state and progress.global_step >= self.config.early_share * progress.max_steps:
            self.state["early_logits"] = context.once(
                lambda: context.logits(context.model, self.held_out.source, self.held_out.rows)
            )

    def fit(self, head: Head, features: torch.Tensor, labels: torch.Tensor) -> Head:
        if "early_logits" not in self.state:
            raise UsageError("Training stopped before self had seen its early model. Lower early_share.")
        config = self.config
        rows = disagreement(head(features), self.state["early_logits"]).argsort(descending=True)[: config.num_rows]
        return tune_head(
            head,
            features[rows],
            labels[rows],
            class_balanced_weights(labels[rows]),
            torch.optim.AdamW,
            steps=config.steps,
            learning_rate=config.learning_rate,
        )


def disagreement(final_logits: torch.Tensor, early_logits: torch.Tensor) -> torch.Tensor:
    """KL(final || early), per row."""
    final, early = final_logits.log_softmax(dim=1), early_logits.log_softmax(dim=1)
    return (final.exp() * (final - early)).sum(dim=1)
