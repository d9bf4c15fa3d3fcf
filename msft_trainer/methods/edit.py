from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.shortcuts.own_edit import OwnEdit
from msft_trainer.targets import TARGETS
from msft_trainer.validation import check_number


@dataclass(kw_only=True)
class EditConfig(MethodConfig):
    """Trains on your own rewrite of each text, beside the original. Passing the function as `method` does the same.

    ```python
    method = EditConfig(function=str.lower, share=0.5)
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        function: Takes a text and returns its rewrite, for which the label must still be true. A run calls it once for
            each distinct text.
        share: The share of rows that are rewritten in each epoch.
    """

    function: Callable[[str], str] | None = None
    share: float = 0.5

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=1, open_low=True)
        if not callable(self.function):
            raise UsageError("edit needs a function from text to text. Pass it to a trainer, as in method=my_edit.")


class Edit(Method[EditConfig]):
    name = "edit"
    role = Role.TEXT
    config_class = EditConfig
    strength_setting = "share"
    targets = tuple(TARGETS)

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        assert self.config.function is not None
        edit, distinct = OwnEdit(function=self.config.function), dict.fromkeys(filter(str.strip, texts))
        edited = texts.once(
            lambda: {text: edit.apply(text) for text in tqdm(distinct, "Editing", leave=False, disable=None)}
        )
        if all(old == new for old, new in edited.items()):
            raise UsageError(f"{edit.title} changes no training text, so training would be plain.")
        return _Replacer(edited, self.config.share, texts.seed)


@dataclass
class _Replacer:
    edited: dict[str, str]
    share: float
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        return (
            self.edited.get(text, text)
            if np.random.default_rng([self.seed, epoch, row]).random() < self.share
            else text
        )
