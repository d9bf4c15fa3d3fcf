"""The time and memory of the whole `msft audit` command: `python -m benchmarks.audit_speed [CHECKOUT]`.

Given the checkout of another version, it times that too on the smaller size.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import load, record
from msft_trainer.text.phrases import split_sentences

SIZES = (10_000, 100_000)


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


def measure(frame: pd.DataFrame, checkout: str = ".") -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "reviews.csv"), index=False)
        command = [sys.executable, "-m", "msft_trainer", "audit", str(path), "--output_dir", folder]
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(command, check=True, cwd=checkout, stdout=subprocess.DEVNULL)
        after, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    return {
        "rows": len(frame),
        "characters": int(frame["text"].str.len().sum()),
        "wall_seconds": round(seconds, 1),
        "cpu_seconds": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 1),
        "peak_megabytes": after.ru_maxrss // 1024,
    }


def main() -> None:
    # The smallest comes first, since the peak memory of child processes never falls.
    results = {"other": measure(reviews(SIZES[0]), sys.argv[1])} if sys.argv[1:] else {}
    results |= {str(rows): measure(reviews(rows)) for rows in SIZES}
    print(results)
    record("audit_speed", results)


if __name__ == "__main__":
    main()
