"""Scores several continuations of each context from one pass over the context."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache, EncoderDecoderCache
from transformers.cache_utils import DynamicLayer

Tokens = tuple[int, ...]
Score = tuple[float, bool]

# Each continuation in a pass holds its own copy of the context's keys and values.
_MIN_CONTINUATIONS_PER_PASS = 8
# These rescale every position once the sequence is long, which makes cached keys stale.
_LENGTH_DEPENDENT_ROPE = ("dynamic", "longrope")


class CachedScorer(ABC):
    """Contexts in one batch have the same length, so that no architecture needs a padding mask or position ids."""

    def __init__(self, model: Any, device: torch.device) -> None:
        self._model = model
        self._device = device
        unwrapped = model.get_base_model() if hasattr(model, "get_base_model") else model
        self._parameters = inspect.signature(unwrapped.forward).parameters
        # transformers renamed the argument, and the output's field with it.
        self._cache_name = "cache" if "cache" in self._parameters else "past_key_values"

    @abstractmethod
    def supports_model(self) -> bool:
        """Whether the scores would be those of a full pass for each continuation."""

    @abstractmethod
    def _read(self, contexts: Sequence[Tokens]) -> Any:
        """The model's output after the contexts: its last logits predict each continuation's first token."""

    @abstractmethod
    def _extend(self, state: Any, rows: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The logits after appending `tokens[i]` to context `rows[i]`. `state` is left as it was."""

    def score(self, contexts: Sequence[Tokens], continuations: Sequence[Sequence[Tokens]]) -> list[dict[Tokens, Score]]:
        """For each context, each continuation's log-probability and whether greedy decoding gives it."""
        state = self._read(contexts)
        first = state.logits[:, -1:]
        scores: list[dict[Tokens, Score]] = [
            {each: _score(first[row], each) for each in choices if len(each) == 1}
            for row, choices in enumerate(continuations)
        ]
        # A last token is predicted but never read, so continuations that differ only there share a pass.
        stems = sorted({(row, each[:-1]) for row, choices in enumerate(continuations) for each in choices if each[1:]})
        step = max(len(contexts), _MIN_CONTINUATIONS_PER_PASS)
        for start in range(0, len(stems), step):
            chunk = stems[start : start + step]
            width = max(len(stem) for _, stem in chunk)
            padded = [stem + stem[-1:] * (width - len(stem)) for _, stem in chunk]
            logits = self._extend(state, self._tensor([row for row, _ in chunk]), self._tensor(padded))
            for (row, stem), later in zip(chunk, logits, strict=True):
                joined = torch.cat([first[row], later[: len(stem)]])
                scores[row] |= {each: _score(joined, each) for each in continuations[row] if each[:-1] == stem}
        return scores

    def _run(self, cache: Any = None, **inputs: Any) -> Any:
        return self._model(**inputs, **{self._cache_name: cache}, use_cache=True)

    def _cache_of(self, state: Any) -> Any:
        return getattr(state, self._cache_name, None)

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)


class CausalScorer(CachedScorer):
    """Also keeps the last context's cache, and reads only what the next contexts do not share with it."""

    _kept_tokens: Tokens = ()
    _kept_cache: Any = None

    def supports_model(self) -> bool:
        config = self._model.config.get_text_config()
        rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
        rope_type = rope.get("rope_type", rope.get("type"))
        if self._cache_name not in self._parameters or rope_type in _LENGTH_DEPENDENT_ROPE:
            return False
        cache = self._cache_of(self._run(input_ids=self._tensor([[0, 0]])))
        # Prompt tuning adds virtual tokens to every call.
        return _can_be_cropped(cache) and cache.get_seq_length() == 2

    def _read(self, contexts: Sequence[Tokens]) -> Any:
        # At least one token must be read, for its logits.
        shared = _common_length([self._kept_tokens, *(context[:-1] for context in contexts)])
        cache = None
        if shared:
            if surplus := len(self._kept_tokens) - shared:  # In transformers 4, crop(0) would empty the cache.
                self._kept_cache.crop(-surplus)
            cache = _select(self._kept_cache, self._tensor([0] * len(contexts)))
        self._kept_tokens, self._kept_cache = (), None
        last_only = {"logits_to_keep": 1} if "logits_to_keep" in self._parameters else {}
        unread = self._tensor([context[shared:] for context in contexts])
        state = self._run(cache, input_ids=unread, **last_only)
        self._kept_tokens = contexts[-1]
        self._kept_cache = _select(self._cache_of(state), self._tensor([len(contexts) - 1]))
        return state

    def _extend(self, state: Any, rows: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        return self._run(_select(self._cache_of(state), rows), input_ids=tokens).logits


class EncoderDecoderScorer(CachedScorer):
    """Encodes each context once. An encoder reads both ways, so contexts cannot share a prefix."""

    def supports_model(self) -> bool:
        has_decoder_start = hasattr(self._model, "prepare_decoder_input_ids_from_labels")
        if self._cache_name not in self._parameters or not has_decoder_start:
            return False
        if getattr(getattr(self._model, "active_peft_config", None), "is_prompt_learning", False):
            return False
        # mBART starts the decoder with the label's last token, so its choices have no first step in common.
        starts = self._decoder_start([[5, 6], [7, 8]])
        if starts[0] != starts[1]:
            return False
        cache = self._cache_of(self._read([(0, 0)]))
        return isinstance(cache, EncoderDecoderCache) and _can_be_cropped(cache.self_attention_cache)

    def _decoder_start(self, labels: list[list[int]]) -> torch.Tensor:
        return self._model.prepare_decoder_input_ids_from_labels(labels=self._tensor(labels))[:, :1]

    def _read(self, contexts: Sequence[Tokens]) -> Any:
        tokens, start = self._tensor(contexts), self._decoder_start([[5, 6]] * len(contexts))
        return self._run(input_ids=tokens, attention_mask=torch.ones_like(tokens), decoder_input_ids=start)

    def _extend(self, state: Any, rows: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        cache = self._cache_of(state)
        halves = (cache.self_attention_cache, cache.cross_attention_cache)
        encoding = state.encoder_last_hidden_state
        return self._run(
            EncoderDecoderCache(*(_select(half, rows) for half in halves)),
            encoder_outputs=(encoding[rows.to(encoding.device)],),
            decoder_input_ids=tokens,
        ).logits


def _can_be_cropped(cache: Any) -> bool:
    """Sliding windows and recurrent states, whose layers are other classes, have forgotten what a crop would expose."""
    return type(cache) is DynamicCache and all(type(layer) is DynamicLayer for layer in cache.layers)


def _common_length(sequences: Sequence[Tokens]) -> int:
    differences = (index for index, tokens in enumerate(zip(*sequences, strict=False)) if len(set(tokens)) > 1)
    return next(differences, min(map(len, sequences)))


def _select(cache: Any, rows: torch.Tensor) -> Any:
    """A new cache of the given batch rows. Layers replace their tensors rather than write into them."""
    selected = copy.copy(cache)
    selected.layers = [copy.copy(layer) for layer in cache.layers]
    selected.reorder_cache(rows)
    return selected


def _score(logits: torch.Tensor, continuation: Tokens) -> Score:
    # In float32 whatever the model's type: half-precision sums make distinct labels tie.
    log_probabilities = logits.log_softmax(dim=-1, dtype=torch.float32)
    tokens = torch.tensor(continuation, device=logits.device)
    return float(log_probabilities.gather(1, tokens[:, None]).sum()), bool((logits.argmax(dim=-1) == tokens).all())
