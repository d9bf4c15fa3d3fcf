"""The paper's protocol: test figures averaged over the last epochs."""

from typing import Any

import numpy as np
from transformers import Trainer, TrainerCallback

from msft_trainer.models.parts import separate_random_state

_FIGURES = ("accuracy", "macro_f1", "weighted_f1", "mae", "rmse")


class LastEpochs(TrainerCallback):
    """Scores the test sets after each of the last epochs. The scores only go to the log: they pick nothing."""

    def __init__(self, trainer: Trainer, test_sets: dict[str, Any], count: int) -> None:
        self._trainer = trainer
        self._test_sets = test_sets
        self._count = count

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        ends_epoch = float(state.epoch).is_integer() or state.global_step == state.max_steps
        if not ends_epoch or state.epoch <= state.num_train_epochs - self._count:
            return
        entry = {"epoch": state.epoch, "step": state.global_step}
        with separate_random_state(args.seed, args.device):
            for name, dataset in self._test_sets.items():
                metrics = self._trainer.predict(dataset, metric_key_prefix=name).metrics
                entry |= {key: value for key, value in metrics.items() if key.removeprefix(f"{name}_") in _FIGURES}
        state.log_history.append(entry)

    def means(self) -> dict[str, float]:
        history = self._trainer.state.log_history
        keys = [f"{name}_{figure}" for name in self._test_sets for figure in _FIGURES]
        scored = {key: [entry[key] for entry in history if key in entry] for key in keys}
        return {f"last_epochs_{key}": float(np.mean(values)) for key, values in scored.items() if values}
