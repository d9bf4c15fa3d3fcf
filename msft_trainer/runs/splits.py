"""The tables that a recipe names."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import datasets
import numpy as np

from msft_trainer.data import named_sets
from msft_trainer.data.label_names import label_key
from msft_trainer.data.near_copies import copies_of, near_copy_ids
from msft_trainer.data.production import read_production
from msft_trainer.data.table import Table, as_table, read_rows
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import is_large_enough, stratified_split, text_ids
from msft_trainer.plan.dataset_rows import group_names
from msft_trainer.runs.arguments import NO_TRAINING_DATA, DataArguments
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.starting_model import starting_problem_type, starting_target
from msft_trainer.shortcuts import Shortcut
from msft_trainer.targets import Target
from msft_trainer.targets.choice import target_of

logger = logging.getLogger(__name__)

_HUB_SPLITS = {
    "validation": ("validation", "dev", "valid", "val", "validation_matched"),
    "test": ("test", "test_matched"),
    "anti": ("anti_test",),
}

Reader = Callable[[DataArguments], Table | None]


@dataclass
class Splits:
    """`tables` always has `train`, and may have `validation`, `held_out`, `test`, `anti` and `production`."""

    tables: dict[str, Table]
    target: Target
    group_column: str | None
    shortcuts: Sequence[Shortcut] = ()
    """Findings whose groups count as well."""

    @classmethod
    def of(cls, recipe: Recipe, resume: str | None = None) -> Self:
        """With each label on the output that the checkpoint, or the model to start from, has it on."""
        name = recipe.model.model_name_or_path
        kind = starting_problem_type(name, resume)
        splits = cls.load(replace(recipe.data, problem_type=recipe.data.problem_type or kind))
        splits = splits.grouped_by(recipe)
        splits.target = starting_target(name, splits.target, splits.tables["train"], resume)
        if recipe.data.production_file is not None:
            production = splits.read_production(recipe.data.production_file, recipe.data)
            if not production.is_labelled.any():
                raise UsageError(f"No row of {production.source} has a label. `msft fix` picks the ones to label.")
            splits.tables["production"] = production.take(np.flatnonzero(production.is_labelled))
        # Fail now, and not after the training.
        for split in splits.tables:
            splits.labels(split)
            splits.groups(split)
        return splits

    @classmethod
    def load(cls, data: DataArguments) -> Self:
        if not data.has_training_rows:
            raise UsageError(NO_TRAINING_DATA)
        readers = _readers(data)
        train = readers.pop("train")(data)
        assert train is not None
        target = target_of(train, data.problem_type)
        # A small test file may show too little of its labels to tell what kind they are.
        alike = replace(data, problem_type=target.kind, label_delimiter=train.label_delimiter)
        tables = {"train": train} | {name: table for name, read in readers.items() if (table := read(alike))}
        for table in tables.values():
            if len(table.text_columns) != len(train.text_columns):
                raise UsageError(
                    f"{table.source} has other text columns than the training data. Set --text_column_names."
                )
        sizes = {"train": data.max_train_samples, "test": data.max_predict_samples, "anti": data.max_predict_samples}
        tables |= {name: tables[name].sample(size) for name, size in sizes.items() if size and name in tables}
        return cls(tables, target, data.group_column_name)

    def read_production(self, rows: Any, data: DataArguments) -> Table:
        return read_production(rows, self.tables["train"], data, self.target.kind, self.target.names)

    def grouped_by(self, recipe: Recipe) -> Self:
        return replace(self, shortcuts=[each.fitted(self.tables["train"]) for each in recipe.method.grouping_shortcuts])

    def labels(self, name: str) -> np.ndarray:
        return self.target.encode(self.tables[name])

    def strata(self, name: str) -> np.ndarray:
        return self.target.strata(self.labels(name))

    def groups(self, name: str) -> np.ndarray | None:
        """Each row's value in the group column, and its group by each finding. Only training rows must have one."""
        table = self.tables[name]
        try:
            parts = [shortcut.groups(table) for shortcut in self.shortcuts]
            parts += [self._column_values(table, self.group_column)] if self.group_column else []
        except UsageError:
            if name == "train":
                raise
            return None
        return np.array([" + ".join(row) for row in zip(*parts, strict=True)]) if parts else None

    def _column_values(self, table: Table, column: str) -> list[str]:
        in_training, values = (
            group_names(each.column(column).tolist()).tolist() for each in (self.tables["train"], table)
        )
        # As with labels, `Web` and `web` are one value, under its commonest spelling.
        spellings: dict[object, str] = {}
        for value, _ in [*Counter(in_training).most_common(), *Counter(values).most_common()]:
            spellings.setdefault(label_key(value), value)
        usual = {value: spellings[label_key(value)] for value in set(values)}
        return [usual[value] for value in values]

    def with_held_out(self, seed: int, *, any_validation: bool = False, near_copies: bool = True) -> Self:
        """Sets aside rows that no method sees: the validation rows if enough, else 20% of the training rows."""
        tables, train = dict(self.tables), self.tables["train"]
        if "validation" in tables:
            is_new = ~(copies_of(train.texts, tables["validation"].texts) & near_copies)
            if not is_new.all():
                logger.warning("Validation rows that are also training rows, and were dropped: %d.", (~is_new).sum())
            validation, strata = (
                tables.pop("validation").take(np.flatnonzero(is_new)),
                self.strata("validation")[is_new],
            )
            if len(np.unique(strata)) > 1 if any_validation else is_large_enough(strata, self.strata("train")):
                return replace(self, tables=tables | {"held_out": validation})
            logger.warning("The validation rows are too few, so a fifth of the training rows are held out.")
            tables |= {"validation": validation} if is_new.any() else {}
        sides = stratified_split(
            self.strata("train"), seed, ids=(near_copy_ids if near_copies else text_ids)(train.texts)
        )
        tables["train"], tables["held_out"] = map(train.take, sides)
        return replace(self, tables=tables)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps(self.target.names).encode() + self.target.stamp().get("target", "").encode())
        for name, table in self.tables.items():
            groups = self.groups(name)
            content = [name, table.texts, self.labels(name).tolist(), None if groups is None else groups.tolist()]
            digest.update(json.dumps(content).encode())
        return digest.hexdigest()


