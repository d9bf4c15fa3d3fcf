"""Scores responses with a saved reward model, which reads them as TRL's `RewardTrainer` wrote them."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from msft_trainer.data.responses import Response
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier


class RewardModel(Classifier):
    """Responses with the same tokens are scored once, so that they get exactly the same reward."""

    _is_reward_model = True

    def __init__(self, model_name_or_path: str, *, max_seq_length: int | None = None, use_cpu: bool = False) -> None:
        super().__init__(model_name_or_path, max_seq_length=max_seq_length, use_cpu=use_cpu)
        if (outputs := self.config.num_labels) != 1:
            raise UsageError(
                f"{model_name_or_path} has {outputs} outputs. Preference pairs need a reward model with one."
            )
        self.name_or_path = str(model_name_or_path)
        self._known: dict[bytes, float] = {}

    def rewards(self, responses: Sequence[Response]) -> np.ndarray:
        """Returns each response's reward."""
        tokens = [self._tokens(response) for response in responses]
        keys = [hashlib.sha256(np.array(ids).tobytes()).digest() for ids in tokens]
        new = {key: ids for key, ids in zip(keys, tokens, strict=True) if key not in self._known}
        if new:
            encoded = {"input_ids": list(new.values()), "attention_mask": [[1] * len(ids) for ids in new.values()]}
            self._note_cut_texts(encoded)
            scores = self._logits(encoded, np.arange(len(new)), None, bf16=False)[:, 0]
            if not np.isfinite(scores).all():
                raise UsageError(f"{self.name_or_path} answers NaN or infinity. Train it with a lower learning rate.")
            self._known |= zip(new, scores.tolist(), strict=True)
        return np.array([self._known[key] for key in keys])

    def tells_apart(self, first: Response, second: Response) -> bool:
        """Returns whether two responses differ within the tokens that it reads, or it reads both whole."""
        tokens = self._tokens(first)
        return len(tokens) < self.max_length or tokens != self._tokens(second)

    def _tokens(self, response: Response) -> list[int]:
        cut = {"truncation": True, "max_length": self.max_length}
        whole = response.whole
        if isinstance(whole, str):
            end = self.tokenizer.eos_token or ""
            return self.tokenizer(whole.removesuffix(end) + end, **cut)["input_ids"]
        check_chat_template(self.tokenizer, self.name_or_path)
        arguments = {**response.template_arguments, **cut}
        return self.tokenizer.apply_chat_template(whole, return_dict=True, **arguments)["input_ids"]


def check_chat_template(tokenizer: Any, name: str) -> None:
    """Raises unless the tokenizer can join messages."""
    if not tokenizer.chat_template:
        raise UsageError(
            f"The pairs are messages, and {name} has no chat template. Give --model_name_or_path a model that has "
            "one, or save the pairs as strings."
        )
