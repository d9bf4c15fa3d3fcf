"""The tables that a recipe names."""

import hashlib
import json
import logging
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import datasets
import numpy as np

from msft_trainer.data import maze
from msft_trainer.data.labels import LabelSet, label_key
from msft_trainer.data.splitter import is_large_enough, stratified_split, text_ids
from msft_trainer.data.table import Table, as_table, read_table
from msft_trainer.errors import UsageError
from msft_trainer.experiment.recipe import DataArguments
from msft_trainer.plan.dataset_rows import group_names

logger = logging.getLogger(__name__)

_HUB_SPLITS = {"train": "train", "validation": "validation", "test": "test", "anti_test": "anti"}


@dataclass
class Splits:
    """`tables` always has `train`, and may have `validation`, `held_out`, `test` and `anti`."""

    tables: dict[str, Table]
    labels: LabelSet
    group_column: str | None

    @classmethod
    def load(cls, data: DataArguments) -> Self:
        tables = _read_tables(data)
        splits = cls(tables, LabelSet.of(tables["train"]), data.group_column_name)
        # Fail now, and not after the training.
        for name, table in tables.items():
            splits.label_ids(name)
            splits.groups(name)
            if len(table.text_columns) != len(tables["train"].text_columns):
                raise UsageError(
                    f"{table.source} has other text columns than the training data. Set --text_column_names."
                )
        return splits

    def label_ids(self, name: str) -> np.ndarray:
        return self.labels.encode(self.tables[name])

    def groups(self, name: str) -> np.ndarray | None:
        """The values of the group column. Only the training rows must have it."""
        if self.group_column is None:
            return None
        in_training = group_names(self.tables["train"].column(self.group_column).tolist()).tolist()
        try:
            values = group_names(self.tables[name].column(self.group_column).tolist()).tolist()
        except UsageError:
            return None
        # As with labels, `Web` and `web` are one value, under its commonest spelling.
        spellings: dict[object, str] = {}
        for value, _ in [*Counter(in_training).most_common(), *Counter(values).most_common()]:
            spellings.setdefault(label_key(value), value)
        usual = {value: spellings[label_key(value)] for value in set(values)}
        return np.array([usual[value] for value in values])

    def with_held_out(self, seed: int) -> Self:
        """Sets aside rows that no method sees: the validation rows if enough, else 20% of the training rows."""
        tables = dict(self.tables)
        if "validation" in tables and is_large_enough(self.label_ids("validation"), self.label_ids("train")):
            tables["held_out"] = tables.pop("validation")
        else:
            train = tables["train"]
            sides = stratified_split(self.label_ids("train"), seed, ids=text_ids(train.texts))
            tables["train"], tables["held_out"] = map(train.take, sides)
        return replace(self, tables=tables)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps(self.labels.names).encode())
        for name, table in self.tables.items():
            groups = self.groups(name)
            content = [name, table.texts, self.label_ids(name).tolist(), None if groups is None else groups.tolist()]
            digest.update(json.dumps(content).encode())
        return digest.hexdigest()


def _read_tables(data: DataArguments) -> dict[str, Table]:
    given = {
        "train": data.train_file,
        "validation": data.validation_file,
        "test": data.test_file,
        "anti": data.anti_test_file,
    }
    files = {name: path for name, path in given.items() if path is not None}
    tables = {}
    if data.dataset_name is not None and data.dataset_name.startswith(maze.PREFIX):
        files = {name: str(path) for name, path in maze.maze_files(data.dataset_name).items()} | files
    elif data.dataset_name is not None:
        tables = _read_hub(data)
    return tables | {name: read_table(path, data) for name, path in files.items()}


def _read_hub(data: DataArguments) -> dict[str, Table]:
    try:
        loaded = datasets.load_dataset(data.dataset_name, data.dataset_config_name)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"Cannot load the data set {data.dataset_name!r}: {error} Check its name and --dataset_config_name, or "
            "pass a --train_file. Shortcut Maze sets are named like maze/emotion_author."
        ) from error
    if "train" not in loaded:
        raise UsageError(f"{data.dataset_name} has no train split, only {list(loaded)}. Export one as a --train_file.")
    tables = {"train": as_table(loaded["train"], data, source=f"{data.dataset_name} (train)")}
    label = tables["train"].label_column
    for split in loaded.keys() & _HUB_SPLITS.keys() - {"train"}:
        if label not in loaded[split].column_names or set(loaded[split].unique(label)) <= {-1, None}:
            logger.warning("The %s split of %s has no labels, so it is not scored.", split, data.dataset_name)
        else:
            tables[_HUB_SPLITS[split]] = as_table(loaded[split], data, source=f"{data.dataset_name} ({split})")
    return {name: tables[name] for name in _HUB_SPLITS.values() if name in tables}
