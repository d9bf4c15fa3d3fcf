"""The CPU time until `msft fix` has written its sheet, beside `msft predict`: `python -m benchmarks.sheet_speed`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.command_speed import cost_of
from benchmarks.common import record_cases
from benchmarks.production_runs import Trial, frames


def measure(name: str) -> dict[str, float]:
    model, rows = Trial(name, 0).trained().resolve(), frames(name)
    with tempfile.TemporaryDirectory() as temporary:
        train, log, fixed = (Path(temporary) / each for each in ("train.csv", "log.csv", "fixed"))
        rows["train"].to_csv(train, index=False)
        rows["production"].drop(columns="label").to_csv(log, index=False)
        answers = ["--output_dir", fixed.with_name("answers")]
        predicting = cost_of("predict", log, "--model_name_or_path", model, *answers, cache=Path(temporary))

        flags = [train, "--production_file", log, "--trained_model", model, "--output_dir", fixed]
        with subprocess.Popen([sys.executable, "-m", "msft_trainer", "fix", *map(str, flags)]) as command:
            while command.poll() is None and not (fixed / "to_label.csv").exists():
                time.sleep(0.1)
            seconds = sum(psutil.Process(command.pid).cpu_times()[:2])
            command.kill()
    return {"rows": len(rows["production"]), "predict": predicting.cpu_seconds, "sheet": round(seconds, 1)}


if __name__ == "__main__":
    record_cases("sheet_speed", ["clinc_to_hwu"], measure)
