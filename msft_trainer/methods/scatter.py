from dataclasses import dataclass

import numpy as np

from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.methods.declared import DeclaredConfig, DeclaredMethod, held
from msft_trainer.plan import PlanConfig
from msft_trainer.plan.groups import decoded_phrases
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.named import phrases_cue
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class ScatterConfig(DeclaredConfig):
    """Puts the suspect words into training rows of every label, so that they tell nothing.

    Unlike `erase`, it also undoes what the pretrained model makes of them. With `prior`, the rows are grouped by the
    words that they came with.

    ```python
    method = [ScatterConfig(word_lists="identity"), "prior"]
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        shortcuts: Whole words or phrases, which match in any letter case, or the `findings` of an audit.
        word_lists: Lists whose words count as shortcuts: `identity`, `countries`, `names`, or files with a phrase on
            each line.
        patterns: Regular expressions, or the names of built-in ones, such as `urls`.
        share: The share of texts that get one of the words in each epoch.
    """

    share: float = 0.5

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
        return scattering(self.config, self.config.share, texts, Scatterer)


@dataclass
class Scatterer:
    shortcut: Shortcut
    share: float
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        rng = np.random.default_rng([self.seed, epoch, row, len(text)])  # The length tells the sides of a pair apart.
        is_added, text = rng.random() < self.share, self.prepared(text, rng)
        edited = self.shortcut.add(text, rng) if is_added else None
        return (edited and edited[0]) or text

    def prepared(self, text: str, rng: np.random.Generator) -> str:
        return text


def scattering(config: DeclaredConfig, share: float, texts: TrainingTexts, edit: type[Scatterer]) -> TextEdit:
    typed, table = [phrases_cue(config.phrases, place="anywhere")] if config.phrases else [], texts.table()
    # One that takes what it adds from the rows must be in some of them.
    held([each for each in config.found if each.add(next(iter(texts)), np.random.default_rng(0)) is None], texts)
    shortcuts = enumerate([*typed, *config.found])
    return SidedEdits([(each.side, edit(each.fitted(table), share, texts.seed + number)) for number, each in shortcuts])
