"""Reads tokens, labels and group values out of any data set that a Trainer accepts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import datasets
import numpy as np
import pandas as pd
import pyarrow.compute as pc
from torch.utils.data import Dataset
from tqdm.auto import tqdm

from msft_trainer.errors import UsageError
from msft_trainer.plan.token_rows import CHUNK_ROWS, TokenRows

Collate = Callable[[list[Any]], Mapping[str, Any]]
LABEL_KEYS = ("labels", "label", "label_ids")
_BATCH_SIZE = 64


@dataclass
class _Piece:
    tokens: np.ndarray
    lengths: np.ndarray
    labels: list[Any] | None
    vectors: np.ndarray | None = None


class Joined(Dataset[Any]):
    """The training rows, and then those that a method adds. The later ones may lack columns that no model reads."""

    def __init__(self, own: Any, added: Any) -> None:
        self.parts = (own, added)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, row: int) -> Any:
        own, added = self.parts
        return fetch(own, [int(row)])[0] if row < len(own) else fetch(added, [int(row) - len(own)])[0]


def read_rows(dataset: Any, collate: Collate | None = None) -> TokenRows:
    """The rows as `collate` batches them or, without it, as the data set holds them."""
    return _joined(_read_pieces(dataset, collate, (), progress=False))


def read_labelled_rows(
    dataset: Any, collate: Collate | None, label_keys: Sequence[str], *, progress: bool = False
) -> tuple[TokenRows, list[Any]]:
    """`read_rows`, and each row's label as it stands under one of `label_keys`."""
    pieces = _read_pieces(dataset, collate, label_keys, progress)
    return _joined(pieces), _label_values(pieces, label_keys)


def _read_pieces(dataset: Any, collate: Collate | None, label_keys: Sequence[str], progress: bool) -> list[_Piece]:
    if not len(dataset):
        raise UsageError("The data set has no rows. Check the filter or the split that made it.")
    if isinstance(dataset, Joined):
        return [piece for part in dataset.parts for piece in _read_pieces(part, collate, label_keys, progress)]
    if collate is not None:
        pieces = (_read_batch(collate(items), label_keys) for items in _item_batches(dataset))
    elif _is_plain_arrow(dataset) and "input_ids" in dataset.column_names:
        pieces = (_read_arrow(table, label_keys) for table in dataset.with_format("arrow").iter(CHUNK_ROWS))
    else:
        pieces = (_read_items(items, label_keys) for items in _item_batches(dataset))

    read = []
    with tqdm(total=len(dataset), desc="Planning", unit="row", disable=not progress, leave=False) as bar:
        for piece in pieces:
            read.append(piece)
            bar.update(len(piece.lengths))
    if (count := sum(len(piece.lengths) for piece in read)) != len(dataset):
        raise UsageError(
            f"The collator turned {len(dataset)} rows into {count}. It must give one batch row per data set row: "
            "filter the data set beforehand, and do not pack rows together."
        )
    return read


def read_column(dataset: Any, name: str) -> np.ndarray:
    """The values of a group column, as text."""
    return group_names(column_values(dataset, name))


def column_values(dataset: Any, name: str) -> list[Any]:
    if isinstance(dataset, Joined):
        own, added = dataset.parts
        with suppress(UsageError):
            return [*column_values(own, name), *column_values(added, name)]
        return [*column_values(own, name), *[None] * len(added)]
    if isinstance(dataset, datasets.Dataset) and name in dataset.column_names:
        return dataset.with_format("arrow", columns=[name])[:][name].to_pylist()
    first = dataset[0]
    if not isinstance(first, Mapping) or name not in first:
        columns = list(first) if isinstance(first, Mapping) else []
        raise UsageError(
            f"The column {name!r} is not in the data set, whose rows hold {columns}. Keep it when you tokenize. Groups "
            "can also be given as one value per row, in PlanConfig(groups=[...])."
        )
    return [dataset[index][name] for index in range(len(dataset))]


