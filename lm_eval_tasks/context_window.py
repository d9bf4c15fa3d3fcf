"""Measures prompts against the model's limit, past which lm-eval would cut them from the left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lm_eval.api.model import LM
from lm_eval.models.utils import normalize_gen_kwargs

from lm_eval_tasks.compat import is_hf


@dataclass(frozen=True)
class ContextWindow:
    limit: int
    encode: Callable[[str], Sequence[int]]
    answer_tokens: int

    def tokens_needed(self, prompt: str) -> int:
        return len(self.encode(prompt)) + self.answer_tokens


def find_window(
    model: LM | None, prompt: object, choices: Sequence[str], generation: Mapping[str, Any] | None
) -> ContextWindow | None:
    """The window for prompts that end like `prompt`, or None if the backend does not show its tokens and limit."""
    if model is None or not isinstance(prompt, str):
        return None
    if generation is not None and not getattr(model, "tokenized_requests", True):
        return None
    try:
        limit, tokens = model.max_length, model.tok_encode(prompt)
    except (AttributeError, NotImplementedError):
        return None
    # API backends without a tokenizer hand the text back.
    if not (isinstance(limit, int) and tokens and isinstance(tokens[0], int)):
        return None
    if getattr(model, "backend", None) == "seq2seq":
        answer_tokens = 0
    elif generation is not None:
        answer_tokens = normalize_gen_kwargs(dict(generation))["max_gen_toks"]
    else:
        longest = max(len(model.tok_encode(prompt + choice)) for choice in choices) - len(tokens)
        # `hf` never feeds the last token to the model; servers such as vLLM need room to generate one more.
        answer_tokens = longest - 1 if is_hf(model) else longest + 1
    return ContextWindow(limit, model.tok_encode, answer_tokens)
