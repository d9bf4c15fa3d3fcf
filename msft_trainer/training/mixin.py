import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import datasets
import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from peft import PeftConfig, PeftModel
from torch.utils.data import Subset
from transformers import Trainer, TrainingArguments, set_seed

from msft_trainer.errors import UsageError
from msft_trainer.methods import MethodChoice, build_methods
from msft_trainer.methods.context import Source, label_keys, refuse_streaming
from msft_trainer.models.adapter import save_base, with_adapter
from msft_trainer.models.loading import configured_target
from msft_trainer.plan import Plan, PlanConfig
from msft_trainer.plan.dataset_rows import Joined
from msft_trainer.targets import Preference
from msft_trainer.training import compat
from msft_trainer.training.checkpoint import last_whole_checkpoint
from msft_trainer.training.group_metrics import GROUP_METRICS, GroupMetrics
from msft_trainer.training.loader import ROWS_KEY
from msft_trainer.training.pairs import with_like_margins
from msft_trainer.training.run import Run
from msft_trainer.training.run_plan import plan_run
from msft_trainer.validation import check_instance

if TYPE_CHECKING:
    from transformers import Trainer as _Base
else:
    _Base = object


class MitigationMixin(_Base):
    """Adds a method to any subclass of `Trainer`. Put it first among the bases.

    ```python
    class Mitigated(MitigationMixin, MyTrainer): ...

    trainer = Mitigated(model=model, args=args, train_dataset=dataset, processing_class=tokenizer, method="prior")
    trainer.train()
    ```

    Your loss and the method both act. A step on which they cannot raises, before the weights move. The class takes all
    that the next one takes, and these arguments.

    Args:
        *args: The arguments of your trainer, by position.
        method: A method's name or config, or a list of them to combine.
        plan: How the rows are grouped. By default, k-means on their word embeddings.
        peft_config: Wraps the model in this adapter, and trains and saves its whole head. TRL's `RewardTrainer` gets
            it as it is.
        group_metrics: Adds `worst_group_accuracy` and `group_balanced_accuracy` to what `evaluate()` returns. Naming
            either as `metric_for_best_model` does so too.
        **kwargs: The arguments of your trainer, by name.

    Attributes:
        plan: The `Plan` of the latest `train()`, or `None` before it.
    """

    train_dataset: Any
    _owns_batches = False
    """Set where this package built the model and the collator, and so need not match the stock Trainer's steps."""
    _run: Run | None = None
    _evaluated: Any = None
    _keeps_stock_scaling = True
    _counts_items = False
    model_accepts_loss_kwargs: bool
    _mean_batch_size = 1.0

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if Trainer in cls.__mro__ and cls.__mro__.index(Trainer) < cls.__mro__.index(MitigationMixin):
            raise UsageError(f"Put MitigationMixin first, as in class {cls.__name__}(MitigationMixin, MyTrainer).")

    def __init__(
        self,
        *args: Any,
        method: MethodChoice,
        plan: PlanConfig | None = None,
        peft_config: PeftConfig | None = None,
        group_metrics: bool = False,
        **kwargs: Any,
    ) -> None:
        methods = build_methods(method)
        check_instance("plan", plan, PlanConfig)
        if kwargs.get("train_dataset") is not None:
            refuse_streaming(kwargs["train_dataset"])
        if peft_config is not None and compat.is_reward_trainer(self):
            kwargs["peft_config"] = peft_config  # It loads the model from a name, and wraps it itself.
        elif peft_config is not None:
            args, kwargs = _with_adapter(super().__init__, args, kwargs, peft_config)
        super().__init__(*args, **kwargs)
        self.plan: Plan | None = None
        self._method, self._plan_config = method, plan or PlanConfig()
        best = self.args.metric_for_best_model or ""
        self._has_group_metrics = group_metrics or any(name in best for name in GROUP_METRICS)
        if compat.is_reward_trainer(self):
            if self._has_group_metrics:
                raise UsageError("group_metrics needs labelled rows. For a reward model, run `msft check` afterwards.")
            for each in methods:
                each.check_target(Preference())
        self._keeps_stock_scaling = not self._owns_batches and all(method.keeps_stock_scaling for method in methods)
        if not self._keeps_stock_scaling and not compat.declares_scaled_loss(self):
            self._counts_items, self.model_accepts_loss_kwargs = self.model_accepts_loss_kwargs, False

    def train(
        self, resume_from_checkpoint: str | os.PathLike[str] | bool | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if resume_from_checkpoint is True:  # The Trainer would take the latest even if its save was cut short.
            resume_from_checkpoint = last_whole_checkpoint(Path(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise UsageError(f"{self.args.output_dir} holds no whole checkpoint to resume. Call train() to start.")
        resume = Path(resume_from_checkpoint) if resume_from_checkpoint else None
        with ExitStack() as changes:
            trial = kwargs.get("trial", next(iter(args), None))
            settings = changes.enter_context(compat.taking_dotted_settings(self, trial))
            methods = build_methods(self._method)
            configs = _with_settings({"plan": self._plan_config} | {m.name: m.config for m in methods}, settings)
            methods = [type(method)(configs[method.name]) for method in methods]
            self._run = run = Run(self, methods, configs["plan"], resume)
            for method in run.using("added_rows"):
                parts = self.train_dataset, method.added_rows()
                if compat.is_reward_trainer(self):
                    parts = with_like_margins(parts[0], compat.prepared_pairs(self, parts[1]))
                changes.enter_context(compat.replaced(self, "train_dataset", Joined(*parts)))
            run.saves_work = self._owns_batches and _can_save_work(self)
            self.add_callback(run)
            try:
                output = super().train(resume and str(resume), *args, **kwargs)
                run.finish()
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
            if self._has_group_metrics and self.plan is not None and self.args.eval_strategy != "no":
                for dataset in (
                    self.eval_dataset.values() if isinstance(self.eval_dataset, dict) else [self.eval_dataset]
                ):
                    self.plan.assign(dataset)  # Fail now, and not after an epoch.
            if isinstance(self.model, PeftModel) and getattr(self.args, "gradient_checkpointing", False):
                self.model.enable_input_require_grads()  # Otherwise transformers 4 gives the adapter no gradient.
        if not self._run.using("select_rows"):
            return loader
        with compat.replaced(self, "train_dataset", _subset(self.train_dataset, self._run.rows(0))):
            return super().get_train_dataloader()

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device) -> Any:
        batches, num_items = super().get_batch_samples(epoch_iterator, num_batches, device)
        if self._run is not None and batches and not self._keeps_stock_scaling:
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
        labels = next((inputs[key] for key in label_keys(self) if torch.is_tensor(inputs.get(key))), None)
        run = self._run if self._run is not None and self._run.batch_rows is not None and model.training else None
        earlier_passes = 0 if run is None else len(run.hooks.passes)
        with ExitStack() as counting:
            if self._counts_items and labels is not None:
                # Counted within the batch, a sum over the items and a mean are one loss, whichever the user wrote.
                num_items_in_batch = labels.ne(-100).sum()
                counting.enter_context(compat.replaced(self, "model_accepts_loss_kwargs", self.args.n_gpu <= 1))
                counting.enter_context(compat.replaced(self.args, "average_tokens_across_devices", False))
            asked = {"return_outputs": True} if return_outputs else {}
            result = super().compute_loss(model, inputs, num_items_in_batch=num_items_in_batch, **asked)
        loss, outputs = result if return_outputs else (result, None)

        is_per_row = labels is not None and loss.ndim > 0 and len(loss) == len(labels)
        if is_per_row:
            loss = loss.reshape(len(loss), -1).mean(dim=1) / compat.process_factor(self, num_items_in_batch)
        # The Trainer averages over batches and processes. `share` makes that a mean over rows when sizes differ.
        is_scaled = model.training and compat.declares_scaled_loss(self)
        share = 1 / self.current_gradient_accumulation_steps if is_scaled else 1
        if run is None or run.batch_rows is None or self._keeps_stock_scaling:
            loss = loss.mean() * share if is_per_row else loss
        else:
            rows = run.batch_rows
            share *= len(rows) / self._mean_batch_size
            mean = run.loss.weighted(loss, rows) if is_per_row else _mean_over_replicas(loss, rows)
            addition = run.loss.addition(run.hooks.passes[earlier_passes:], mean, is_weighted=is_per_row)
            loss = mean * (1 if is_scaled and not is_per_row else share) + addition * share
        return (loss, outputs) if return_outputs else loss

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        with compat.replaced(self, "_evaluated", self.eval_dataset[dataset] if isinstance(dataset, str) else dataset):
            return super().evaluate(eval_dataset, *args, **kwargs)

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if self._evaluated is None or not self._has_group_metrics:
            return super().evaluation_loop(dataloader, *args, **kwargs)
        metrics = GroupMetrics(self, self.plan or self._plan_for_evaluation(), self._evaluated, dataloader)
        with metrics.watching():
            output = super().evaluation_loop(dataloader, *args, **kwargs)
        prefix = kwargs.get("metric_key_prefix", "eval")
        output.metrics.update({f"{prefix}_{name}": value for name, value in metrics.figures().items()})
        return output

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        folder = Path(output_dir or self.args.output_dir)
        with ExitStack() as settings:
            config = getattr(self.model, "config", None)
            if self.plan is not None and hasattr(config, "problem_type") and not compat.is_reward_trainer(self):
                # A loss of the user's own leaves this unset or wrong, and a pipeline reads the outputs by it.
                settings.enter_context(compat.replaced(config, "problem_type", _problem_type(config, self.plan)))
            if self.args.should_save:
                # During training, the run has saved the plan along with its own state.
                if self.plan is not None and not (_internal_call and self._run is not None):
                    self.plan.save(folder)
                # FSDP1 puts its wrapper in the model's place, and leaves each process a part of every weight.
                adapted = self.model if isinstance(self.model, PeftModel) else getattr(self.model, "module", None)
                if isinstance(adapted, PeftModel):
                    save_base(adapted, folder, is_sharded=adapted is not self.model)
            super().save_model(output_dir, _internal_call)

    def _plan_for_evaluation(self) -> Plan:
        """Before any training. Without training rows, the evaluated ones are grouped among themselves."""
        rows = self._evaluated if self.train_dataset is None else self.train_dataset
        with compat.replaced(self, "train_dataset", rows):
            model = extract_model_from_parallel(self.model, keep_torch_compile=False)
            return plan_run(self, model, Source.of(self.get_test_dataloader(rows)), [], self._plan_config, None).plan


def _with_adapter(
    init: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any], config: PeftConfig
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments of `init`, with the model or `model_init` among them wrapped."""
    parameters = inspect.signature(init).parameters.values()
    own = [parameter.name for parameter in parameters if parameter.kind == parameter.POSITIONAL_OR_KEYWORD]
    # What a subclass takes as *args, it hands on to the Trainer.
    names = [*own, *(name for name in inspect.signature(Trainer).parameters if name not in own)][: len(args)]
    given = dict(zip(names, args, strict=True)) | kwargs
    if given.get("model") is not None:
        set_seed((given.get("args") or TrainingArguments).seed)
        given["model"] = with_adapter(given["model"], config)
    elif (model_init := given.get("model_init")) is not None:
        # The Trainer reads the signature to decide whether to pass the trial.
        given["model_init"] = functools.wraps(model_init)(lambda *trial: with_adapter(model_init(*trial), config))
    else:
        raise UsageError("peft_config needs the model. Pass it as model=..., or wrap it with get_peft_model yourself.")
    return tuple(given.pop(name) for name in names), given


def _with_settings(configs: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    known = [f"{owner}.{field.name}" for owner, config in configs.items() for field in fields(config)]
    for name, value in settings.items():
        if name not in known:
            raise UsageError(f"The search varies {name}, which is not a setting of this run. Choose from {known}.")
        owner, _, setting = name.partition(".")
        configs[owner] = replace(configs[owner], **{setting: value})
    return configs


def _can_save_work(trainer: Trainer) -> bool:
    is_static = getattr(trainer.args, "ddp_static_graph", False)  # Not in transformers 4.
    is_fixed_graph = trainer.args.torch_compile or is_static or compat.is_sharded(trainer)
    pads_right = getattr(trainer.processing_class, "padding_side", "right") == "right"
    return trainer.args.device.type == "cpu" and pads_right and not is_fixed_graph


def _mean_over_replicas(loss: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """nn.DataParallel returns one loss per GPU, and the last GPU may have had fewer rows."""
    if not loss.ndim:
        return loss
    sizes = loss.new_tensor([len(part) for part in rows.chunk(len(loss))])
    return loss.flatten() @ sizes / len(rows)


def _problem_type(config: Any, plan: Plan) -> str | None:
    is_right = len(config.id2label) != len(plan.target.output_names) or type(configured_target(config)) is type(
        plan.target
    )
    return config.problem_type if is_right else plan.target.problem_type


def _subset(dataset: Any, rows: np.ndarray) -> Any:
    return (
        dataset.select(rows, keep_in_memory=True)
        if isinstance(dataset, datasets.Dataset)
        else Subset(dataset, rows.tolist())
    )
