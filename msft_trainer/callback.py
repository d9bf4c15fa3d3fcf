from typing import Any

from transformers import TrainerCallback

from msft_trainer.errors import UsageError
from msft_trainer.methods import StretchConfig, build_methods
from msft_trainer.plan import Plan, PlanConfig
from msft_trainer.training.compat import running_trainer
from msft_trainer.training.run import Run
from msft_trainer.validation import check_instance


class StretchCallback(TrainerCallback):
    """What `StretchTrainer` does, for a `Trainer` that you cannot replace.

    ```python
    callback = StretchCallback(StretchConfig(alpha=2.0), plan=PlanConfig(num_clusters=4))
    Trainer(model, args, train_dataset=dataset, processing_class=tokenizer, callbacks=[callback]).train()
    print(callback.plan)
    ```

    Args:
        stretch: How far to stretch, and at which layer. By default `StretchConfig()`.
        plan: How the rows are grouped, and which of them are excess.

    Attributes:
        plan: The `Plan` of the latest `train()`, or `None` before it.
    """

    def __init__(self, stretch: StretchConfig | None = None, plan: PlanConfig | None = None) -> None:
        check_instance("stretch", stretch, StretchConfig)
        check_instance("plan", plan, PlanConfig)
        self.plan: Plan | None = None
        self._stretch = stretch or StretchConfig()
        self._plan_config = plan or PlanConfig()
        self._run: Run | None = None

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        if self._run is not None:
            self._run.close()
        trainer, resume = running_trainer()
        self._run = Run(trainer, build_methods(self._stretch), self._plan_config, resume)
        self._run.on_train_begin(*args, **kwargs)
        self.plan = self._run.plan

    def on_epoch_begin(self, *args: Any, **kwargs: Any) -> None:
        self._started().on_epoch_begin(*args, **kwargs)

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self._started().on_step_end(*args, **kwargs)

    def on_epoch_end(self, *args: Any, **kwargs: Any) -> None:
        self._started().on_epoch_end(*args, **kwargs)

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        self._started().close()
        self._run = None

    def _started(self) -> Run:
        if self._run is None:
            raise UsageError("StretchCallback was added after training began. Add it before you call train().")
        return self._run
