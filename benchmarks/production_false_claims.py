"""How often `fix` says `better` where nothing has shifted: `python -m benchmarks.production_false_claims`.

One small model is trained on each corpus. Each trial then labels 100 other rows of that corpus.
"""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.common import load, record_cases
from msft_trainer import fix

MODEL = "google/bert_uncased_L-2_H-128_A-2"
TRAINING_ROWS, VALIDATION_ROWS, LABELS, TRIALS = 2_000, 300, 100, 20


def measure(corpus: str) -> dict[str, int]:
    rows = load(corpus, "test" if "/" in corpus else "train").drop_duplicates("text").sample(frac=1, random_state=0)
    train, validation, rest = (
        rows[:TRAINING_ROWS],
        rows[TRAINING_ROWS:][:VALIDATION_ROWS],
        rows[TRAINING_ROWS + VALIDATION_ROWS :],
    )
    folder = Path("runs/production_false_claims") / corpus
    shutil.rmtree(folder, ignore_errors=True)
    flags: dict[str, Any] = {
        "model_name_or_path": MODEL,
        "max_seq_length": 48,
        "learning_rate": 2e-4,
        "disable_tqdm": True,
    }
    results = (
        fix(
            train,
            production=rest[trial * LABELS :][:LABELS],
            validation_file=validation,
            output_dir=folder,
            encoder=None,
            **flags,
        )
        for trial in range(TRIALS)
    )
    return dict(Counter(result.outcome for result in results))


if __name__ == "__main__":
    record_cases("production_false_claims", ["sst2"], measure)
