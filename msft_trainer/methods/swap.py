from dataclasses import dataclass

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, find_holders, held
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.named import topic_cue
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import split_sentences


@dataclass(kw_only=True)
class SwapConfig(DeclaredConfig):
    """In each epoch, replaces a row's sentences about a topic with those of a random row.

    The topic still appears, as it will in use, but it tells nothing about the label.

    ```python
    method = SwapConfig(shortcuts=["aroma", "smell", "nose", "scent"])
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        shortcuts: Whole words or phrases, which match in any letter case, or the `findings` of an audit.
        word_lists: Lists whose words count as shortcuts: `identity`, `countries`, `names`, or files with a phrase on
            each line.
        patterns: Regular expressions, or the names of built-in ones, such as `urls`.
    """


class Swap(DeclaredMethod[SwapConfig]):
    name = "swap"
    edits_before_planning = True
    config_class = SwapConfig

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        config, table = self.config, texts.table()
        topics = held(config.found, texts)
        if config.phrases:
            phrases, holders = find_holders(config.phrases, texts)
            if all(len(split_sentences(text)) == 1 for text in holders):
                raise UsageError(
                    "Every text that holds the shortcuts is one sentence long, so swap would replace it whole and "
                    "leave its label meaningless. Use erase."
                )
            topics.insert(0, topic_cue(phrases.phrases))
        edits: list[tuple[int | None, TextEdit]] = []
        for topic in topics:
            own = texts if topic.side is None else topic.texts(table)[0]
            edits.append((topic.side, _Swapper(topic, list(filter(None, map(topic.passage, own))), texts.seed)))
        return SidedEdits(edits)


@dataclass
class _Swapper:
    topic: Shortcut
    passages: list[str]
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        rng = np.random.default_rng([self.seed, epoch, row])
        return self.topic.with_passage(text, pick(self.passages, rng)) if self.passages else text
