"""One training run: its plan, its methods, and their place in the Trainer's loop."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from transformers import Trainer, TrainerCallback

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, no_better_than_constant
from msft_trainer.methods.context import Context
from msft_trainer.models.device import vacate
from msft_trainer.models.parts import separate_random_state
from msft_trainer.models.pieces import split_by_length
from msft_trainer.models.savings import only_the_pooled_token, only_the_words_used
from msft_trainer.models.unpadded import can_skip_padding, skipping_padding
from msft_trainer.plan import Plan, PlanConfig
from msft_trainer.training import compat
from msft_trainer.training.accuracy import EpochAccuracy
from msft_trainer.training.hooks import BatchHooks
from msft_trainer.training.loader import ROWS_KEY, NumberedRows, unnumbered_source
from msft_trainer.training.loss import MethodLoss, on_device
from msft_trainer.training.pairs import by_response, holds_pairs
from msft_trainer.training.plain_copy import train_plain_copy
from msft_trainer.training.run_plan import plan_run
from msft_trainer.training.target import find_logits_layer

logger = logging.getLogger(__name__)

_ROWS_SCORED = 128


class Run(TrainerCallback):
    def __init__(self, trainer: Trainer, methods: list[Method[Any]], config: PlanConfig, resume: Path | None) -> None:
        self.trainer = trainer
        self.methods = methods
        self.plan: Plan | None = None
        """Set once the methods are ready too."""
        self.batch_rows: torch.Tensor | None = None
        """The rows of the training batch that is running now."""
        self.saves_work = False
        """Skips padding, or splits each batch. Only for a trainer whose loss weighs each batch by its rows."""
        self._config = config
        self._resume = resume
        self._patches = ExitStack()
        self._selector = next(iter(self.using("select_rows")), None)
        self._editor = next(iter(self.using("edit_embeddings")), None)

    def using(self, *hooks: str) -> list[Method[Any]]:
        return [method for method in self.methods if any(map(method.uses, hooks))]

    def prepare(self, loader: Any) -> None:
        """Plan from the Trainer's loader over all rows, and prepare the methods."""
        trainer = self.trainer
        self._source = unnumbered_source(loader)
        self._model = extract_model_from_parallel(trainer.model, keep_torch_compile=False)
        source = by_response(self._source, self._model) if holds_pairs(self._source.dataset) else self._source
        planned = plan_run(trainer, self._model, source, self.methods, self._config, self._resume)
        self.methods, self._state, self._rewriter = planned.methods, planned.state, planned.rewriter

        saved, self._state.tensors = self._state.tensors, {}
        self._accuracy = EpochAccuracy(planned.plan, trainer.accelerator, trainer.args.device)
        if saved and trainer.is_world_process_zero():
            self._accuracy.counts.copy_(saved["accuracy"])
        train_copy = partial(train_plain_copy, trainer, self._model)
        batch_size = compat.inference_batch_size(trainer)
        self._context = Context(trainer, self._model, planned.plan, source, batch_size, train_copy, planned.texts)
        for method in self.methods:
            prefix = f"{method.name}."
            method.state = {name.removeprefix(prefix): saved[name] for name in saved if name.startswith(prefix)}
            method.context = self._context
            method.prepare(self._context)
        if trainer.args.device.type != "cpu":
            vacate()  # A first stage may have left a copy of the model there.
        self.plan = planned.plan

    def rows(self, epoch: int) -> np.ndarray:
        return np.arange(len(self._source.dataset)) if self._selector is None else self._selector.select_rows(epoch)

    def finish(self) -> None:
        for method in self.methods:
            method.finish()
        can_score = not compat.is_sharded(self.trainer) and self._context.plan.target.rows_per_item == 1
        if can_score and not all(method.keeps_stock_scaling for method in self.methods):
            self._context.once(self._warn_if_nothing_was_learnt)

    def _warn_if_nothing_was_learnt(self) -> None:
        context, plan = self._context, self._context.plan
        rows = np.random.default_rng(0).permutation(len(plan.labels))[:_ROWS_SCORED]
        with suppress(TypeError):  # The user's compute_loss calls this model in a way of its own.
            answers = plan.target.from_logits(context.logits(self._model, self._source, rows)).numpy()
            if plan.target.is_no_better_than_constant(plan.target.score(plan.labels[rows], answers)):
                logger.warning("On its training rows, the model is %s", no_better_than_constant(self.methods))

    def close(self) -> None:
        self._patches.close()

    def on_train_begin(self, args: Any, state: Any, control: Any, *, train_dataloader: Any, **_: Any) -> None:
        self.close()  # auto_find_batch_size begins again after running out of memory.
        if self.plan is None:
            if self._selector is not None:
                raise UsageError(
                    f"{self._selector.name} chooses the training rows, so get_train_dataloader must call super(). "
                    "Override _get_train_sampler to change their order."
                )
            self.prepare(train_dataloader)
        self._warn_of_scaled_loss()
        self._trainer_state = state
        self._epoch = int(state.epoch or 0)
        self.hooks = BatchHooks(self._context, self.methods, self._logits_layer())
        self.loss = MethodLoss(self.methods, self.hooks)
        self._all_finite = torch.tensor(True, device=args.device)
        self._numbered = NumberedRows(self._source, self.rows(self._epoch), self._rewriter)
        self._numbered.install(train_dataloader)
        self._patches.callback(self._numbered.uninstall, train_dataloader)
        self._wrap("training_step", self._training_step)
        self._wrap("save_model", self._save_model)
        if state.global_step >= state.max_steps:
            # Resumed from its last step, in mid-epoch, the Trainer would take one more.
            self._wrap("get_batch_samples", lambda *_, **__: ([], None))
        if args.torch_compile or compat.is_compiled(self.trainer.model):
            # A graph compiled earlier would be reused, without the hooks.
            torch.compiler.reset()

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self._numbered.begin_epoch(self._epoch, self.rows(self._epoch))
        self._epoch += 1

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        for method in self.methods:
            method.end_step()
        # Here and not only in on_epoch_end, so that a checkpoint of an epoch's last step holds that epoch's log.
        if float(state.epoch).is_integer():
            self._log_accuracy(control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._log_accuracy(control)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self.close()

    def _wrap(self, name: str, wrapper: Callable[..., Any]) -> None:
        def wrapped(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            # A callback is not told of an interrupt, so its wrappers can outlast the run that they belong to.
            if self.trainer.state is not self._trainer_state:
                self.close()
                return original(*args, **kwargs)
            return wrapper(original, *args, **kwargs)

        self._patches.enter_context(compat.wrapped(self.trainer, name, wrapped))

    def _logits_layer(self) -> torch.nn.Module | None:
        if not self.using("edit_logits", "edit_losses"):
            return None
        trainer = self.trainer
        with separate_random_state(trainer.args.seed, trainer.args.device):
            batch = self._context.source.batch(range(2))
            return find_logits_layer(
                trainer, self._model, batch, trainer.model_wrapped if compat.is_sharded(trainer) else None
            )

    def _training_step(self, step: Callable[..., Any], model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if ROWS_KEY not in inputs:
            raise RuntimeError("A training batch has lost its row numbers. Keep all of its keys in get_batch_samples.")

        def run_batch(batch: Any) -> Any:
            return self._run_batch(step, model, batch, *args, **kwargs)

        if not self.saves_work:
            return run_batch(inputs)
        in_bf16 = self.trainer.args.bf16
        reads_every_token = any(method.forward_options.get("output_hidden_states") for method in self.methods)
        with only_the_words_used(self._model):
            # bf16 kernels are built per shape, and without padding every batch and row has a shape of its own.
            if not reads_every_token and not in_bf16 and can_skip_padding(self._model):
                with skipping_padding(self._model, inputs["attention_mask"]):
                    return run_batch(inputs)
            *earlier, last = split_by_length(inputs, bf16=in_bf16)
            with nullcontext() if reads_every_token else only_the_pooled_token(self._model):
                with self.trainer.accelerator.no_sync(model):  # Processes differ in their number of pieces.
                    loss = sum(map(run_batch, earlier))
                return loss + run_batch(last)

    def _run_batch(self, step: Callable[..., Any], model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = dict(inputs)
        # nn.DataParallel must split the rows along with the batch.
        rows = (inputs[ROWS_KEY] if self.trainer.args.n_gpu > 1 else inputs.pop(ROWS_KEY)).to(self.trainer.args.device)
        self.batch_rows = rows
        try:
            with self.hooks.attached(rows):
                loss = step(model, inputs, *args, **kwargs)
        finally:
            self.batch_rows = None
        self.loss.claim_effect()
        self.hooks.check(loss)
        passes, self.hooks.passes = self.hooks.passes, []
        for each in passes:
            self._accuracy.add(each.rows, each.unedited)
            for method in self.methods:
                method.observe(on_device(each, rows.device))
        if self._editor is not None:
            self._all_finite &= loss.isfinite().all()
            if self.trainer.args.logging_nan_inf_filter:  # Then the Trainer waits for the device anyway.
                self._check_finite()
        return loss

    def _check_finite(self) -> None:
        if self._editor is not None and not self._all_finite:
            settings = ", ".join(f"{name}={value}" for name, value in vars(self._editor.config).items())
            raise UsageError(
                f"The loss is no longer finite, with {settings}. Make {self._editor.name} change the embeddings less, "
                "lower the learning rate, or train in bf16 or fp32 and not fp16."
            )

    def _save_model(
        self, save: Callable[..., None], output_dir: str | None = None, _internal_call: bool = False
    ) -> None:
        # on_save would be too late: by then the checkpoint looks complete, and older ones have been deleted.
        if _internal_call and output_dir is not None:
            self._check_finite()
            tensors = {
                f"{method.name}.{name}": value for method in self.methods for name, value in method.state.items()
            }
            self._state.tensors = {"accuracy": self._accuracy.total(), **tensors}
            if self.trainer.args.should_save and self.plan is not None:
                self.plan.save(output_dir)
                self._state.save(Path(output_dir))
        save(output_dir, _internal_call=_internal_call)

    def _log_accuracy(self, control: Any) -> None:
        self._check_finite()
        if accuracy := self._accuracy.pop():
            should_log = control.should_log
            self.trainer.log(accuracy)
            control.should_log = should_log  # Logging clears it, which would swallow this step's loss.

    def _warn_of_scaled_loss(self) -> None:
        trainer = self.trainer
        factor = trainer.args.gradient_accumulation_steps * trainer.args.world_size * max(trainer.args.n_gpu, 1)
        is_declared = getattr(trainer, "loss_is_scaled_for_ga", None) is not None
        if factor > 1 and trainer.model_accepts_loss_kwargs and trainer.compute_loss_func is None and not is_declared:
            logger.warning(
                "Like the stock Trainer, this run multiplies a classification head's loss and gradients by %d "
                "(accumulation steps x devices). To avoid that, set model.accepts_loss_kwargs = False before you "
                "build the Trainer.",
                factor,
            )
