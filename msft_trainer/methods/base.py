"""What a method can change. Each overrides only the hooks it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import nn

from msft_trainer.methods.context import Context

TextEdit = Callable[[str, int, int], str]
"""(text, row, epoch) -> text. It runs in data-loader workers, so it must pickle."""


class Role(IntEnum):
    """The part of training that a method acts on, in the order of acting. Methods with one role do not combine."""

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
    """One training batch, after the forward pass."""

    rows: torch.Tensor
    inputs: dict[str, Any]
    outputs: Any


Config = TypeVar("Config", bound=MethodConfig)


class Method(Generic[Config]):
    name: ClassVar[str]
    role: ClassVar[Role]
    config_class: ClassVar[type[MethodConfig]]
    forward_options: ClassVar[dict[str, Any]] = {}
    needs_whole_model = False
    """Whether it reads or writes weights outside the forward pass, which sharding rules out."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.state: dict[str, torch.Tensor] = {}
        """Saved with each checkpoint, and restored before `prepare` on a resume."""

    def uses(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Method, hook)

    def text_edit(self, texts: Sequence[str], tokenizer: Any, seed: int) -> TextEdit:
        """How to rewrite the training texts. The plan is made from the rewritten ones."""
        raise NotImplementedError

    def prepare(self, context: Context) -> None:
        """Called on every process once the plan exists, before the first step."""

    def select_rows(self, epoch: int) -> np.ndarray:
        """The rows to train on, with repeats. Every epoch must have as many."""
        raise NotImplementedError

    def embedding_module(self) -> nn.Module:
        """The module whose output `edit_embeddings` gets."""
        raise NotImplementedError

    def edit_embeddings(self, embeddings: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return embeddings

    def begin_step(self, rows: torch.Tensor) -> None:
        """Gets all rows of the coming optimizer step, across accumulation and processes."""

    def edit_logits(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """The logits that the training loss sees."""
        return logits

    def edit_losses(self, losses: torch.Tensor, forward: Forward) -> torch.Tensor:
        """One loss per row. The step minimises their mean over the rows that `begin_step` got."""
        return losses

    def end_step(self) -> None:
        """Called after the optimizer step, before any checkpoint of it."""

    def finish(self) -> None:
        """A second stage, run after the last step."""
