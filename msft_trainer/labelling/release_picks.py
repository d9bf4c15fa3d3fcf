"""Brings `picked.json`, in which version 0.2 kept the weights of a sheet's rows, into the record."""

import json
from pathlib import Path

import numpy as np

from msft_trainer.errors import UsageError
from msft_trainer.labelling.pool import POOL_ROWS, Pool
from msft_trainer.labelling.record import Draw, Record

PICKS_FILE = "picked.json"


def adopt_picks(record: Record, folder: Path) -> None:
    """Adds a log that has only the picked rows, and their rounds."""
    path = folder / PICKS_FILE
    try:
        picked = json.loads(path.read_bytes())["rows"]
        rows = [tuple(each["texts"]) for each in picked]
        weights = np.array([each["weight"] for each in picked], dtype=float)
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{path} is damaged, or is not from `msft fix`. Move it away.") from error
    if not rows or len(rows[0]) != len(record.task.text_columns):
        return

    pool = Pool(rows, weights, [{} for _ in rows])
    record.add_log(1, {"source": PICKS_FILE, "rows": len(rows), "pool": pool.save(record.path.parent)})
    left = max(_pool_rows(folder), len(rows))
    for places in _rounds(weights):
        chances = np.minimum(len(places) / left / weights[places], 1).tolist()
        record.add_round(1, [Draw(rows[place], 1.0, chance) for place, chance in zip(places, chances, strict=True)])
        left -= len(places)


def _pool_rows(folder: Path) -> int:
    """Returns how many rows the picks were drawn from, which the report has if it was the last to write a sheet."""
    try:
        return int(json.loads((folder / "fix.json").read_bytes())["sheet"]["drawn_from"])
    except (OSError, ValueError, LookupError, TypeError):
        return POOL_ROWS


def _rounds(weights: np.ndarray) -> list[np.ndarray]:
    """Returns the rows of each round. The file does not mark them, but each round's weights have a mean of 1."""
    is_end = np.isclose(np.cumsum(weights - 1), 0, atol=1e-6)[:-1]
    is_among_equals = np.isclose(weights[:-1], 1) & np.isclose(weights[1:], 1)
    return np.split(np.arange(len(weights)), np.flatnonzero(is_end & ~is_among_equals) + 1)
