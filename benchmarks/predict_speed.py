"""What `msft predict` runs, beside `pipeline`: `python -m benchmarks.predict_speed MODEL MAZE_SET`.

Both sides are loaded first, and then label the same test rows in turns.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from transformers import pipeline

from benchmarks.common import load, record
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.hardware import keep_freed_memory

BATCH_SIZES = (1, 4, 16, 64)
ROWS, ROUNDS = 500, 3


def sides(model: str, texts: list[str]) -> dict[str, Callable[[], list[str]]]:
    stock = pipeline("text-classification", model)

    def theirs(batch_size: int) -> list[str]:
        return [answer["label"] for answer in stock(texts, batch_size=batch_size, truncation=True)]

    def ours(classifier: Classifier) -> list[str]:
        return [classifier.target.names[number] for number in classifier.outputs([texts]).argmax(axis=1)]

    return {
        **{f"pipeline, batches of {size}": partial(theirs, size) for size in BATCH_SIZES},
        "msft predict": partial(ours, Classifier(model)),
        "msft predict --bf16": partial(ours, Classifier(model, bf16=True)),
    }


def main(model: str, name: str) -> None:
    keep_freed_memory()
    labellers = sides(model, load(name, "test")["text"].tolist()[:ROWS])
    seconds: dict[str, list[float]] = {side: [] for side in labellers}
    labels = {}
    for side in list(labellers) * ROUNDS:
        started = time.perf_counter()
        labels[side] = np.array(labellers[side]())
        seconds[side].append(time.perf_counter() - started)
    best = min((side for side in labellers if side.startswith("pipeline")), key=lambda side: median(seconds[side]))
    results = {
        side: {
            "seconds": round(median(seconds[side]), 2),
            "speed_up": round(median(seconds[best]) / median(seconds[side]), 2),
            "other_labels": int((labels[side] != labels[best]).sum()),
        }
        for side in labellers
    }
    print(*results.items(), sep="\n")
    record(f"predict_speed_{name}", results)


if __name__ == "__main__":
    main(*sys.argv[1:])
