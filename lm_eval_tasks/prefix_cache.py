"""lm-eval's `hf` model, reading each context once for all its choices and a shared prefix once for all contexts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lm_eval.api.instance import Instance
from lm_eval.api.registry import register_model
from lm_eval.models.huggingface import HFLM
from tqdm import tqdm

from lm_eval_tasks import compat
from lm_eval_tasks.cached_scoring import CachedScorer, CausalScorer, EncoderDecoderScorer, Score, Tokens
from lm_eval_tasks.untied_weights import restore_untied_weights

logger = logging.getLogger(f"lm_eval.{__name__}")

MODEL_NAME = "hf-prefix-cache"

# Tokenizing a stretch of contexts at a time bounds memory, and still finds enough of equal length to fill batches.
_BATCHES_PER_STRETCH = 64


@register_model(MODEL_NAME)
class PrefixCacheLM(HFLM):
    """Takes `hf`'s arguments. Generation, perplexity and models whose cache cannot be cropped take the stock path."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        restore_untied_weights(self)

    def loglikelihood(self, requests: list[Instance], disable_tqdm: bool = False) -> list[Score]:
        scorer = (CausalScorer if self.backend == "causal" else EncoderDecoderScorer)(self.model, self.device)
        # The stock path has the error for thinking models, and the rule for an empty context.
        if self.enable_thinking or not requests or not all(request.args[0] for request in requests):
            return super().loglikelihood(requests, disable_tqdm=disable_tqdm)
        with self._inference():
            is_supported = scorer.supports_model()
        if not is_supported:
            logger.info("This model's cache cannot be cropped, so it is scored as by the stock hf model.")
            return super().loglikelihood(requests, disable_tqdm=disable_tqdm)

        choices_of = defaultdict(set)
        for request in requests:
            choices_of[request.args[0]].add(request.args[1])
        contexts = sorted(choices_of)
        batch_size = self._contexts_per_batch(max(requests, key=lambda request: len(request.args[0])).args)
        stretch = _BATCHES_PER_STRETCH * batch_size
        scores = {}
        total = sum(map(len, choices_of.values()))
        with tqdm(total=total, desc="Running loglikelihood requests", disable=disable_tqdm or self.rank != 0) as bar:
            for start in range(0, len(contexts), stretch):
                pairs = [(text, choice) for text in contexts[start : start + stretch] for choice in choices_of[text]]
                for pair, score in self._score_pairs(scorer, pairs, batch_size):
                    scores[pair] = score
                    self.cache_hook.add_partial("loglikelihood", pair, score)
                    bar.update()
        return [scores[request.args] for request in requests]

    def _contexts_per_batch(self, longest: tuple[str, str]) -> int:
        if self.batch_size == "auto":
            return compat.largest_batch_size(self, compat.encoded_request(self, longest))
        return self.batch_size

    def _score_pairs(
        self, scorer: CachedScorer, pairs: Sequence[tuple[str, str]], batch_size: int
    ) -> Iterator[tuple[tuple[str, str], Score]]:
        choices_of: dict[Tokens, list[tuple[tuple[str, str], Tokens]]] = defaultdict(list)
        irregular: list[compat.Request] = []
        for pair in pairs:
            _, context, continuation = compat.encoded_request(self, pair)
            read = len(context) + len(continuation) - 1 if self.backend == "causal" else len(context)
            if context and continuation and read <= self.max_length:
                choices_of[tuple(context)].append((pair, tuple(continuation)))
            else:
                irregular.append((pair, context, continuation))
        for batch in _batches(choices_of, batch_size):
            with self._inference():
                scores = scorer.score(batch, [[tokens for _, tokens in choices_of[context]] for context in batch])
            for scored, score_of in zip(batch, scores, strict=True):
                yield from ((pair, score_of[tokens]) for pair, tokens in choices_of[scored])
        if irregular:
            # Other tasks' over-long prompts are cut as lm-eval cuts them. The fsli_* tasks have refused theirs.
            stock_scores = compat.stock_scores(self, irregular, batch_size)
            yield from zip((pair for pair, _, _ in irregular), stock_scores, strict=True)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        dtype = self.mixed_precision_dtype
        with torch.no_grad(), torch.autocast(self.device.type, dtype=dtype, enabled=dtype is not None):
            yield


def _batches(contexts: Iterable[Tokens], batch_size: int) -> list[list[Tokens]]:
    """Batches of contexts of equal length, in an order that puts those with a common prefix side by side."""
    halves = {context: (len(context), context[: len(context) // 2]) for context in sorted(contexts)}
    counts = Counter(halves.values())
    buckets = defaultdict(list)
    for context, half in halves.items():
        # One stranger in a batch would cost the others their common prefix.
        buckets[half if counts[half] > 1 else len(context)].append(context)
    return sorted(
        bucket[start : start + batch_size] for bucket in buckets.values() for start in range(0, len(bucket), batch_size)
    )
