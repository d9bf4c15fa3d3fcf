from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.base import phrases_or_shortcuts
from msft_trainer.shortcuts.named import phrases_cue
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.validation import check_choice, check_count

EMBEDDERS = ("word_embeddings", "tfidf", "encoder")
MISSING_LABEL_READINGS = ("excess", "ignore")


@dataclass(kw_only=True)
class PlanConfig:
    """How the training rows are grouped, and which of them count as excess.

    ```python
    PlanConfig(num_clusters=4)          # k-means on the word embeddings
    PlanConfig(groups="source")         # a column of the data set
    PlanConfig(shortcuts=["honestly"])  # rows with and without a phrase
    ```

    Args:
        num_clusters: The number of k-means clusters. By default it is the elbow over 1 to 12.
        groups: A column name, or one value per training row, in place of clusters.
        shortcuts: Phrases, or the cues of an audit, to group the rows by in place of clusters.
        embedder: What is clustered: `word_embeddings`, `tfidf` or `encoder`.
        missing_label: What to do when a cluster lacks a label. `excess` marks the whole cluster, as the paper does, and
            `ignore` balances the labels that are present.
        seed: Seeds the clusters and the choice of excess rows.
        word_lists: Lists whose words count as `shortcuts`: `identity`, `countries`, `names`, or files of phrases.
    """

    num_clusters: int | None = field(
        default=None, metadata={"help": "Number of k-means clusters. By default the elbow over 1 to 12."}
    )
    groups: str | Sequence[Any] | None = field(
        default=None, metadata={"help": "A column name, or one value per training row, in place of clusters."}
    )
    shortcuts: Sequence[Any] | None = field(
        default=None,
        metadata={"help": "Group the rows by these phrases, or the cues of an audit, in place of clusters."},
    )
    embedder: str = field(default="word_embeddings", metadata={"help": f"What is clustered: {', '.join(EMBEDDERS)}."})
    missing_label: str = field(
        default="excess",
        metadata={
            "help": "When a cluster lacks a label, 'excess' marks the whole cluster, as the paper does, and 'ignore' "
            "balances the labels that are present."
        },
    )
    seed: int = field(default=0, metadata={"help": "Seeds the clusters and the choice of excess rows."})

    word_lists: Sequence[str] = field(default=(), metadata={"help": "Lists whose words count as shortcuts."})

    @property
    def is_open(self) -> bool:
        """Whether it leaves the choice of groups to the default."""
        choices = (self.num_clusters, self.groups, self.shortcuts)
        return all(choice is None for choice in choices) and self.embedder == EMBEDDERS[0]

    @property
    def found(self) -> list[Shortcut]:
        """Its shortcuts, with any phrases among them as one more. Empty if they are all phrases."""
        found = [each for each in self.shortcuts or () if isinstance(each, Shortcut)]
        phrases = [each for each in self.shortcuts or () if isinstance(each, str)]
        return [*found, phrases_cue(phrases)] if found and phrases else found

    def __post_init__(self) -> None:
        if self.word_lists:
            self.shortcuts, self.word_lists = with_word_lists(self.shortcuts, self.word_lists), ()
        if self.num_clusters is not None:
            check_count("num_clusters", self.num_clusters)
        if self.shortcuts is not None:
            self.shortcuts = phrases_or_shortcuts("PlanConfig", self.shortcuts)
        check_choice("embedder", self.embedder, EMBEDDERS)
        check_choice("missing_label", self.missing_label, MISSING_LABEL_READINGS)
        check_count("seed", self.seed, low=0)
        given = [name for name in ("num_clusters", "groups", "shortcuts") if getattr(self, name) is not None]
        if len(given) > 1:
            raise UsageError(f"{' and '.join(given)} each decide the groups. Pass only one of them.")
