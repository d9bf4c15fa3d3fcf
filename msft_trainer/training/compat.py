"""Every use of what transformers, accelerate and torch keep private: attributes, patches and one stack search.

Each raises when a release has changed what it relies on, so that no method turns into plain training unnoticed.
"""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils.data import DataLoader
from transformers import Trainer, TrainingArguments

from msft_trainer.errors import UsageError


@contextmanager
def replaced(holder: Any, name: str, value: Any) -> Iterator[None]:
    """Sets an attribute of one object for a block."""
    before, was_own = _required(holder, name), name in vars(holder)
    setattr(holder, name, value)
    try:
        yield
    finally:
        setattr(holder, name, before) if was_own else delattr(holder, name)


def wrapped(trainer: Trainer, name: str, wrapper: Callable[..., Any]) -> AbstractContextManager[None]:
    """Puts `wrapper(original, ...)` around a method of one Trainer, and so around any subclass's own version."""
    return replaced(trainer, name, partial(wrapper, _required(trainer, name)))


def around_checkpoints(
    trainer: Trainer, block: Callable[[], AbstractContextManager[None]]
) -> AbstractContextManager[None]:
    def save(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        with block():
            original(*args, **kwargs)

    return wrapped(trainer, "_save_checkpoint", save)


def save_without_pushing(trainer: Trainer) -> None:
    if trainer.is_fsdp_enabled:  # With accelerate's default of a sharded state, the Trainer saves no weights.
        trainer.accelerator.state.fsdp_plugin.set_state_dict_type("FULL_STATE_DICT")
    with replaced(trainer.args, "push_to_hub", False):
        trainer.save_model()


def running_trainer() -> tuple[Trainer, Path | None]:
    """The Trainer whose `train()` led here, and the checkpoint that it resumes from.

    A callback is handed neither. It needs the first to log and to save with each checkpoint, and the second to
    restore the plan, since the embeddings that it was made from have changed.
    """
    frame = inspect.currentframe()
    while frame is not None:
        variables = frame.f_locals
        if isinstance(variables.get("self"), Trainer) and "resume_from_checkpoint" in variables:
            checkpoint = variables["resume_from_checkpoint"]
            return variables["self"], Path(checkpoint) if checkpoint else None
        frame = frame.f_back
    raise UsageError("StretchCallback works only inside transformers' Trainer.train(). Pass it in `callbacks`.")


def feed(loader: Any, dataset: Any, collate: Any) -> None:
    """Changes what a data loader reads. accelerate's wrapper iterates over the loader inside it."""
    inner = getattr(loader, "base_dataloader", loader)
    if not isinstance(inner, DataLoader):
        raise UsageError(f"The data loader is a {type(inner).__name__}. Return a torch DataLoader.")
    vars(inner).update(dataset=dataset, collate_fn=collate)  # DataLoader forbids assigning to `dataset`.


def is_reward_trainer(trainer: Trainer) -> bool:
    """By name, so that TRL is imported only by those who use it."""
    return any(
        each.__name__ == "RewardTrainer" and each.__module__.startswith("trl.") for each in type(trainer).__mro__
    )


def prepared_pairs(trainer: Trainer, pairs: Any) -> Any:
    """Tokenized and filtered as a `RewardTrainer` does with its own."""
    prepared = _required(trainer, "_prepare_dataset")(pairs, trainer.processing_class, trainer.args, "production")
    if not len(prepared):
        raise UsageError("Every production pair is longer than max_length, so none would be trained on. Raise it.")
    return prepared


def is_sharded(trainer: Trainer) -> bool:
    at_loading = getattr(trainer, "is_distributed_loading_by_transformers", False)  # Not in transformers 4.
    return trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled or at_loading


def is_compiled(model: torch.nn.Module) -> bool:
    return any(hasattr(part, "_orig_mod") or _required(part, "_compiled_call_impl") for part in model.modules())


def use_one_gpu(args: TrainingArguments) -> None:
    if args.n_gpu > 1:
        _required(args, "_n_gpu")
        args._n_gpu = 1


def inference_batch_size(trainer: Trainer) -> int:
    """It shrinks with the training batch, when `auto_find_batch_size` tries again after running out of memory."""
    size = trainer.args.per_device_eval_batch_size
    return min(size, _required(trainer, "_train_batch_size")) if trainer.args.auto_find_batch_size else size


def declares_scaled_loss(trainer: Trainer) -> bool:
    """Whether the Trainer takes the loss as a share of the whole step's, and so does not divide it."""
    declared = getattr(trainer, "loss_is_scaled_for_ga", None)  # Not in transformers 4.
    return trainer.compute_loss_func is not None if declared is None else declared


def process_factor(trainer: Trainer, num_items: Any) -> int:
    """What the Trainer multiplies the result of `compute_loss_func` by, taking it for a sum over `num_items`."""
    if trainer.compute_loss_func is None or num_items is None or not trainer.args.average_tokens_across_devices:
        return 1
    return max(trainer.accelerator.num_processes, trainer.args.n_gpu)


def restarted(trainer: Trainer, model: Any, args: TrainingArguments) -> Any:
    """A trainer of the same class, with the subclass's own attributes, for another model and without callbacks."""
    other = copy.copy(trainer)
    for name, value in vars(trainer).items():
        if isinstance(value, partial) and hasattr(Trainer, name):  # Left by `wrapped`, and bound to the original.
            delattr(other, name)
    kept = ("data_collator", "train_dataset", "processing_class", "compute_loss_func", "optimizer_cls_and_kwargs")
    Trainer.__init__(other, model=model, args=args, **{name: _required(trainer, name) for name in kept})
    for name in ("model_accepts_loss_kwargs", "label_names", "label_smoother", "_signature_columns"):
        setattr(other, name, _required(trainer, name))
    return other


@contextmanager
def taking_dotted_settings(trainer: Trainer, trial: Any) -> Iterator[dict[str, Any]]:
    """A search trial's values with a dot in their name. The Trainer, which would warn of them, gets the others."""
    if trial is None or trainer.hp_search_backend is None:
        yield {}
        return
    values = trial if isinstance(trial, dict) else trainer.hp_space(trial)
    others = {name: value for name, value in values.items() if "." not in name}

    def set_up(original: Callable[[Any], None], trial: Any) -> None:
        with replaced(trainer, "hp_space", lambda _: others):
            original(others if isinstance(trial, dict) else trial)
        trainer._trial = trial

    with wrapped(trainer, "_hp_search_setup", set_up):
        yield {name: value for name, value in values.items() if name not in others}


def _required(holder: Any, name: str) -> Any:
    try:
        return getattr(holder, name)
    except AttributeError:
        raise RuntimeError(
            f"With transformers {transformers.__version__} and torch {torch.__version__}, {type(holder).__name__} has "
            f"no {name}, which msft-trainer relies on. Upgrade msft-trainer, or install the versions in its README."
        ) from None
