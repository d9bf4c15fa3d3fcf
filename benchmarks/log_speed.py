"""The time and memory of reading a large log: `python -m benchmarks.log_speed [flat] [nested]`.

The log has 1,000,000 rows in 100 gzipped files, and a tenth of it is read for comparison. This module imports little,
since a child's peak memory starts from its parent's.
"""

import gzip
import json
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, cast

import pandas as pd

from benchmarks.common import record_cases
from msft_trainer.data.options import ProductionOptions
from msft_trainer.data.table import as_table
from msft_trainer.labelling.production import Production
from msft_trainer.labelling.task import Task
from msft_trainer.models.predictor import Predictor
from msft_trainer.targets import SingleLabel

FILES, ROWS_IN_A_FILE = 100, 10_000
LABELS = ["negative", "positive"]
_WORDS = (
    "the a my order box parcel was is arrived today price size colour shop item again this that very quite good bad "
    "late early broken perfect refund delivery service quality would never always recommend"
)


def write_log(folder: Path, layout: str) -> None:
    """Writes the files `00/part.jsonl.gz` to `99/part.jsonl.gz`. A text has 20 words on average."""
    rng, words = random.Random(0), _WORDS.split()
    for number in range(FILES):
        lines = []
        for row in range(ROWS_IN_A_FILE):
            request = {"text": " ".join(rng.choices(words, k=rng.randint(5, 35))), "lang": "en"}
            response = {"answer": rng.choice(LABELS), "score": round(rng.random(), 4)}
            record: dict[str, Any] = {"time": f"2024-05-01T00:{row % 60:02}:00Z", "id": f"{rng.getrandbits(64):x}"}
            if layout == "nested":
                record |= {"request": request, "response": response}
            else:
                record |= request | response
            lines.append(json.dumps(record))
        path = folder / f"{number:02}" / "part.jsonl.gz"
        path.parent.mkdir()
        path.write_bytes(gzip.compress("\n".join(lines).encode(), compresslevel=1))


def cost_of_reading(source: str) -> dict[str, Any]:
    """Returns the cost of all that `msft fix` does with a log: reading it, merging its copies and taking the pool."""
    train = as_table(pd.DataFrame({"text": ["bad", "good"], "label": LABELS}), ProductionOptions(), source="train")
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        production = Production(source, Task.of(train, SingleLabel(LABELS)), ProductionOptions(), Path(folder))
        production.settle(cast(Predictor, None))  # A log without labels needs no model.
    rows = production.record.logs[1]["rows"]
    return {
        "rows": rows,
        "files": rows // ROWS_IN_A_FILE,
        "cpu_seconds": round(time.process_time() - start, 2),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def measure(layout: str) -> list[dict[str, Any]]:
    """Returns the cost of a tenth of the log and of all of it, each in a fresh process."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        write_log(Path(folder), layout)
        return list(pool.map(cost_of_reading, [f"{folder}/0?", folder]))


if __name__ == "__main__":
    record_cases("log_speed", ["flat", "nested"], measure)
