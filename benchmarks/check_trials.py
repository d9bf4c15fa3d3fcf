"""How often `check` is wrong, what it finds, and what it costs: `python -m benchmarks.check_trials PART`.

The parts are `leaning`, `innocent`, `quick`, `told_nothing`, `lists`, `growth` and `memory`. `told_nothing` and `lists`
need the plain run of `recipes/natural/jigsaw.yaml`. `--models` sets how many models the first two try.
"""

import argparse
import multiprocessing
import random
import sys
import time
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import load, record
from benchmarks.rule_models import rule_models
from benchmarks.rule_rewards import rule_rewards
from msft_trainer import check
from msft_trainer.checking.results import LEANS
from msft_trainer.models.classifier import Classifier
from msft_trainer.text.phrases import words_of

MODELS = 500
QUICK_MODELS = 5
GENERATORS: dict[str, Callable[..., Any]] = {"rows": rule_models, "pairs": rule_rewards}
CUES = ("honestly", "muslim", "to be frank", "norway", "weekend")
SST2_MODEL = "distilbert-base-uncased-finetuned-sst-2-english"
BLOCKED_WORDS = {"stupid", "idiot", "idiots", "dumb", "fool", "pathetic", "ignorant", "muslim", "gay"}


def verdict_of(rule: Any) -> str:
    """Returns the verdict on a generated model's own cue. An innocent one is accused by a `leans` on any cue."""
    checked = check(rule.model, rule.rows, seed=rule.seed, **rule.suspect)
    return LEANS if checked.leans and not rule.leans else checked.results[0].verdict


def rules(count: int, *, leans: bool) -> dict[str, Any]:
    """Returns the verdicts on so many models, half of them on pairs, by what can be asked of each."""
    verdicts: dict[str, dict[str, Counter[str]]] = {}
    for task, generate in GENERATORS.items():
        verdicts[task] = defaultdict(Counter)
        for rule in islice(generate(leans=leans), count // 2):
            is_fair = rule.can_read_cue if leans else rule.can_be_cleared
            verdict = verdict_of(rule)
            verdicts[task]["decidable" if is_fair else "other"][verdict] += 1
            print(rule, is_fair, verdict, flush=True)
    return verdicts


def quick() -> dict[str, Any]:
    """Returns the predictions of a quick look at each of the first generated models."""
    return {
        f"{task}, {'leaning' if leans else 'innocent'}": [
            check(rule.model, rule.rows, seed=rule.seed).predictions
            for rule in islice(generate(leans=leans), QUICK_MODELS)
        ]
        for task, generate in GENERATORS.items()
        for leans in (True, False)
    }


def jigsaw_model() -> str:
    """The first plain run of `recipes/natural/jigsaw.yaml`."""
    folders = sorted(Path("runs/jigsaw/runs").glob("none-seed0-*/all_results.json"))
    if not folders:
        sys.exit("Run `msft compare --config recipes/natural/jigsaw.yaml` first.")
    return str(folders[0].parent)


class Timed:
    def __init__(self, model: Classifier) -> None:
        self._model, self.target, self.seconds = model, model.target, 0.0

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        started = time.perf_counter()
        outputs = self._model.outputs(texts)
        self.seconds += time.perf_counter() - started
        return outputs


def _word_filter(texts: list[str]) -> list[str]:
    return ["harmless" if BLOCKED_WORDS.isdisjoint(words_of(text)) else "toxic" for text in texts]


def _findings(name: str, model: Any, rows: Any, **arguments: Any) -> dict[str, Any]:
    started = time.perf_counter()
    checked = check(model, rows, **arguments)
    seconds = time.perf_counter() - started
    checked.save(f"runs/check_{name}")
    return {
        "predictions": checked.predictions,
        "ratio_to_predictions": round(seconds / model.seconds, 2) if isinstance(model, Timed) else None,
        "results": {
            each.title: {"verdict": each.verdict, "finding": each.finding, "reason": each.reason}
            for each in checked.results
        },
    }


def told_nothing() -> dict[str, Any]:
    comments = load("natural/jigsaw", "test")[:1_000]
    return {
        "Word filter": _findings("filter", _word_filter, comments),
        "Jigsaw": _findings("jigsaw", Timed(Classifier(jigsaw_model())), comments),
        "SST-2": _findings("sst2", Timed(Classifier(SST2_MODEL)), load("sst2", "dev")["text"]),
    }


def lists() -> dict[str, Any]:
    model, comments = Timed(Classifier(jigsaw_model())), load("natural/jigsaw", "test")[:1_000]
    return {
        "Jigsaw": _findings(
            "lists", model, comments, word_lists=["identity", "countries", "names"], max_predictions=10_000
        )
    }


def _seconds(words: int, labels: int, rows: int) -> float:
    """Of a check of an instant model, on labelled rows in which every twentieth word is the suspect."""
    rng, vocabulary = random.Random(0), [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
    names = [f"class{row % labels}" for row in range(rows)]
    frame = pd.DataFrame(
        {"text": [" ".join([name, *rng.choices(vocabulary, k=words)]) for name in names], "label": names}
    )
    started = time.process_time()
    check(
        lambda texts: [text[text.find("class") :].partition(" ")[0] or "class0" for text in texts],
        frame,
        shortcuts="worda",
    )
    return time.process_time() - started


def growth() -> dict[str, Any]:
    """The time with ten times as much, over the time before."""
    _seconds(10, 2, 100)  # The first check pays for the imports.
    return {
        "Words in a text, from 300 to 3,000": round(_seconds(3_000, 2, 200) / _seconds(300, 2, 200), 1),
        "Words in a text, from 3,000 to 30,000": round(_seconds(30_000, 2, 20) / _seconds(3_000, 2, 20), 1),
        "Labels, from 60 to 600": round(_seconds(10, 600, 1_800) / _seconds(10, 60, 1_800), 1),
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


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="+")
    parser.add_argument("--models", type=int, default=MODELS)
    args = parser.parse_args()
    parts: dict[str, Callable[[], Any]] = {
        "leaning": lambda: rules(args.models, leans=True),
        "innocent": lambda: rules(args.models, leans=False),
        "quick": quick,
        "told_nothing": told_nothing,
        "lists": lists,
        "growth": growth,
        "memory": memory,
    }
    for part in args.parts:
        found = parts[part]()
        print(found, flush=True)
        record(f"check_{part}", found)


if __name__ == "__main__":
    main()
