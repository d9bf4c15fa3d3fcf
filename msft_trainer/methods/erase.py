from dataclasses import dataclass

from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, find_holders, held
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.named import phrases_cue


@dataclass(kw_only=True)
class EraseConfig(DeclaredConfig):
    """Removes the shortcuts from the training text, with the punctuation that would betray the gap.

    ```python
    method = EraseConfig(shortcuts=["honestly", "to be frank"])
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        shortcuts: Whole words or phrases, which match in any letter case, or the `findings` of an audit.
        word_lists: Lists whose words count as shortcuts: `identity`, `countries`, `names`, or files with a phrase on
            each line.
        patterns: Regular expressions, or the names of built-in ones, such as `urls`.
    """


class Erase(DeclaredMethod[EraseConfig]):
    name = "erase"
    edits_before_planning = True
    config_class = EraseConfig

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        config = self.config
        typed = [phrases_cue(find_holders(config.phrases, texts)[0].phrases)] if config.phrases else []
        return SidedEdits([(each.side, _Eraser(each)) for each in (*typed, *held(config.found, texts))])


@dataclass
class _Eraser:
    shortcut: Shortcut

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return self.shortcut.erased(text)
