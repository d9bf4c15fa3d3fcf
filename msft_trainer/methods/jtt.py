import copy
import logging
import tempfile
from dataclasses import dataclass, field

import numpy as np
import torch
from transformers import Trainer

from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.models.parts import separate_random_state
from msft_trainer.validation import check_count, check_number

logger = logging.getLogger(__name__)

_FIRST_STAGE_ARGUMENTS = {
    "max_steps": -1,
    "save_strategy": "no",
    "eval_strategy": "no",
    "logging_strategy": "no",
    "eval_on_start": False,
    "load_best_model_at_end": False,
    "push_to_hub": False,
    "enable_jit_checkpoint": False,
    "report_to": (),
}


@dataclass(kw_only=True)
class JttConfig(MethodConfig):
    """Just Train Twice (Liu et al. 2021): trains a copy briefly, then trains afresh with its errors repeated."""

    first_epochs: float = field(default=2.0, metadata={"help": "How long the first model trains."})
    repeats: int = field(default=5, metadata={"help": "How often each error appears in an epoch."})

    def __post_init__(self) -> None:
        check_number("first_epochs", self.first_epochs, low=0, open_low=True)
        check_count("repeats", self.repeats)


class Jtt(Method[JttConfig]):
    name = "jtt"
    role = Role.WHOLE_RUN
    config_class = JttConfig
    needs_whole_model = True

    def prepare(self, context: Context) -> None:
        labels = torch.as_tensor(context.plan.labels)
        if "errors" not in self.state:
            first = self._train_first_model(context)
            logits = context.once(lambda: context.logits(first, context.source, np.arange(len(labels))))
            self.state["errors"] = logits.argmax(dim=1) != labels
        errors = self.state["errors"].numpy()
        if not errors.any():
            logger.warning("jtt's first model makes no errors, so the second stage is plain. Lower first_epochs.")
        self._rows = np.repeat(np.arange(len(labels)), np.where(errors, self.config.repeats, 1))

    def select_rows(self, epoch: int) -> np.ndarray:
        return self._rows

    def _train_first_model(self, context: Context) -> torch.nn.Module:
        # A copy of a model that has trained in mixed precision would still call the original's forward.
        model = copy.deepcopy(context.trainer.accelerator.unwrap_model(context.model, keep_fp32_wrapper=False))
        args = copy.copy(context.trainer.args)
        with tempfile.TemporaryDirectory() as scratch, separate_random_state(context.seed, args.device):
            vars(args).update(_FIRST_STAGE_ARGUMENTS, num_train_epochs=self.config.first_epochs, output_dir=scratch)
            args.remove_unused_columns = False  # The source is already stripped of them.
            trainer = Trainer(model, args, context.source.collate, context.source.dataset)
            trainer.model_accepts_loss_kwargs = False
            trainer.train()
        return model
