from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msft_trainer.data.phrases import Phrases, split_sentences
from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, Role, TextEdit
from msft_trainer.methods.declared import DeclaredConfig, find_holders


@dataclass(kw_only=True)
class SwapConfig(DeclaredConfig):
    """In each epoch, replaces a row's sentences about a topic with those of a random row.

    The topic still appears, as it will in use, but it tells nothing about the label.

    ```python
    MitigationTrainer(..., method=SwapConfig(shortcuts=["aroma", "smell", "nose", "scent"]))
    ```
    """


class Swap(Method[SwapConfig]):
    name = "swap"
    role = Role.TEXT
    config_class = SwapConfig

    def text_edit(self, texts: Sequence[str], tokenizer: Any, seed: int) -> TextEdit:
        phrases, holders = find_holders(self.config, texts, tokenizer)
        sentences = [split_sentences(text) for text in holders]
        if all(len(parts) == 1 for parts in sentences):
            raise UsageError(
                "Every text that holds the shortcuts is one sentence long, so swap would replace it whole and leave "
                "its label meaningless. Use erase."
            )
        passages = ["".join(filter(phrases.found_in, parts)).strip() for parts in sentences]
        return _Swapper(phrases, [passage for passage in passages if passage], seed)


@dataclass
class _Swapper:
    phrases: Phrases
    passages: list[str]
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        sentences = split_sentences(text)
        on_topic = [self.phrases.found_in(sentence) for sentence in sentences]
        # A text that is all topic has nothing else to explain its label.
        if not any(on_topic) or all(on_topic):
            return text
        passage = self.passages[np.random.default_rng([self.seed, epoch, row]).integers(len(self.passages))]
        first = on_topic.index(True)
        later = [sentence for sentence, topical in zip(sentences[first:], on_topic[first:], strict=True) if not topical]
        return f"{''.join(sentences[:first])}{passage} {''.join(later)}".rstrip()
