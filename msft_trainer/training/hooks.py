"""The hooks on the model. They exist only while a training batch runs, so nothing else is ever changed."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Forward, Method
from msft_trainer.methods.context import Context
from msft_trainer.models.logits import at_pooled_token, logits_of, with_logits
from msft_trainer.models.parts import word_embeddings
from msft_trainer.training.guard import Gradient, Guard, arrived
from msft_trainer.training.loader import ROWS_KEY


@dataclass
class Pass(Forward):
    unedited: torch.Tensor
    """The model's own logits, without a gradient."""
    gradient: Gradient
    """All that reaches the logits which the loss sees."""


class BatchHooks:
    """Lets methods edit embeddings and logits where the model makes them, so that any loss sees the edits.

    Passing `inputs_embeds` in place of `input_ids` would change how GPT-2, Llama and RoBERTa treat padding.
    """

    def __init__(self, context: Context, methods: list[Method[Any]], logits_layer: nn.Module | None) -> None:
        self._context, self._model, self._layer = context, context.model, logits_layer
        self._labels = torch.as_tensor(context.plan.labels, device=context.trainer.args.device)
        self._own_rows = context.own_rows * context.plan.target.rows_per_item
        self._editor = next((method for method in methods if method.uses("edit_embeddings")), None)
        self._edits_words = self._editor is not None and self._editor.embedding_module() is word_embeddings(self._model)
        self._logit_editors = [method for method in methods if method.uses("edit_logits")]
        self._options = {key: value for method in methods for key, value in method.forward_options.items()}
        # nn.DataParallel runs its replicas in threads that share these hooks.
        self._replica = threading.local()
        self._has_moved_logits = False
        self.guard = Guard()
        self.passes: list[Pass] = []

    @contextmanager
    def attached(self, rows: torch.Tensor) -> Iterator[None]:
        self._rows, self.passes, self.guard = rows, [], Guard()
        self._embeddings: list[Gradient | None] = []
        self._replica.is_training = self._replica.is_pending = False
        with ExitStack() as hooks:
            hooks.enter_context(self._model.register_forward_pre_hook(self._before_forward, with_kwargs=True))
            hooks.enter_context(self._model.register_forward_hook(self._after_forward, with_kwargs=True))
            if self._editor is not None:
                hooks.enter_context(self._editor.embedding_module().register_forward_hook(self._after_embedding))
            if self._layer is not None:
                hooks.enter_context(self._layer.register_forward_hook(self._after_layer))
            yield

    def standard_losses(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        labels = self._labels[rows.to(self._labels.device)].to(logits.device)
        return self._context.plan.target.losses(logits, labels, self._context.trainer.args.label_smoothing_factor)

    def check(self, loss: torch.Tensor) -> None:
        """After the backward pass."""
        if self._editor is not None:
            # Frozen embeddings get no gradient, and then it must do that they were edited.
            self.guard.claim(
                lambda: any(each is None or each.value is not None for each in self._embeddings),
                f"{self._editor.name} did not act on this step, so training would be plain. The loss must come from "
                "calling the model, whose forward pass must call the module that get_input_embeddings() returns, or be "
                "given inputs_embeds as a keyword argument.",
            )
        if self._logit_editors:
            # Later on, a hinge loss may rightly have no gradient.
            must_move = not self._has_moved_logits and bool(loss.any())
            self.guard.claim(
                lambda: arrived([each.gradient for each in self.passes], nonzero=must_move),
                f"{self._logit_editors[0].name} did not act on this step, so training would be plain: no gradient "
                "came through its logits. Take the loss, or the logits for it, from what model(**inputs) returns.",
            )
            self._has_moved_logits |= must_move
        self.guard.check()

    @torch.compiler.disable
    def _before_forward(self, model: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        kwargs, replica = dict(kwargs), self._replica
        replica.rows = kwargs.pop(ROWS_KEY, self._rows)
        replica.is_training = replica.is_pending = model.training
        if not model.training:
            return args, kwargs
        replica.ids = kwargs.get("input_ids", args[0] if args else None)
        replica.gradient, replica.scores = Gradient(), None
        if self._edits_words and kwargs.get("inputs_embeds") is not None:
            kwargs["inputs_embeds"] = self._edit_embeddings(kwargs["inputs_embeds"])
        return args, kwargs | self._options

    @torch.compiler.disable
    def _after_embedding(self, _module: nn.Module, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        if self._replica.is_pending and inputs and _is_transposed(inputs[0], self._replica.ids):
            return self._edit_embeddings(output.transpose(0, 1)).transpose(0, 1)
        return self._edit_embeddings(output)

    def _edit_embeddings(self, embeddings: torch.Tensor) -> torch.Tensor:
        # Once per forward pass: GPT-2 calls its word embeddings again for the token types.
        if self._editor is None or not self._replica.is_pending:
            return embeddings
        self._replica.is_pending = False
        self._check_rows(self._editor, embeddings, fits=embeddings.ndim == 3)
        edited = self._editor.edit_embeddings(embeddings, self._replica.rows)
        self._embeddings.append(Gradient(edited) if edited.requires_grad else None)
        return edited

    @torch.compiler.disable
    def _after_layer(self, _module: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        if not self._replica.is_training:
            return output
        scores = output.float() if torch.is_autocast_enabled(output.device.type) else output
        edited = self._edit_logits(scores)
        self._replica.scores = scores.detach(), edited.detach()
        self._replica.gradient.watch(edited)
        return edited

    def _edit_logits(self, scores: torch.Tensor) -> torch.Tensor:
        if not self._logit_editors:
            return scores
        self._check_rows(self._logit_editors[0], scores)
        device = self._labels.device
        rows = self._replica.rows.to(device).repeat_interleave(scores.shape[1] if scores.ndim == 3 else 1)
        logits = unedited = scores.reshape(len(rows), -1).to(device)
        for method in self._logit_editors:
            logits = method.edit_logits(logits, rows)
        if self._own_rows < len(self._labels):  # What corrects the training rows does not hold in rows from elsewhere.
            logits = logits.where((rows < self._own_rows)[:, None], unedited)
        return logits.to(scores).view_as(scores)

    @torch.compiler.disable
    def _after_forward(self, model: nn.Module, _args: Any, kwargs: dict[str, Any], outputs: Any) -> Any:
        if not model.training:
            return outputs
        replica, logits = self._replica, logits_of(outputs)
        replica.is_training, unedited = False, logits.detach()
        if replica.scores is not None:
            before, after = replica.scores
            unedited = at_pooled_token(before, after, unedited).reshape(logits.shape)
        else:
            if self._logit_editors:
                logits, outputs = self._edit_outputs(logits, outputs)
            replica.gradient.watch(logits)
        self.passes.append(Pass(replica.rows, kwargs, outputs, logits, unedited, replica.gradient))
        return outputs

    def _edit_outputs(self, logits: torch.Tensor, outputs: Any) -> tuple[torch.Tensor, Any]:
        """Where no layer gives the logits, the model's own loss has been taken before they can be edited."""
        rows, edited = self._replica.rows, []

        def loss_of_edited(branch: torch.Tensor) -> torch.Tensor:
            edited.append(self._edit_logits(branch))
            return self.standard_losses(edited[0], rows).mean()

        term = self.guard.swap(
            logits,
            Gradient(logits),
            lambda branch: self.standard_losses(branch, rows).mean(),
            loss_of_edited,
            f"{self._logit_editors[0].name} cannot act through the loss inside {type(self._model).__name__}, whose "
            "logits do not come straight from one of its modules. Compute that loss in compute_loss, from the logits.",
        )
        return edited[0], with_logits(outputs, edited[0], lambda loss: loss + term)

    def _check_rows(self, method: Method[Any], values: torch.Tensor, *, fits: bool = True) -> None:
        if not fits or len(values) != len(self._replica.rows):
            raise UsageError(
                f"{method.name} cannot tell the rows apart: a batch of {len(self._replica.rows)} became a tensor of "
                f"shape {tuple(values.shape)} in {type(self._model).__name__}. Call the model on the batch as it "
                "is, padded and not packed, and once more for any other rows."
            )


def _is_transposed(embedded: Any, given: Any) -> bool:
    """XLNet puts the tokens first and the rows second."""
    if not (torch.is_tensor(embedded) and torch.is_tensor(given) and given.ndim == 2):
        return False
    if embedded.shape != given.T.shape:
        return False
    return embedded.shape != given.shape or not torch.equal(embedded, given.to(embedded.device))
