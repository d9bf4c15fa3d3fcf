"""How often shuffled labels give a finding: `python -m benchmarks.audit_false_alarms`."""

import numpy as np

from benchmarks.common import load, record
from msft_trainer import audit

SETS = ("emotion_word", "emotion_synonym", "emotion_author", "emotion_category", "beer_occurrence", "hans")
SEEDS = 20
MAX_ROWS = 5_000


def main() -> None:
    results = {}
    for name in SETS:
        frame = load(name)
        frame = frame.sample(min(len(frame), MAX_ROWS), random_state=0)
        shuffles = (np.random.default_rng(seed).permutation(frame["label"]) for seed in range(1, SEEDS + 1))
        silent = sum(not audit(frame.assign(label=labels)).findings for labels in shuffles)
        results[name] = {"rows": len(frame), "seeds": SEEDS, "seeds_without_a_finding": silent}
        print(name, results[name], flush=True)
    record("audit_false_alarms", results)


if __name__ == "__main__":
    main()
