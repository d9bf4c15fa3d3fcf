import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from peft import PeftConfig, PeftModel
from torch.utils.data import Subset
from transformers import Trainer, TrainingArguments, set_seed

from msft_trainer.errors import UsageError
from msft_trainer.methods import MethodChoice, StretchConfig, build_methods
from msft_trainer.methods.context import refuse_streaming
from msft_trainer.models.adapter import with_adapter
from msft_trainer.models.classifier import BASE_CONFIG_FOLDER
from msft_trainer.plan import Plan, PlanConfig
from msft_trainer.training.checkpoint import last_whole_checkpoint
from msft_trainer.training.loader import ROWS_KEY
from msft_trainer.training.loss import edited_loss
from msft_trainer.training.run import Run
from msft_trainer.training.run_plan import is_sharded
from msft_trainer.validation import check_instance


class MitigationTrainer(Trainer):
    """A `Trainer` that trains a sequence classifier past a shortcut.

    ```python
    trainer = MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method="prior")
    trainer.train()
    print(trainer.plan)
    trainer.save_model()  # a stock model
    ```

    It takes everything that `Trainer` takes, in the same positions, and:

    Args:
        method: A method's name or config, or a list of them to combine.
        plan: How the rows are grouped. By default, k-means on their word embeddings.
        peft_config: Wraps the model in this adapter, and trains and saves its whole head.

    Attributes:
        plan: The `Plan` of the latest `train()`, or `None` before it.
    """

    train_dataset: Any
    _owns_batches = False
    """Set where this package built the model and the collator, and so need not match the stock Trainer's steps."""

    def __init__(
        self,
        model: Any = None,
        args: TrainingArguments | None = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        model_init: Callable[..., Any] | None = None,
        *trainer_args: Any,
        method: MethodChoice,
        plan: PlanConfig | None = None,
        peft_config: PeftConfig | None = None,
        **trainer_kwargs: Any,
    ) -> None:
        methods = build_methods(method)
        check_instance("plan", plan, PlanConfig)
        if train_dataset is not None:
            refuse_streaming(train_dataset)
        if peft_config is not None and model is not None:
            set_seed(TrainingArguments.seed if args is None else args.seed)
            model = with_adapter(model, peft_config)
        elif peft_config is not None and model_init is not None:
            model_init = _adapted(model_init, peft_config)
        super().__init__(
            model,
            args,
            data_collator,
            train_dataset,
            eval_dataset,
            processing_class,
            model_init,
            *trainer_args,
            **trainer_kwargs,
        )
        for weighting in (method for method in methods if method.uses("edit_losses")):
            if self.compute_loss_func is not None:
                raise UsageError(f"{weighting.name} defines the loss. Remove compute_loss_func, or use another method.")

        self.plan: Plan | None = None
        self._method = method
        self._plan_config = plan or PlanConfig()
        self._run: Run | None = None
        # Stretching alone must match the stock Trainer bit for bit, even where that scales the loss wrongly.
        self._has_stock_loss = not self._owns_batches and {method.name for method in methods} <= {"none", "stretch"}
        if not self._has_stock_loss:
            self.model_accepts_loss_kwargs = False

    def train(
        self, resume_from_checkpoint: str | os.PathLike[str] | bool | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if resume_from_checkpoint is True:  # The Trainer would take the latest even if its save was cut short.
            resume_from_checkpoint = last_whole_checkpoint(Path(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise UsageError(f"{self.args.output_dir} holds no whole checkpoint to resume. Call train() to start.")
        resume = Path(resume_from_checkpoint) if resume_from_checkpoint else None
        self._run = run = Run(self, build_methods(self._method), self._plan_config, resume)
        is_static = getattr(self.args, "ddp_static_graph", False)  # Not in transformers 4.
        is_fixed_graph = self.args.torch_compile or is_static or is_sharded(self)
        run.saves_work = self._owns_batches and self.args.device.type == "cpu" and not is_fixed_graph
        self.add_callback(run)
        try:
            output = super().train(resume and str(resume), *args, **kwargs)
            for method in run.methods:
                method.finish()
            return output
        finally:
            run.close()
            self.remove_callback(run)
            self.plan, self._run = run.plan, None

    def get_train_dataloader(self) -> Any:
        loader = super().get_train_dataloader()
        if self._run is None:
            return loader
        # The number of steps is fixed by the time that callbacks run, so a method that picks rows must plan here.
        if self._run.plan is None:
            self._run.prepare(loader)
            self.plan = self._run.plan
            if isinstance(self.model, PeftModel) and getattr(self.args, "gradient_checkpointing", False):
                self.model.enable_input_require_grads()  # Otherwise transformers 4 gives the adapter no gradient.
        if not self._run.using("select_rows"):
            return loader
        whole = self.train_dataset
        self.train_dataset = _subset(whole, self._run.rows(0))
        try:
            return super().get_train_dataloader()
        finally:
            self.train_dataset = whole

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device) -> Any:
        batches, num_items = super().get_batch_samples(epoch_iterator, num_batches, device)
        if self._run is not None and batches and not self._has_stock_loss:
            rows = torch.cat([batch[ROWS_KEY] for batch in batches]).to(device)
            if self.args.world_size > 1:
                rows = self.accelerator.gather(self.accelerator.pad_across_processes(rows, pad_index=-1))
                rows = rows[rows >= 0]
            self._mean_batch_size = len(rows) / (len(batches) * self.args.world_size)
            for method in self._run.methods:
                method.begin_step(rows)
        return batches, num_items

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        run = self._run
        if run is None or run.batch_rows is None or self._has_stock_loss:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        if run.loss_editors:
            loss, outputs = edited_loss(run, model, inputs, num_items_in_batch)
        else:
            loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if self.compute_loss_func is None:
            # The Trainer averages over batches and processes. This makes that a mean over rows when sizes differ.
            loss = loss * (len(run.batch_rows) / self._mean_batch_size)
        return (loss, outputs) if return_outputs else loss

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        folder = Path(output_dir or self.args.output_dir)
        if self.args.should_save:
            # During training, the run has saved the plan along with its own state.
            if self.plan is not None and not (_internal_call and self._run is not None):
                self.plan.save(folder)
            if isinstance(self.model, PeftModel):
                self.model.config.save_pretrained(folder / BASE_CONFIG_FOLDER)
        super().save_model(output_dir, _internal_call)


class StretchTrainer(MitigationTrainer):
    """A `Trainer` that stretches the embeddings of each cluster's excess rows about the semantic centroid (MSFT).

    ```python
    trainer = StretchTrainer(model, args, train_dataset=dataset, processing_class=tokenizer,
                             stretch=StretchConfig(alpha=2.0))
    trainer.train()
    print(trainer.plan)
    ```

    It is a `MitigationTrainer` with `stretch` in place of `method`.
    """

    def __init__(
        self,
        *trainer_args: Any,
        stretch: StretchConfig | None = None,
        plan: PlanConfig | None = None,
        peft_config: PeftConfig | None = None,
        **trainer_kwargs: Any,
    ) -> None:
        check_instance("stretch", stretch, StretchConfig)
        super().__init__(
            *trainer_args, method=stretch or StretchConfig(), plan=plan, peft_config=peft_config, **trainer_kwargs
        )


def _adapted(model_init: Callable[..., Any], config: PeftConfig) -> Callable[..., Any]:
    @functools.wraps(model_init)  # The Trainer reads the signature to decide whether to pass the trial.
    def init(*args: Any) -> Any:
        return with_adapter(model_init(*args), config)

    return init


def _subset(dataset: Any, rows: np.ndarray) -> Any:
    return (
        dataset.select(rows, keep_in_memory=True)
        if isinstance(dataset, datasets.Dataset)
        else Subset(dataset, rows.tolist())
    )
