from dataclasses import dataclass, field

import numpy as np

from msft_trainer.methods.base import TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod
from msft_trainer.plan import PlanConfig
from msft_trainer.plan.groups import decoded_phrases
from msft_trainer.text.edits import insert, pick
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class ScatterConfig(DeclaredConfig):
    """Puts the suspect words into training rows of every label, so that they tell nothing.

    Unlike `erase`, it also undoes what the pretrained model makes of them. With `prior`, the rows are grouped by the
    words that they came with.

    ```python
    MitigationTrainer(..., method=[ScatterConfig(word_lists="identity"), "prior"])
    ```
    """

    share: float = field(default=0.5, metadata={"help": "The share of texts that get a word in each epoch."})

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=1, open_low=True)
        super().__post_init__()


class Scatter(DeclaredMethod[ScatterConfig]):
    name = "scatter"
    config_class = ScatterConfig
    strength_setting = "share"

    def default_groups(self, texts: TrainingTexts) -> PlanConfig | None:
        occurs = any(map(decoded_phrases(self.config.shortcuts, texts.tokenizer).found_in, texts))
        return PlanConfig(shortcuts=self.config.shortcuts) if occurs else None

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        return _Scatterer(list(self.config.shortcuts), self.config.share, texts.seed)


@dataclass
class _Scatterer:
    phrases: list[str]
    share: float
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        rng = np.random.default_rng([self.seed, epoch, row, len(text)])  # The length tells the sides of a pair apart.
        return insert(text, pick(self.phrases, rng), "anywhere", rng.random()) if rng.random() < self.share else text
