from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.base import phrases_or_shortcuts
from msft_trainer.shortcuts.named import phrases_cue
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.validation import check_choice, check_count

WORD_EMBEDDINGS, RAW = "word_embeddings", "raw"
EMBEDDERS = (WORD_EMBEDDINGS, RAW, "tfidf", "encoder")
MISSING_LABEL_READINGS = ("excess", "ignore")


@dataclass(kw_only=True)
class PlanConfig:
    """How the training rows are grouped, and which of them count as excess.

    Args:
        num_clusters: The number of k-means clusters. By default it is the elbow of the inertia, from 1 to 12.
        groups: A column's name, or one value for each training row, in place of clusters.
        shortcuts: Phrases, or the findings of an audit, by which to group the rows in place of clusters.
        embedder: What is clustered: `word_embeddings`, `raw`, `tfidf` or `encoder`. By default it is `raw` for
            `stretch` and `drop`, and `word_embeddings` as soon as another method reads the groups.
        missing_label: Where a cluster lacks a label, `excess` marks the whole cluster, and `ignore` balances the
            labels that are present.
        seed: Seeds the clusters and the choice of excess rows.
        word_lists: Lists whose words count among the `shortcuts`.

    Returns:
        The settings to give a trainer as its `plan`.

    Example:
        ```python
        PlanConfig(num_clusters=4)          # k-means
        PlanConfig(groups="source")         # a column of the data set
        PlanConfig(shortcuts=["honestly"])  # rows with and without a phrase
        ```
    """

    num_clusters: int | None = None
    groups: str | Sequence[Any] | None = None
    shortcuts: Sequence[Any] | None = None
    embedder: str | None = None
    missing_label: str = "excess"
    seed: int = 0
    word_lists: Sequence[str] = ()

    @property
    def is_open(self) -> bool:
        """Whether it leaves the choice of groups to the default."""
        choices = (self.num_clusters, self.groups, self.shortcuts)
        return all(choice is None for choice in choices) and self.embedder in (None, WORD_EMBEDDINGS)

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
        if self.embedder is not None:
            check_choice("embedder", self.embedder, EMBEDDERS)
        check_choice("missing_label", self.missing_label, MISSING_LABEL_READINGS)
        check_count("seed", self.seed, low=0)
        given = [name for name in ("num_clusters", "groups", "shortcuts") if getattr(self, name) is not None]
        if len(given) > 1:
            raise UsageError(f"{' and '.join(given)} each decide the groups. Pass only one of them.")
