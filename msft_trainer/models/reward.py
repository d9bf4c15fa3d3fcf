"""Scores responses with a saved reward model, which reads them as TRL's `RewardTrainer` wrote them."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from msft_trainer.data.preferences import Response
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier


class RewardModel(Classifier):
    """Each distinct response is scored once."""

    _is_reward_model = True

    def __init__(self, model_name_or_path: str, *, max_seq_length: int | None = None, use_cpu: bool = False) -> None:
        super().__init__(model_name_or_path, max_seq_length=max_seq_length, use_cpu=use_cpu)
        if (outputs := self.config.num_labels) != 1:
            raise UsageError(
                f"{model_name_or_path} has {outputs} outputs. Preference pairs need a reward model with one."
            )
        self.name_or_path = str(model_name_or_path)
        self._known: dict[str, float] = {}

    def rewards(self, responses: Sequence[Response]) -> np.ndarray:
        keys = list(map(json.dumps, responses))
        if new := {key: each for key, each in zip(keys, responses, strict=True) if key not in self._known}:
            ids = [self._tokens(each) for each in new.values()]
            encoded = {"input_ids": ids, "attention_mask": [[1] * len(each) for each in ids]}
            self._note_cut_texts(encoded)
            scores = self._logits(encoded, np.arange(len(ids)), None, bf16=False)[:, 0]
            if not np.isfinite(scores).all():
                raise UsageError(f"{self.name_or_path} answers NaN or infinity. Train it with a lower learning rate.")
            self._known |= zip(new, scores.tolist(), strict=True)
        return np.array([self._known[key] for key in keys])

    def _tokens(self, response: Response) -> list[int]:
        tokenizer, cut = self.tokenizer, {"truncation": True, "max_length": self.max_length}
        if isinstance(whole := response.whole, str):
            end = tokenizer.eos_token or ""
            return tokenizer(whole.removesuffix(end) + end, **cut)["input_ids"]
        check_chat_template(tokenizer, self.name_or_path)
        return tokenizer.apply_chat_template(whole, return_dict=True, **cut)["input_ids"]


def check_chat_template(tokenizer: Any, name: str) -> None:
    if not tokenizer.chat_template:
        raise UsageError(
            f"The pairs are messages, and {name} has no chat template. Give --model_name_or_path a model that has "
            "one, or save the pairs as strings."
        )
