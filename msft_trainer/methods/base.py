"""What a method can change. Each overrides only the hooks it needs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.methods.context import Context, TrainingTexts
from msft_trainer.models.parts import word_embeddings
from msft_trainer.plan import PlanConfig
from msft_trainer.plan.config import RAW, WORD_EMBEDDINGS
from msft_trainer.targets import LABELLED, TARGETS, Target

TextEdit = Callable[[str, int, int], str]
"""(text, row, epoch) -> text. It runs in data-loader workers, so it must pickle."""


@dataclass
class SidedEdits:
    """Text edits, each for one side of a pair or, with None, for both."""

    edits: list[tuple[int | None, TextEdit]]

    def __call__(self, text: str, row: int, epoch: int, side: int | None = None) -> str:
        for own, edit in self.edits:
            if isinstance(edit, SidedEdits):
                text = edit(text, row, epoch, side)
            elif side is None or own in (None, side):
                text = edit(text, row, epoch)
        return text


class Role(IntEnum):
    """The part of training that a method acts on, in the order of acting. Some roles admit one method only."""

    TEXT = 1
    EMBEDDINGS = 2
    BALANCE = 3
    ANCHOR = 4
    WHOLE_RUN = 5


@dataclass(kw_only=True)
class MethodConfig:
    """The settings of one method."""


@dataclass
class Forward:
    """One forward pass of a training batch."""

    rows: torch.Tensor
    inputs: dict[str, Any]
    outputs: Any
    logits: torch.Tensor
    """As the loss sees them, of shape (rows, outputs)."""


@dataclass
class Choice:
    configs: list[Any]
    groups: PlanConfig | None = None
    """Taken if the user has not said how to group the rows."""


Config = TypeVar("Config")


class Method(Generic[Config]):
    """A way to train past a shortcut. Subclass it, override the hooks that you need, and register it.

    ```python
    @register_method
    class SmallGroupsFirst(Method):
        name = "small_groups_first"

        def prepare(self, context):
            sizes = context.plan.counts.sum(axis=1)[context.plan.clusters]
            self.weights = context.tensor(sizes.mean() / sizes)

        def edit_losses(self, losses, rows):
            return losses * self.weights[rows]
    ```

    In every hook, `rows` are positions in the training set.

    Args:
        config: The method's settings. The trainer builds the method from those that it was given as `method`.

    Attributes:
        name: What selects it, as in `method="small_groups_first"`.
        config: An instance of `config_class`.
        context: The run's trainer, model and plan. It is set before `prepare`.
        state: Tensors that are saved with each checkpoint. A resume puts them back, on the CPU, before `prepare`.
    """

    name: ClassVar[str]
    config_class: ClassVar[type] = MethodConfig
    """A dataclass of its settings."""
    role: ClassVar[Role | None] = None
    targets: ClassVar[Collection[str]] = LABELLED
    """The kinds of target that it can train. Any other is refused."""
    forward_options: ClassVar[dict[str, Any]] = {}
    """Keyword arguments that it adds to each training pass of the model."""
    needs_whole_model = False
    """Whether it reads or writes weights outside the forward pass, which sharding rules out."""
    keeps_stock_scaling = False
    """Whether it must match the stock Trainer bit for bit, even where that scales the loss wrongly."""
    edits_before_planning = False
    """Whether the plan is made from the texts as `text_edit` leaves them. Otherwise that hook can read the plan."""
    strength_setting: ClassVar[str | None] = None
    """The setting to lower if a run learns nothing."""
    uses_excess = False
    needs_telling_groups = False
    """Whether it does nothing unless the groups predict the label."""

    context: Context

    def __init__(self, config: Config) -> None:
        self.config = config
        self.state: dict[str, torch.Tensor] = {}

    def uses(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Method, hook)

    def conflict(self, other: "Method[Any]") -> str | None:
        """Returns why it cannot be combined with the other method, or `None` if it can."""
        return None

    def check_target(self, target: Target) -> None:
        if target.kind not in self.targets:
            fitting = " or ".join(TARGETS[kind].title for kind in self.targets)
            raise UsageError(
                f"{self.name} trains {fitting} targets only, and this one is {target.title}. Choose another method."
            )

    def added_rows(self) -> Any:
        """Returns a data set of further rows, prepared like the training rows. They are numbered after those."""
        raise NotImplementedError

    def choose(self, texts: TrainingTexts, target: Target, labels: np.ndarray) -> "Choice":
        """For a method that stands for others, which then take its place. A resume takes the same ones."""
        raise NotImplementedError

    def default_groups(self, texts: TrainingTexts) -> PlanConfig | None:
        """Returns how to group the rows if the user has not said, or `None` for the usual clusters."""
        return None

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        """Returns a function from a training text, its row and the epoch to the text to train on."""
        raise NotImplementedError

    def prepare(self, context: Context) -> None:
        """Called on every process once the plan exists, before the first step."""

    def select_rows(self, epoch: int) -> np.ndarray:
        """Returns the rows to train on in this epoch, with any repeats. Every epoch must have as many."""
        raise NotImplementedError

    def embedding_module(self) -> nn.Module:
        """Returns the module whose output `edit_embeddings` gets. By default it is the word embeddings."""
        return word_embeddings(self.context.model)

    def edit_embeddings(self, embeddings: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """Returns the embeddings to train with, in the shape that it gets: (rows, tokens, hidden)."""
        return embeddings

    def begin_step(self, rows: torch.Tensor) -> None:
        """Called before each optimizer step with all its rows, across accumulation and processes."""

    def edit_logits(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """Returns the logits that the training loss sees. A causal model hands over each row once per token."""
        return logits

    def edit_losses(self, losses: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """Returns one loss per row. The step minimises their mean over the rows that `begin_step` got."""
        return losses

    def penalty(self, forward: Forward) -> torch.Tensor:
        """Returns what to add to the loss: one value per row, or one for all."""
        raise NotImplementedError

    def observe(self, forward: Forward) -> None:
        """Called after each training pass of the model."""

    def end_step(self) -> None:
        """Called after the optimizer step, before any checkpoint of it."""

    def finish(self) -> None:
        """Called after the last step, for a second stage such as refitting the head."""


def with_embedder_for(methods: Sequence[Method[Any]], config: PlanConfig) -> PlanConfig:
    """Returns the config with the embedder that serves these methods, unless it names one.

    Clusters that follow a style suit a method that corrects for them, and make nearly every row excess.
    """
    if config.embedder is not None:
        return config
    others = [method for method in methods if not method.uses_excess]
    reads_groups = any(method.needs_telling_groups or method.role == Role.BALANCE for method in others)
    is_clustered = config.groups is None and config.shortcuts is None
    only_marks_excess = len(others) < len(methods) and not reads_groups
    return replace(config, embedder=RAW if is_clustered and only_marks_excess else WORD_EMBEDDINGS)


def no_better_than_constant(methods: Sequence[Method[Any]]) -> str:
    """The end of a sentence that says so, with the cure."""
    settings = [
        f"{method.name}.{method.strength_setting}={getattr(method.config, method.strength_setting):g}"
        for method in methods
        if method.strength_setting
    ]
    # Not "lower": stretch is mildest at an alpha of 1.
    cure = f"Try a milder setting than {' or '.join(settings)}" if settings else "Raise the learning rate"
    return f"no better than the majority baseline, which always gives one answer. {cure}, or train for more epochs."
