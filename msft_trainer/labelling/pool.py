"""The distinct texts of a log from which rows are drawn, each with a weight that stands for the traffic."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from msft_trainer.data.output import write_json
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.sampling import inclusion_chances, systematic_sample
from msft_trainer.labelling.task import Texts, digest_of

POOL_ROWS = 5_000
FOLDER = "pools"
_FORMAT_VERSION = 1
_HASHED_AT_ONCE = 20_000
"""Hashing copies the texts, so a large log is hashed in parts."""


@dataclass
class Pool:
    """All of a log's distinct texts or, of a large log, a sample in which a common text has the better chance."""

    rows: list[Texts]
    weights: np.ndarray
    """Each text's copies in the log, over its chance of being in the pool."""
    other_cells: list[dict[str, str]]
    """The other columns of each text's first copy, to show on a sheet."""

    @classmethod
    def of(cls, log: Table, shown_columns: list[str]) -> Self:
        """Samples by a hash of each text, so that a log in another order, or a little longer, has the same pool."""
        texts = log.frame[log.text_columns]
        parts = (texts.iloc[start : start + _HASHED_AT_ONCE] for start in range(0, len(texts), _HASHED_AT_ONCE))
        hashes = np.concatenate([pd.util.hash_pandas_object(part, index=False).to_numpy() for part in parts])
        distinct, first_rows, copies = np.unique(hashes, return_index=True, return_counts=True)
        chances = inclusion_chances(copies, POOL_ROWS)
        is_kept = distinct / 2.0**64 < chances

        kept = log.frame.iloc[first_rows[is_kept]]
        rows = list(kept[log.text_columns].itertuples(index=False, name=None))
        other_cells = [{name: _as_text(cell) for name, cell in row.items()} for row in kept.to_dict("records")]
        shown_cells = [{name: cells[name] for name in shown_columns} for cells in other_cells]
        return cls(rows, (copies / chances)[is_kept], shown_cells)

    def take(self, places: np.ndarray) -> "Pool":
        rows = [self.rows[place] for place in places]
        return Pool(rows, self.weights[places], [self.other_cells[place] for place in places])

    def sample(self, size: int, seed: int) -> "Pool":
        """Returns at most so many of its texts, with weights that stand for the same traffic."""
        chances = inclusion_chances(self.weights, size)
        places = systematic_sample(chances, np.random.default_rng(seed))
        sample = self.take(places)
        sample.weights = sample.weights / chances[places]
        return sample

    def share_in(self, other: "Pool") -> float:
        """Returns the share of its texts that the other pool has too."""
        return len(set(self.rows) & set(other.rows)) / len(self.rows)

    def save(self, folder: Path) -> str:
        """Writes it under a name of its own, and returns its path from the folder."""
        content = {"rows": self.rows, "weights": self.weights.tolist(), "other_cells": self.other_cells}
        name = f"{FOLDER}/{digest_of(json.dumps(content))}.json"
        write_json(folder / name, {"format_version": _FORMAT_VERSION, **content}, indent=None)
        return name

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            return cls([tuple(row) for row in stored["rows"]], np.array(stored["weights"]), stored["other_cells"])
        except (OSError, ValueError, LookupError) as error:
            raise UsageError(
                f"{path} is missing or damaged. It held the rows that the sheet was drawn from. Restore it, or give "
                "the log itself as --production_file. Your labels are kept."
            ) from error


def _as_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return str(cell).encode(errors="replace").decode()
