import logging
from dataclasses import dataclass

import numpy as np
import torch

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.targets import Binary, MultiLabel, SingleLabel
from msft_trainer.validation import check_count, check_number

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class JttConfig(MethodConfig):
    """Just Train Twice (Liu et al. 2021): trains a copy briefly, then trains afresh with its errors repeated.

    ```python
    method = JttConfig(first_epochs=1, repeats=10)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        first_epochs: For how many epochs the first model trains.
        repeats: How often each of its errors appears in an epoch of the second model.
    """

    first_epochs: float = 2.0
    repeats: int = 5

    def __post_init__(self) -> None:
        check_number("first_epochs", self.first_epochs, low=0, open_low=True)
        check_count("repeats", self.repeats)


class Jtt(Method[JttConfig]):
    name = "jtt"
    strength_setting = "repeats"
    role = Role.WHOLE_RUN
    config_class = JttConfig
    needs_whole_model = True
    targets = (SingleLabel.kind, MultiLabel.kind, Binary.kind)

    def prepare(self, context: Context) -> None:
        target, labels = context.plan.target, torch.as_tensor(context.plan.labels)
        if "errors" not in self.state:
            first = context.train_copy(self.config.first_epochs)
            logits = context.once(lambda: context.logits(first, context.source, np.arange(len(labels))))
            self.state["errors"] = ~target.row_scores(labels, target.from_logits(logits))
        errors = self.state["errors"].numpy()
        if not errors.any():
            logger.warning("jtt's first model makes no errors, so the second stage is plain. Lower first_epochs.")
        self._rows = np.repeat(np.arange(len(labels)), np.where(errors, self.config.repeats, 1))

    def select_rows(self, epoch: int) -> np.ndarray:
        return self._rows
