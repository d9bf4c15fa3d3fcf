from dataclasses import dataclass

from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, find_holders, held
from msft_trainer.shortcuts import Shortcut, Wording


@dataclass(kw_only=True)
class EraseConfig(DeclaredConfig):
    """Removes the shortcuts from the training text, with the punctuation that would betray the gap.

    ```python
    MitigationTrainer(..., method=EraseConfig(shortcuts=["honestly", "to be frank"]))
    ```
    """


class Erase(DeclaredMethod[EraseConfig]):
    name = "erase"
    edits_before_planning = True
    config_class = EraseConfig

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        config = self.config
        typed = [Wording(phrases=find_holders(config.phrases, texts)[0].phrases)] if config.phrases else []
        return SidedEdits([(each.side, _Eraser(each)) for each in (*typed, *held(config.found, texts))])


@dataclass
class _Eraser:
    shortcut: Shortcut

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return self.shortcut.erased(text)
