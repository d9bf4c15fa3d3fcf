from dataclasses import dataclass

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, find_holders
from msft_trainer.shortcuts import TopicContent
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import split_sentences


@dataclass(kw_only=True)
class SwapConfig(DeclaredConfig):
    """In each epoch, replaces a row's sentences about a topic with those of a random row.

    The topic still appears, as it will in use, but it tells nothing about the label.

    ```python
    MitigationTrainer(..., method=SwapConfig(shortcuts=["aroma", "smell", "nose", "scent"]))
    ```
    """


class Swap(DeclaredMethod[SwapConfig]):
    name = "swap"
    edits_before_planning = True
    config_class = SwapConfig

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        phrases, holders = find_holders(self.config, texts)
        sentences = [split_sentences(text) for text in holders]
        if all(len(parts) == 1 for parts in sentences):
            raise UsageError(
                "Every text that holds the shortcuts is one sentence long, so swap would replace it whole and leave "
                "its label meaningless. Use erase."
            )
        topic = TopicContent(topic_words=phrases.phrases)
        return _Swapper(topic, list(filter(None, map(topic.passage, holders))), texts.seed)


@dataclass
class _Swapper:
    topic: TopicContent
    passages: list[str]
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return self.topic.with_passage(text, pick(self.passages, np.random.default_rng([self.seed, epoch, row])))
