from dataclasses import dataclass, field

import numpy as np

from msft_trainer.methods.base import TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod
from msft_trainer.methods.scatter import Scatterer, scattering
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class VaryConfig(DeclaredConfig):
    """Takes a cue out of every training text, and gives it to some at random, whatever their label.

    It suits a habit of case, spacing or punctuation, since changing that leaves the meaning as it was.

    ```python
    MitigationTrainer(..., method=VaryConfig(shortcuts=audit(rows).findings[:1]))
    ```
    """

    share: float = field(default=0.5, metadata={"help": "The share of texts that get the cue in each epoch."})

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=1, open_low=True)
        super().__post_init__()


class Vary(DeclaredMethod[VaryConfig]):
    name = "vary"
    config_class = VaryConfig

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        return scattering(self.config, self.config.share, texts, _Varier)


class _Varier(Scatterer):
    def prepared(self, text: str, rng: np.random.Generator) -> str:
        return self.shortcut.levelled(text, rng) or text
