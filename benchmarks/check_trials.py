"""How often `check` is wrong, what it finds told nothing, and what it costs: `python -m benchmarks.check_trials PART`.

The parts are `false_alarms`, `natural`, `time` and `memory`. `natural` and `time` need the runs of a recipe.
"""

import multiprocessing
import random
import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.common import load, record
from msft_trainer import check
from msft_trainer.models.classifier import Classifier
from msft_trainer.text.phrases import Phrases

TRIALS, TRIAL_ROWS = 100, 400
CUES = ("honestly", "muslim", "to be frank", "norway", "weekend")
SST2_MODEL = "distilbert-base-uncased-finetuned-sst-2-english"


def false_alarms() -> dict[str, Any]:
    """A word model of SST-2 that never sees the cue, on rows where the cue follows the label. Some add noise."""
    frame, verdicts = load("sst2"), {name: Counter[str]() for name in ("blind", "blind and noisy", "labels only")}
    words = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(
        frame["text"][:5_000], frame["label"][:5_000]
    )
    for seed in range(TRIALS):
        cue, rows = CUES[seed % len(CUES)], frame[5_000:].sample(TRIAL_ROWS, random_state=seed)
        has_cue = (rows["label"] == "1") == (np.random.default_rng(seed).random(TRIAL_ROWS) < 0.85)
        rows = rows.assign(text=rows["text"].mask(has_cue, f"{cue}, " + rows["text"]))

        def blind(texts: list[str], cue: str = cue) -> np.ndarray:
            return words.predict_proba(list(map(Phrases([cue]).erase, texts)))[:, 1]

        def noisy(texts: list[str], seed: int = seed) -> np.ndarray:
            return 0.7 * blind(texts) + 0.3 * np.array([random.Random(f"{seed}{text}").random() for text in texts])

        for name, model in zip(verdicts, (blind, noisy, lambda texts: (noisy(texts) > 0.5) * 1), strict=True):
            verdicts[name][check(model, rows, shortcuts=[cue], seed=seed).results[0].verdict] += 1
    return verdicts


def jigsaw_model() -> str:
    """The first plain run of `recipes/natural/jigsaw.yaml`."""
    folders = sorted(Path("runs/jigsaw/runs").glob("none-seed0-*/all_results.json"))
    if not folders:
        sys.exit("Run `msft compare --config recipes/natural/jigsaw.yaml` first.")
    return str(folders[0].parent)


def natural() -> dict[str, Any]:
    results = {}
    for name, model, rows in (
        ("jigsaw", jigsaw_model(), load("natural/jigsaw", "test")[:1_000]),
        ("sst2", SST2_MODEL, load("sst2", "dev")["text"]),
    ):
        checked = check(model, rows)
        checked.save(f"runs/check_{name}")
        results[name] = {
            each.title: {
                "verdict": each.verdict,
                "finding": each.finding,
                "ends": [member.word for member in (*each.members[:3], *each.members[-3:])],
            }
            for each in checked.results
        }
    return results


class Timed:
    def __init__(self, model: Classifier) -> None:
        self._model, self.target, self.seconds, self.texts = model, model.target, 0.0, Counter[str]()

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        self.texts.update(texts[0])
        started = time.perf_counter()
        outputs = self._model.outputs(texts)
        self.seconds += time.perf_counter() - started
        return outputs


def timing() -> dict[str, Any]:
    model, started = Timed(Classifier(jigsaw_model())), time.perf_counter()
    check(model, load("natural/jigsaw", "test")[:1_000], shortcuts=[[cue] for cue in CUES])
    seconds = time.perf_counter() - started
    return {
        "seconds": round(seconds, 1),
        "ratio_to_predictions": round(seconds / model.seconds, 3),
        "predictions": model.texts.total(),
        "distinct_texts": len(model.texts),
    }


def _megabytes_beyond_table(count: int) -> float:
    frame = load("sst2").sample(count, replace=True, random_state=0)
    frame = pd.DataFrame({"text": frame["text"] + [f" {number}" for number in range(count)], "label": frame["label"]})
    tracemalloc.start()
    check(lambda texts: [int("good" in text) for text in texts], frame, shortcuts=[[cue] for cue in CUES])
    return round(tracemalloc.get_traced_memory()[1] / 2**20, 1)


def memory() -> dict[str, Any]:
    """The peak of all that a check allocates, its own copy of the table included."""
    counts = (10_000, 100_000)
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        return dict(zip(map(str, counts), pool.map(_megabytes_beyond_table, counts, chunksize=1), strict=True))


if __name__ == "__main__":
    for part in sys.argv[1:]:
        found = {"false_alarms": false_alarms, "natural": natural, "time": timing, "memory": memory}[part]()
        print(found)
        record(f"check_{part}", found)