def group_names(values: Sequence[Any]) -> np.ndarray:
    def name(value: Any) -> str:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple | set):  # A row in several groups is in the group of that combination.
            return " + ".join(sorted(set(map(name, value)))) or "(none)"
        if pd.isna(value):
            return "(missing)"
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip() or "(missing)"

    return np.array([name(value) for value in values])


def fetch(dataset: Any, indices: Sequence[int]) -> list[Any]:
    """Items as a DataLoader would get them."""
    if getattr(dataset, "__getitems__", None):
        return dataset.__getitems__(list(indices))
    return [dataset[index] for index in indices]


def _is_plain_arrow(dataset: Any) -> bool:
    return isinstance(dataset, datasets.Dataset) and dataset.format["type"] != "custom"


def _item_batches(dataset: Any) -> Iterator[list[Any]]:
    for start in range(0, len(dataset), _BATCH_SIZE):
        yield fetch(dataset, range(start, min(start + _BATCH_SIZE, len(dataset))))


def _as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    return np.asarray(values)


def _first_key(keys: Sequence[str], available: Any) -> str | None:
    return next((key for key in keys if key in available), None)


def _read_arrow(table: Any, label_keys: Sequence[str]) -> _Piece:
    tokens = pc.list_flatten(table["input_ids"]).to_numpy()
    lengths = pc.list_value_length(table["input_ids"]).to_numpy()
    if "attention_mask" in table.column_names:
        mask = pc.list_flatten(table["attention_mask"]).to_numpy().astype(bool)
        tokens = tokens[mask]
        lengths = np.bincount(np.repeat(np.arange(len(lengths)), lengths)[mask], minlength=len(lengths))
    key = _first_key(label_keys, table.column_names)
    return _Piece(tokens.astype(np.int32), lengths, table[key].to_pylist() if key else None)


def _read_items(items: list[Any], label_keys: Sequence[str]) -> _Piece:
    items = [item if isinstance(item, Mapping) else getattr(item, "__dict__", {}) for item in items]
    return _read_batch({key: [item[key] for item in items] for key in items[0]}, label_keys)


def _read_batch(batch: Mapping[str, Any], label_keys: Sequence[str]) -> _Piece:
    input_key = next((key for key in ("inputs_embeds", "input_ids") if batch.get(key) is not None), None)
    if input_key is None:
        raise UsageError(
            f"The rows hold {list(batch)}, but neither input_ids nor inputs_embeds. Tokenize the data set first. If "
            "a transform or the collator tokenizes, set remove_unused_columns=False so that it gets the text."
        )
    inputs = [_as_array(row) for row in batch[input_key]]
    if batch.get("attention_mask") is not None:
        inputs = [row[_as_array(mask) != 0] for row, mask in zip(inputs, batch["attention_mask"], strict=True)]
    key = _first_key(label_keys, batch)
    labels = [_as_array(label).tolist() for label in batch[key]] if key else None
    if input_key == "input_ids":
        return _Piece(np.concatenate(inputs).astype(np.int32), np.array([len(row) for row in inputs]), labels)
    vectors = np.stack([row.sum(axis=0) / max(len(row), 1) for row in inputs]).astype(np.float32)
    return _Piece(np.empty(0, np.int32), np.zeros(len(inputs), np.int64), labels, vectors)


def _joined(pieces: list[_Piece]) -> TokenRows:
    rows = TokenRows.from_lengths(
        np.concatenate([piece.tokens for piece in pieces]), np.concatenate([piece.lengths for piece in pieces])
    )
    if vectors := [piece.vectors for piece in pieces if piece.vectors is not None]:
        rows.vectors = np.concatenate(vectors)
    return rows


def _label_values(pieces: list[_Piece], label_keys: Sequence[str]) -> list[Any]:
    if any(piece.labels is None for piece in pieces):
        raise UsageError(
            f"The rows have no label column (looked for {', '.join(label_keys)}). Rename yours, as in "
            "dataset.rename_column('target', 'label'), and make sure that the collator passes it on."
        )
    labels = [label for piece in pieces for label in piece.labels or []]
    is_column = all(isinstance(label, list) and len(label) == 1 for label in labels)
    return [label for (label,) in labels] if is_column else labels
