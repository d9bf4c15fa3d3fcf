"""The hooks on the model. They exist only while a training batch runs, so nothing else is ever stretched."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from msft_trainer.methods.base import Method
from msft_trainer.models.parts import logits_of, word_embeddings
from msft_trainer.training.loader import ROWS_KEY


class BatchHooks:
    """Lets a method edit the embeddings where the model makes them, and notes the model's predictions.

    Passing `inputs_embeds` in place of `input_ids` would change how GPT-2, Llama and RoBERTa treat padding.
    """

    def __init__(self, model: nn.Module, editor: Method[Any] | None) -> None:
        self._model = model
        self._editor = editor
        self._edits_words = editor is not None and editor.embedding_module() is word_embeddings(model)
        # nn.DataParallel runs its replicas in threads that share these hooks.
        self._replica = threading.local()
        self.edited = False
        self.predictions: list[tuple[torch.Tensor, torch.Tensor]] = []

    @contextmanager
    def attached(self, rows: torch.Tensor) -> Iterator[None]:
        self._rows, self.edited, self.predictions = rows, False, []
        self._replica.pending = False
        with ExitStack() as hooks:
            hooks.enter_context(self._model.register_forward_pre_hook(self._before_forward, with_kwargs=True))
            hooks.enter_context(self._model.register_forward_hook(self._after_forward))
            if self._editor is not None:
                hooks.enter_context(self._editor.embedding_module().register_forward_hook(self._after_embedding))
            yield

    @torch.compiler.disable
    def _before_forward(self, model: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        kwargs = dict(kwargs)
        self._replica.rows = kwargs.pop(ROWS_KEY, self._rows)
        self._replica.pending = model.training
        if self._edits_words and kwargs.get("inputs_embeds") is not None:
            kwargs["inputs_embeds"] = self._edit(kwargs["inputs_embeds"])
        return args, kwargs

    @torch.compiler.disable
    def _after_embedding(self, _module: nn.Module, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        return self._edit(output)

    def _edit(self, embeddings: torch.Tensor) -> torch.Tensor:
        # Once per forward pass: GPT-2 calls its word embeddings again for the token types.
        if self._editor is None or not self._replica.pending:
            return embeddings
        self._replica.pending, self.edited = False, True
        return self._editor.edit_embeddings(embeddings, self._replica.rows)

    @torch.compiler.disable
    def _after_forward(self, model: nn.Module, _inputs: Any, outputs: Any) -> None:
        if model.training:
            self.predictions.append((self._replica.rows, logits_of(outputs).detach().argmax(dim=-1)))
