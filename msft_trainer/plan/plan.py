import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from msft_trainer.data.output import write_json, written_whole
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import explained_share
from msft_trainer.plan.counts import count_labels
from msft_trainer.plan.dataset_rows import Collate, read_rows
from msft_trainer.plan.groups import GROUPINGS, Grouping
from msft_trainer.plan.table import plan_table
from msft_trainer.plan.token_rows import TokenRows
from msft_trainer.targets import SingleLabel, Target, stamped_target

MIN_LABEL_INFORMATION = 0.03
"""Groups that explain less of the label than this hold no shortcut that a method could correct."""
FOLDER = "msft_plan"
FORMAT_VERSION = 4
_ARRAYS = ("clusters", "excess", "centroid", "labels", "_margins")
_GROUPING_PREFIX = "grouping."


@dataclass(eq=False, repr=False)
class Plan:
    """The groups of a training set, made once before the first step.

    ```python
    trainer.train()
    print(trainer.plan)                  # the table
    trainer.plan.assign(test_dataset)    # cluster ids of new rows
    Plan.load("out/checkpoint-500")      # the same plan, later
    ```

    Attributes:
        clusters: One cluster id per training row, in the data set's order.
        excess: One bool per training row.
        centroid: The semantic centroid, of shape (hidden,). It is empty if the word embeddings were sharded.
        labels: Each training row's class number, its 0 or 1 for each label, or its value.
        label_names: The name of each class or label.
        typical_words: The words that mark each cluster.
        target: The kind of target, which gives the loss and the figures.
    """

    clusters: np.ndarray
    excess: np.ndarray
    centroid: np.ndarray
    labels: np.ndarray
    label_names: list[str]
    typical_words: list[list[str]]
    _margins: np.ndarray
    _grouping: Grouping
    _collate: Collate | None = field(default=None)
    target: Target = field(default_factory=lambda: SingleLabel([]))

    def __post_init__(self) -> None:
        self.target = type(self.target)(self.label_names)

    @cached_property
    def strata(self) -> np.ndarray:
        """What each row counts as: its class, its rarest label, or the range that its value is in."""
        return self.target.strata(self.labels)

    @cached_property
    def label_information(self) -> float:
        """The share of the label's entropy that the clusters explain. Of several labels, the best explained counts."""
        return max(explained_share(self.clusters, classes) for classes in self.target.class_columns(self.labels))

    @property
    def cluster_names(self) -> list[str]:
        return self._grouping.names

    @property
    def num_clusters(self) -> int:
        return len(self.cluster_names)

    @property
    def counts(self) -> np.ndarray:
        """Rows per cluster and stratum, of shape (clusters, strata)."""
        return count_labels(self.clusters, self.strata, self.num_clusters, len(self.target.stratum_names(self.labels)))

    def assign(self, dataset: Any) -> np.ndarray:
        """Cluster ids for rows prepared like the training rows. A group value unseen in training gets -1."""
        return self._grouping.assign(dataset, self._read) if len(dataset) else np.empty(0, dtype=np.int64)

    def _read(self, dataset: Any) -> TokenRows:
        first = dataset[0]
        is_tokenized = isinstance(first, Mapping) and ("input_ids" in first or "inputs_embeds" in first)
        return read_rows(dataset, None if is_tokenized else self._collate)

    def __repr__(self) -> str:
        excess = np.bincount(self.clusters, self.excess, minlength=self.num_clusters)
        strata = self.target.stratum_names(self.labels)
        return plan_table(self.cluster_names, strata, self.counts, excess, self.typical_words)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write the plan into the `msft_plan` folder of `directory`."""
        folder = Path(directory) / FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        settings, grouping_arrays = self._grouping.save(folder)
        arrays = {name.lstrip("_"): getattr(self, name) for name in _ARRAYS}
        arrays |= {_GROUPING_PREFIX + name: array for name, array in grouping_arrays.items()}
        with written_whole(folder / "plan.safetensors") as scratch:
            scratch.write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
        description = {
            **(stamp := self.target.stamp()),
            "format_version": max(stamp["format_version"], self._grouping.format_version),
            "label_names": self.label_names,
            "typical_words": self.typical_words,
            "kind": self._grouping.kind,
            "grouping": settings,
        }
        write_json(folder / "plan.json", description)

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> Self:
        """Read the plan saved in a checkpoint or model directory."""
        folder = Path(directory) / FOLDER
        try:
            description = json.loads((folder / "plan.json").read_text(encoding="utf-8"))
            check_version(description, FORMAT_VERSION, folder)
            arrays = load_file(folder / "plan.safetensors")
            own: dict[str, Any] = {name: arrays.pop(name.lstrip("_")) for name in _ARRAYS}
            rest = {name.removeprefix(_GROUPING_PREFIX): array for name, array in arrays.items()}
            return cls(
                **own,
                label_names=description["label_names"],
                typical_words=description["typical_words"],
                _grouping=GROUPINGS[description["kind"]].load(description["grouping"], rest, folder),
                target=stamped_target(description, description["label_names"]),
            )
        except DAMAGE as error:
            raise unreadable(folder, error) from error


DAMAGE = (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, SafetensorError)


def check_version(description: dict[str, Any], newest: int, path: Path) -> None:
    if description["format_version"] > newest:
        raise UsageError(
            f"{path} has format version {description['format_version']}, and this release reads up to {newest}. "
            "Upgrade msft-trainer."
        )


def unreadable(folder: Path, error: Exception) -> UsageError:
    return UsageError(
        f"The plan in {folder} is missing or damaged ({error}). Use an earlier checkpoint. If this one was not made "
        "by msft-trainer, load it with from_pretrained and start a new run."
    )
