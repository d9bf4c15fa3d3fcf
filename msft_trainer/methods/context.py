"""What a method may read about the run that it is part of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch.utils.data import IterableDataset
from transformers import Trainer

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.logits import logits_of
from msft_trainer.models.parts import evaluating, model_inputs, separate_random_state
from msft_trainer.plan import Plan
from msft_trainer.plan.dataset_rows import LABEL_KEYS, Collate, Joined, fetch
from msft_trainer.plan.texts import table_of

Result = TypeVar("Result")


@dataclass
class Source:
    """A data set and the collator that turns its items into batches."""

    dataset: Any
    collate: Collate

    @classmethod
    def of(cls, loader: Any) -> Self:
        refuse_streaming(loader.dataset)
        return cls(loader.dataset, loader.collate_fn)

    def batch(self, rows: Sequence[int]) -> Mapping[str, Any]:
        return self.collate(fetch(self.dataset, rows))


@dataclass
class TrainingTexts:
    """As the user wrote them where the data set still has them, and otherwise decoded from the tokens."""

    rows: list[list[str]]
    """Each row's one text, or the two of its pair."""
    tokenizer: Any
    seed: int
    once: Callable[[Callable[[], Any]], Any]
    """Runs costly work on one process, and gives its result to all."""
    plan: Plan | None = None
    output_dir: Path = Path()
    spans: np.ndarray | None = None
    """Where each row's text starts and ends among its tokens, if these hold more, such as a prompt."""

    def __iter__(self) -> Iterator[str]:
        return (text for row in self.rows for text in row)

    def table(self) -> Table:
        return table_of(self.rows)


@dataclass
class Context:
    trainer: Trainer
    model: Any
    plan: Plan
    source: Source
    batch_size: int
    """For passes without gradients."""
    train_copy: Callable[[float], Any]
    """Trains a copy of the model for so many epochs, with the user's own trainer and no method, and returns it."""
    texts: Callable[[], TrainingTexts]

    @property
    def seed(self) -> int:
        return self.trainer.args.seed

    @property
    def own_rows(self) -> int:
        """How many items of the data set come before any that a method added."""
        dataset = self.trainer.train_dataset
        return len(dataset.parts[0]) if isinstance(dataset, Joined) else self.items

    @property
    def items(self) -> int:
        return len(self.plan.labels) // self.plan.target.rows_per_item

    def tensor(self, values: Any, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """The values on the training device."""
        return torch.as_tensor(values, dtype=dtype, device=self.trainer.args.device)

    def batches(self, source: Source, rows: np.ndarray) -> Iterator[dict[str, Any]]:
        """The model's inputs for `rows`, in order and without labels."""
        for start in range(0, len(rows), self.batch_size):
            batch = source.batch(rows[start : start + self.batch_size].tolist())
            yield model_inputs(self.model, batch, leave_out=label_keys(self.trainer))

    def logits(self, model: Any, source: Source, rows: np.ndarray) -> torch.Tensor:
        with inferring(self.trainer, model):
            return torch.cat([logits_of(model(**batch)).float().cpu() for batch in self.batches(source, rows)])

    def once(self, work: Callable[[], Result]) -> Result:
        return on_main_process(self.trainer, work, self.seed)


@contextmanager
def inferring(trainer: Trainer, model: Any) -> Iterator[None]:
    """For passes of our own: without dropout or gradients, and in the precision in which the Trainer runs the model."""
    with torch.no_grad(), evaluating(model), trainer.accelerator.autocast():
        yield


def label_keys(trainer: Trainer) -> Sequence[str]:
    return list(dict.fromkeys([*trainer.label_names, *LABEL_KEYS]))


def refuse_streaming(dataset: Any) -> None:
    if isinstance(dataset, IterableDataset) or not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise UsageError(
            "Streaming data cannot be planned: every row must be seen before the first step. Load the data set "
            "without streaming=True, or collect it with Dataset.from_list(list(stream))."
        )


def on_main_process(trainer: Trainer, work: Callable[[], Result], seed: int) -> Result:
    """Runs `work` on one process, apart from the run's random state. All processes get its result or its error."""
    outcome: list[Any] = [None, None]
    if trainer.is_world_process_zero():
        try:
            with separate_random_state(seed, trainer.args.device):
                outcome[0] = work()
        except Exception as error:
            # Without this the other processes would wait for a result that never comes.
            kind = UsageError if isinstance(error, UsageError) else RuntimeError
            if trainer.args.world_size > 1:
                broadcast_object_list([None, kind(f"The main process failed: {error}")])
            raise
    result, failure = broadcast_object_list(outcome) if trainer.args.world_size > 1 else outcome
    if failure is not None:
        raise failure
    return result
