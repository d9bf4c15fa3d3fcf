from dataclasses import dataclass

from msft_trainer.methods.base import TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, find_holders
from msft_trainer.text.phrases import Phrases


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
        return _Eraser(find_holders(self.config, texts)[0])


@dataclass
class _Eraser:
    phrases: Phrases

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return self.phrases.erase(text)
