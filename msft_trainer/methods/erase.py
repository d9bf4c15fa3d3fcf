from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msft_trainer.data.phrases import Phrases
from msft_trainer.methods.base import Method, Role, TextEdit
from msft_trainer.methods.declared import DeclaredConfig, find_holders


@dataclass(kw_only=True)
class EraseConfig(DeclaredConfig):
    """Removes the shortcuts from the training text, with the punctuation that would betray the gap.

    ```python
    MitigationTrainer(..., method=EraseConfig(shortcuts=["honestly", "to be frank"]))
    ```
    """


class Erase(Method[EraseConfig]):
    name = "erase"
    role = Role.TEXT
    config_class = EraseConfig

    def text_edit(self, texts: Sequence[str], tokenizer: Any, seed: int) -> TextEdit:
        return _Eraser(find_holders(self.config, texts, tokenizer)[0])


@dataclass
class _Eraser:
    phrases: Phrases

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return self.phrases.erase(text)
