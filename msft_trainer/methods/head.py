"""What `dfr`, `llr`, `self` and `afr` share: train as usual, then refit the last linear layer on held-out rows."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import HELD_OUT_SHARE, is_large_enough, stratified_split
from msft_trainer.methods.base import Config, Method, Role
from msft_trainer.methods.context import Context, Source, inferring, label_keys
from msft_trainer.models.logits import at_pooled_token, gives, logits_of
from msft_trainer.plan.dataset_rows import read_labelled_rows
from msft_trainer.targets import SingleLabel


@dataclass
class Head:
    """A linear layer's values, in fp32 on the CPU. Causal models have no bias."""

    weight: torch.Tensor
    bias: torch.Tensor | None

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [self.weight] if self.bias is None else [self.weight, self.bias]

    def __call__(self, features: torch.Tensor) -> torch.Tensor:
        return functional.linear(features, self.weight, self.bias)


@dataclass
class HeldOut:
    source: Source
    rows: np.ndarray
    labels: np.ndarray
    is_validation: bool


class HeadRetraining(Method[Config]):
    role = Role.WHOLE_RUN
    needs_whole_model = True
    targets = (SingleLabel.kind,)
    uses_validation = True

    def fit(self, head: Head, features: torch.Tensor, labels: torch.Tensor) -> Head:
        raise NotImplementedError

    def prepare(self, context: Context) -> None:
        labels = context.plan.labels
        if validation := self._validation():
            self._kept, self.held_out = np.arange(len(labels)), validation
        else:
            self._kept, rows = stratified_split(labels, context.seed, HELD_OUT_SHARE)
            self.held_out = HeldOut(context.source, rows, labels[rows], is_validation=False)
        # A head that cannot be retrained should stop the run now, not after the training.
        context.once(lambda: self._head_and_features(self.held_out.rows[:2])[1])

    def select_rows(self, epoch: int) -> np.ndarray:
        return self._kept

    def finish(self) -> None:
        def refit() -> tuple[str, Head]:
            name, features = self._head_and_features(self.held_out.rows)
            layer = self.context.model.get_submodule(name)
            weight, bias = (None if t is None else t.detach().float().cpu() for t in (layer.weight, layer.bias))
            assert weight is not None
            return name, self.fit(Head(weight, bias), features, torch.as_tensor(self.held_out.labels))

        name, head = self.context.once(refit)
        with torch.no_grad():
            for parameter, value in zip(self.context.model.get_submodule(name).parameters(), head.tensors, strict=True):
                parameter.copy_(value)

    def _validation(self) -> HeldOut | None:
        trainer = self.context.trainer
        if not self.uses_validation or trainer.eval_dataset is None or isinstance(trainer.eval_dataset, dict):
            return None
        source = Source.of(trainer.get_eval_dataloader())
        values = self.context.once(lambda: read_labelled_rows(source.dataset, source.collate, label_keys(trainer))[1])
        labels = self.context.plan.target.from_values(values)
        if not is_large_enough(labels, self.context.plan.labels):
            return None
        return HeldOut(source, np.arange(len(labels)), labels, is_validation=True)

    def _head_and_features(self, rows: np.ndarray) -> tuple[str, torch.Tensor]:
        """The name of the linear layer that gives the logits, and its input for each row."""
        model = self.context.model
        calls: list[tuple[str, torch.Tensor, torch.Tensor]] = []
        features = []
        with inferring(self.context.trainer, model), ExitStack() as hooks:
            for name, module in model.named_modules():
                if isinstance(module, nn.Linear) and module.out_features == len(self.context.plan.label_names):

                    def record(_module: nn.Module, inputs: Any, output: torch.Tensor, name: str = name) -> None:
                        calls[:] = [(name, inputs[0], output)]

                    hooks.enter_context(module.register_forward_hook(record))
            for batch in self.context.batches(self.held_out.source, rows):
                logits = logits_of(model(**batch))
                if (
                    not calls
                    or not gives(calls[0][2], logits)
                    or not model.get_submodule(calls[0][0]).weight.requires_grad
                ):
                    raise UsageError(
                        f"{self.name} retrains the last linear layer, but this model's logits do not come straight "
                        "from a trainable one. Under LoRA, list the head in modules_to_save and not in target_modules."
                    )
                features.append(at_pooled_token(*calls[0][1:], logits).float().cpu())
        return calls[0][0], torch.cat(features)


def class_balanced_weights(labels: torch.Tensor) -> torch.Tensor:
    weights = 1 / labels.bincount()[labels]
    return weights / weights.sum()


def tune_head(
    start: Head,
    features: torch.Tensor,
    labels: torch.Tensor,
    weights: torch.Tensor,
    optimizer_class: Any,
    *,
    steps: int,
    learning_rate: float,
    anchor: float = 0.0,
) -> Head:
    """Full-batch descent on the weighted cross-entropy, plus `anchor` times the squared distance from `start`."""
    head = Head(start.weight.clone(), None if start.bias is None else start.bias.clone())
    optimizer = optimizer_class([tensor.requires_grad_() for tensor in head.tensors], lr=learning_rate)
    for _ in range(steps):
        loss = weights @ functional.cross_entropy(head(features), labels, reduction="none")
        distance = sum((now - then).square().sum() for now, then in zip(head.tensors, start.tensors, strict=True))
        optimizer.zero_grad()
        (loss + anchor * distance).backward()
        optimizer.step()
    for tensor in head.tensors:
        tensor.requires_grad_(False)
    return head
