"""`msft fix` beside one `msft train` of three epochs: `python -m benchmarks.fix_speed [SET ...]`.

`fix` is told nothing, and has no production rows and no cached word vectors.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.command_speed import cost_of
from benchmarks.common import load, record_cases

FLAGS = {"emotion_word": (), "emotion_author": ("--max_seq_length=48",)}


def measure(name: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder, rows = Path(temporary), load(name)
        rows.to_csv(file := folder / "train.csv", index=False)

        def seconds(*words: object, output: str) -> float:
            flags = (*FLAGS[name], "--disable_tqdm=true", "--output_dir", folder / output)
            return cost_of(*words, *flags, cache=folder / "cache").cpu_seconds

        def fix() -> dict[str, Any]:
            spent = seconds("fix", file, output="fixed")
            return {
                "cpu_seconds": spent,
                "method": json.loads((folder / "fixed/fix.json").read_bytes())["tried_method"],
            }

        figures = {"rows": len(rows), "fix": fix()}
        figures["train"] = {"cpu_seconds": seconds("train", "--train_file", file, "--method=none", output="plain")}
    return figures


if __name__ == "__main__":
    record_cases("fix_speed", FLAGS, measure)
