from dataclasses import dataclass, field

import numpy as np

from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod
from msft_trainer.plan import PlanConfig
from msft_trainer.plan.groups import decoded_phrases
from msft_trainer.shortcuts import Shortcut, Wording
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
    removes: bool = field(default=False, metadata={"help": "Also takes them out of the other texts."})

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=1, open_low=True)
        super().__post_init__()


class Scatter(DeclaredMethod[ScatterConfig]):
    name = "scatter"
    config_class = ScatterConfig
    strength_setting = "share"

    def default_groups(self, texts: TrainingTexts) -> PlanConfig | None:
        phrases = self.config.every_phrase
        occurs = phrases and any(map(decoded_phrases(phrases, texts.tokenizer).found_in, texts))
        return PlanConfig(shortcuts=phrases) if occurs else None

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        config, table = self.config, texts.table()
        typed = [Wording(phrases=config.phrases, place="anywhere")] if config.phrases else []
        return SidedEdits(
            [
                (each.side, _Scatterer(each.fitted(table), config.share, config.removes, texts.seed + number))
                for number, each in enumerate([*typed, *config.found])
            ]
        )


@dataclass
class _Scatterer:
    shortcut: Shortcut
    share: float
    removes: bool
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        rng = np.random.default_rng([self.seed, epoch, row, len(text)])  # The length tells the sides of a pair apart.
        name = "add" if rng.random() < self.share else "remove" if self.removes else None
        if name is None or (self.removes and self.shortcut.found_in(text) == (name == "add")):
            return text
        edited = getattr(self.shortcut, name)(text, rng)
        return (edited and edited[0]) or text
