from dataclasses import dataclass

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
    method = VaryConfig(shortcuts=audit(rows).findings[:1])
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        shortcuts: Whole words or phrases, which match in any letter case, or the `findings` of an audit.
        word_lists: Lists whose words count as shortcuts: `identity`, `countries`, `names`, or files with a phrase on
            each line.
        patterns: Regular expressions, or the names of built-in ones, such as `urls`.
        share: The share of texts that get the cue in each epoch.
    """

    share: float = 0.5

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
