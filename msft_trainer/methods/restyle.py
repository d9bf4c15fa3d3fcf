from dataclasses import dataclass

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.shortcuts.style import marker_words, restyled
from msft_trainer.targets import TARGETS
from msft_trainer.text.phrases import words_of
from msft_trainer.validation import check_number

_MOST_GROUPS = 50
_READ_ROWS = 20_000


@dataclass(kw_only=True)
class RestyleConfig(MethodConfig):
    """Drops the marker words of a row's group, and scatters into it those of a row of another group.

    Combine it with `prior`. Alone, a model learns to see through the edit and keeps the shortcut.

    ```python
    method = [RestyleConfig(share=0.5), "prior"]
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        share: The share of rows that are restyled in each epoch.
    """

    share: float = 0.25

    def __post_init__(self) -> None:
        check_number("share", self.share, low=0, high=1, open_low=True)


class Restyle(Method[RestyleConfig]):
    name = "restyle"
    role = Role.TEXT
    config_class = RestyleConfig
    strength_setting = "share"
    needs_telling_groups = True
    targets = tuple(TARGETS)

    def text_edit(self, texts: TrainingTexts) -> TextEdit:
        plan = texts.plan
        assert plan is not None
        if plan.num_clusters > _MOST_GROUPS:
            raise UsageError(
                f"restyle takes at most {_MOST_GROUPS} groups, and there are {plan.num_clusters}. Merge some."
            )
        read = np.random.default_rng(texts.seed).permutation(len(texts.rows))[:_READ_ROWS]
        joined, groups = [" ".join(texts.rows[row]) for row in read], plan.clusters[read]
        markers = [
            set(marker_words(joined, groups == group, plan.strata[read])[1]) for group in range(plan.num_clusters)
        ]
        if not any(markers):
            raise UsageError(
                "No word marks any group, so restyle would do nothing. Give it the groups, or use prior alone."
            )
        samples = [
            [word for word in words_of(texts.rows[row][0]) if word in markers[plan.clusters[row]]] for row in read
        ]
        return _Restyler(plan.clusters, markers, samples, groups, self.config.share, texts.seed)


@dataclass
class _Restyler:
    groups: np.ndarray
    markers: list[set[str]]
    samples: list[list[str]]
    sample_groups: np.ndarray
    share: float
    seed: int

    def __call__(self, text: str, row: int, epoch: int) -> str:
        rng = np.random.default_rng([self.seed, epoch, row])
        if rng.random() >= self.share:
            return text
        donor = rng.choice(np.flatnonzero(self.sample_groups != self.groups[row]))
        return restyled(text, self.markers[self.groups[row]], self.samples[donor], rng).text or text
