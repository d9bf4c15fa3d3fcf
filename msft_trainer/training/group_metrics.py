"""The worst group's and the group-balanced figures of an evaluation."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import Trainer

from msft_trainer.errors import UsageError
from msft_trainer.methods.context import label_keys
from msft_trainer.plan import Plan
from msft_trainer.plan.dataset_rows import read_labelled_rows
from msft_trainer.targets.base import MIN_CELL_ROWS, scored_cells
from msft_trainer.training.compat import wrapped
from msft_trainer.training.loader import ROWS_KEY, NumberedRows, unnumbered_source

logger = logging.getLogger(__name__)

GROUP_METRICS = ("worst_group_", "group_balanced_")


class GroupMetrics:
    """It sees the logits before `preprocess_logits_for_metrics`, and the rows in whatever order they come."""

    def __init__(self, trainer: Trainer, plan: Plan, dataset: Any, loader: Any) -> None:
        self._trainer, self._target, self._loader = trainer, plan.target, loader
        self._source = unnumbered_source(loader)
        self._groups = plan.assign(dataset)
        values = read_labelled_rows(self._source.dataset, self._source.collate, label_keys(trainer))[1]
        self._labels = plan.target.from_values(values)
        self._seen: list[tuple[np.ndarray, np.ndarray]] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        numbered = NumberedRows(self._source, np.arange(len(self._labels)), None)
        numbered.install(self._loader)
        try:
            with wrapped(self._trainer, "prediction_step", self._step):
                yield
        finally:
            numbered.uninstall(self._loader)

    def figures(self) -> dict[str, float]:
        rows, predictions = map(np.concatenate, zip(*self._seen, strict=True))
        groups, labels = self._groups[rows], self._labels[rows]
        every_cell = scored_cells(groups, self._target.strata(labels), min_rows=1)
        cells = [cell for cell in every_cell if len(cell) >= MIN_CELL_ROWS]
        if cells and len(cells) < len(every_cell) and self._trainer.is_world_process_zero():
            logger.warning(
                "The group metrics leave out %d of %d (group, label) cells, which have fewer than %d rows. Those are "
                "often the rows that a shortcut gets wrong: evaluate on more of them.",
                len(every_cell) - len(cells),
                len(every_cell),
                MIN_CELL_ROWS,
            )
        return self._target.group_figures(labels, predictions, cells or every_cell)

    def _step(
        self, step: Callable[..., Any], model: Any, inputs: Any, prediction_loss_only: bool, **kwargs: Any
    ) -> Any:
        inputs = dict(inputs)
        rows = inputs.pop(ROWS_KEY).to(self._trainer.args.device)
        loss, outputs, labels = step(model, inputs, False, **kwargs)
        logits = outputs[0] if isinstance(outputs, tuple | list) else outputs
        if not torch.is_tensor(logits) or len(logits) != len(rows):
            raise UsageError("The group metrics need one row of logits per row. Return them from prediction_step.")
        predictions = self._target.from_logits(logits.float()).to(rows.device)
        gathered = self._trainer.accelerator.gather_for_metrics((rows, predictions))
        self._seen.append((gathered[0].cpu().numpy(), gathered[1].cpu().numpy()))
        return (loss, None, None) if prediction_loss_only else (loss, outputs, labels)
