"""The time and memory of the whole `msft audit` command: `python -m benchmarks.audit_speed [CHECKOUT]`.

A cold audit starts without cached word vectors, and a warm one follows it. Given the checkout of another version, that
one takes turns with them on the smaller file, and the findings are compared.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.command_speed import ROOT, cost_of
from benchmarks.common import load, record
from msft_trainer.text.phrases import split_sentences

ROWS, MANY_ROWS, ROUNDS = 10_000, 100_000, 2
_COMPARED = ("kind", "words", "verdict", "rows", "labels_with", "strength", "score", "p_value")


def reviews(rows: int) -> pd.DataFrame:
    """Yelp's 10,000 reviews, then new ones of the same lengths from the sentences of reviews with the same label."""
    real = pd.concat([load("yelp_clean", split) for split in ("train", "test")], ignore_index=True)
    sentences = real["text"].map(split_sentences)
    pools = {label: own.explode().to_numpy() for label, own in sentences.groupby(real["label"])}
    rng = np.random.default_rng(0)
    frame = real.iloc[np.arange(rows) % len(real)].reset_index(drop=True)
    counts = np.resize(sentences.map(len), rows)
    made = [" ".join(rng.choice(pools[frame.at[row, "label"]], counts[row])) for row in range(len(real), rows)]
    return frame.assign(text=[*frame["text"][: len(real)], *made])


def measure(rows: int, checkouts: dict[str, Path], rounds: int) -> dict[str, Any]:
    """The sides of one round share a cache."""
    costs: dict[str, list[Any]] = {side: [] for side in checkouts}
    findings = {}
    with tempfile.TemporaryDirectory() as folder:
        reviews(rows).to_csv(file := Path(folder, "reviews.csv"), index=False)
        for turn in range(rounds):
            cache = Path(folder, f"cache{turn}")
            for side, checkout in checkouts.items():
                costs[side].append(cost_of("audit", file, "--output_dir", folder, cache=cache, checkout=checkout))
                found = json.loads(Path(folder, "audit.json").read_bytes())["findings"]
                findings[side] = [[each[key] for key in _COMPARED] for each in found]
    return {
        side: {
            "cpu_seconds": round(fmean(cost.cpu_seconds for cost in each), 1),
            "rounds": [cost.cpu_seconds for cost in each],
            "peak_megabytes": max(cost.peak_megabytes for cost in each),
            "has_the_cold_findings": findings[side] == findings["cold"],
        }
        for side, each in costs.items()
    }


def main(other: str | None = None) -> None:
    sides = ({"other": Path(other)} if other else {}) | {"cold": ROOT, "warm": ROOT}
    results = {str(ROWS): measure(ROWS, sides, ROUNDS), str(MANY_ROWS): measure(MANY_ROWS, {"cold": ROOT}, 1)}
    print(*results.items(), sep="\n")
    record("audit_speed", results)


if __name__ == "__main__":
    main(*sys.argv[1:])
