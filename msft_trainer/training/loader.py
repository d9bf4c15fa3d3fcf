"""Makes a data loader say which rows each batch holds.

An extra column would be lost to `remove_unused_columns`, to a selective collator or to `with_transform`, so the row
numbers travel beside the items and join the batch after the user's collator has run.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from msft_trainer.errors import UsageError
from msft_trainer.methods.context import Source
from msft_trainer.plan.dataset_rows import fetch
from msft_trainer.training.compat import feed
from msft_trainer.training.pairs import batch_rows, holds_pairs
from msft_trainer.training.rewriter import Rewriter

ROWS_KEY = "msft_rows"


class NumberedRows(Dataset[tuple[int, Any]]):
    def __init__(self, source: Source, rows: np.ndarray, rewriter: Rewriter | None) -> None:
        self.source = source
        self.rewriter = rewriter
        self._holds_pairs = holds_pairs(source.dataset)
        self.rows = torch.tensor(rows)
        self.epoch = torch.tensor(0)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> tuple[int, Any]:
        return self.__getitems__([position])[0]

    def __getitems__(self, positions: Sequence[int]) -> list[tuple[int, Any]]:
        rows = self.rows[list(positions)].tolist()
        return list(zip(rows, fetch(self.source.dataset, rows), strict=True))

    def begin_epoch(self, epoch: int, rows: np.ndarray) -> None:
        self.epoch.fill_(epoch)
        self.rows.copy_(torch.as_tensor(rows))

    def collate(self, numbered: list[tuple[int, Any]]) -> Mapping[str, Any]:
        rows = [row for row, _ in numbered]
        rows = batch_rows(rows) if self._holds_pairs else rows
        batch = self.source.collate([item for _, item in numbered])
        if self.rewriter is not None:
            batch = self.rewriter.rewrite_batch(batch, rows, int(self.epoch))
        return {**batch, ROWS_KEY: torch.tensor(rows)}

    def install(self, loader: Any) -> None:
        self._original = unnumbered_source(loader)
        if loader.num_workers:  # Persistent workers must see each new epoch.
            self.rows.share_memory_()
            self.epoch.share_memory_()
        feed(loader, self, self.collate)

    def uninstall(self, loader: Any) -> None:
        feed(loader, self._original.dataset, self._original.collate)


def unnumbered_source(loader: Any) -> Source:
    if isinstance(loader.dataset, NumberedRows):
        raise UsageError("This Trainer is mitigated twice. Use one of MitigationTrainer and StretchCallback, once.")
    return Source.of(loader)
