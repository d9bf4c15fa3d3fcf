"""What a finding's printed command gains over plain training: `python -m benchmarks.audit_cure [SET ...]`.

The command runs as printed, with only the test files added so that it is scored.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.audit_ranking import KNOWN
from benchmarks.common import load, record
from msft_trainer import audit
from msft_trainer.data.maze import maze_files

SETS = ("emotion_word", "emotion_synonym", "emotion_author")
FIGURES = ("test_accuracy", "anti_accuracy", "test_macro_f1", "anti_macro_f1")


def train(command: str, name: str, folder: Path) -> dict[str, float]:
    files, flags = maze_files(name), shlex.split(command)[1:]
    scoring = ["--test_file", str(files["test"]), "--anti_test_file", str(files["anti"])]
    subprocess.run([sys.executable, "-m", "msft_trainer", *flags, *scoring], check=True, cwd=folder)
    results = json.loads((folder / flags[flags.index("--output_dir") + 1] / "all_results.json").read_text())
    return {figure: round(results[figure], 4) for figure in FIGURES}


def measure(name: str, folder: Path) -> dict[str, Any]:
    load(name).to_csv(folder / "train.csv", index=False)
    result = audit(folder / "train.csv")
    result.save(folder / "audit")
    command = next(filter(KNOWN[name], result.findings)).command.replace(f"{folder}/", "")
    plain = train("msft train --train_file train.csv --method none --output_dir plain", name, folder)
    return {"command": command, "plain": plain, "cured": train(command, name, folder)}


def main() -> None:
    results = {}
    for name in sys.argv[1:] or SETS:
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(name, Path(folder))
        print(name, results[name], flush=True)
        record("audit_cure", results)


if __name__ == "__main__":
    main()
