"""A first stage: a copy of the model, trained by the user's own trainer without any method."""

import copy
import tempfile
from typing import Any

from transformers import Trainer

from msft_trainer.models.parts import separate_random_state
from msft_trainer.training.compat import restarted

_QUIET = {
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


def train_plain_copy(trainer: Any, model: Any, epochs: float) -> Any:
    # A copy of a model that has trained in mixed precision would still call the original's forward.
    model = copy.deepcopy(trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False))
    args = copy.copy(trainer.args)
    with tempfile.TemporaryDirectory() as scratch, separate_random_state(args.seed, args.device):
        vars(args).update(_QUIET, num_train_epochs=epochs, output_dir=scratch)
        first = restarted(trainer, model, args)
        first._run = None
        Trainer.train(first)
    return model
