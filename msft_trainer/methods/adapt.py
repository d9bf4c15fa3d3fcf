from dataclasses import dataclass, field
from typing import Any

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig
from msft_trainer.methods.context import refuse_streaming
from msft_trainer.targets import TARGETS
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class AdaptConfig(MethodConfig):
    """Trains on a few labelled rows from production, with a large weight, beside the training rows.

    Each epoch has every training row once, and the production rows as often as `share` takes.

    ```python
    method = AdaptConfig(dataset=labelled_production_rows)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        dataset: The labelled production rows, tokenized and with the same columns as the training rows.
        share: Their share of each epoch, up to 0.9.
    """

    dataset: Any = field(default=None, metadata={"help": "The rows, in the form of the training rows."})
    share: float = field(default=0.375, metadata={"help": "Their share of each epoch, up to 0.9."})

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=0.9, open_low=True)


class Adapt(Method[AdaptConfig]):
    name = "adapt"
    config_class = AdaptConfig
    strength_setting = "share"
    targets = tuple(TARGETS)

    def added_rows(self) -> Any:
        if self.config.dataset is None:
            raise UsageError("adapt needs labelled rows from production. Pass AdaptConfig(dataset=rows).")
        refuse_streaming(self.config.dataset)
        return self.config.dataset

    def select_rows(self, epoch: int) -> np.ndarray:
        own, share = self.context.own_rows, self.config.share
        added = self.context.items - own
        order = np.random.default_rng([self.context.seed, epoch]).permutation(added)
        repeated = np.resize(order, max(round(own * share / (1 - share)), added))
        return np.concatenate([np.arange(own), own + repeated])