def _readers(data: DataArguments) -> dict[str, Reader]:
    given = {
        "train": data.train_file,
        "validation": data.validation_file,
        "test": data.test_file,
        "anti": data.anti_test_file,
    }
    files = {name: path for name, path in given.items() if path is not None}
    readers = {}
    if data.dataset_name is not None and data.dataset_name.startswith(named_sets.PREFIXES):
        files = {name: str(path) for name, path in named_sets.named_files(data.dataset_name).items()} | files
    elif data.dataset_name is not None:
        readers = _hub_readers(data)
    return readers | {name: partial(read_rows, rows, source=f"The {name} data") for name, rows in files.items()}


def _hub_readers(data: DataArguments) -> dict[str, Reader]:
    try:
        loaded = datasets.load_dataset(data.dataset_name, data.dataset_config_name)
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"Cannot load the data set {data.dataset_name!r}: {error} Check its name and --dataset_config_name, or "
            "pass a --train_file. Shortcut Maze sets are named like maze/emotion_author."
        ) from error
    if "train" not in loaded:
        raise UsageError(f"{data.dataset_name} has no train split, only {list(loaded)}. Export one as a --train_file.")
    label_columns: list[str] = []

    def read(split: str, options: DataArguments) -> Table | None:
        rows = loaded[split]
        if any(
            name not in rows.column_names or all(cell in (-1, None) for cell in rows[name]) for name in label_columns
        ):
            logger.warning("The %s split of %s has no labels, so it is not scored.", split, data.dataset_name)
            return None
        table = as_table(rows, options, source=f"{data.dataset_name} ({split})")
        label_columns[:] = table.label_columns
        return table

    found = {name: next((split for split in splits if split in loaded), None) for name, splits in _HUB_SPLITS.items()}
    if unread := [split for split in loaded if split not in ("train", *found.values())]:
        logger.warning(
            "%s also has %s, left unread. To score one, export it as a --test_file.", data.dataset_name, unread
        )
    return {name: partial(read, split) for name, split in {"train": "train", **found}.items() if split}
