"""flan-t5-large on 200 pairs: `python -m benchmarks.fsli_models [TASK/SHOTS/VARIANT,... ...]`.

It takes about an hour on one core. The model's replies are kept under `runs/`, so a run that is cut short goes on.
"""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.common import record_cases
from lm_eval_tasks.harness import run
from lm_eval_tasks.variants import VARIANTS

MODEL = "google/flan-t5-large"
CASES = [f"{task}/4/{','.join(VARIANTS)}" for task in ("hans", "paws")]


def measure(case: str) -> dict[str, Any]:
    task, shots, variants = case.split("/")
    flags = ["--model_args", f"pretrained={MODEL},dtype=bfloat16,max_length=2048", "--batch_size", "4"]
    flags += ["--tasks", ",".join(f"fsli_{task}_{variant}" for variant in variants.split(","))]
    flags += ["--num_fewshot", shots, "--limit", "200", "--use_cache", f"runs/fsli/{task}"]
    with tempfile.TemporaryDirectory() as folder:
        rows = run([*flags, "--log_samples", "--output_path", folder])
        return {row.variant: asdict(row) | _margins(Path(folder), f"{row.task}_{row.variant}") for row in rows}


def _margins(folder: Path, task: str) -> dict[str, str]:
    """Each pair's label and score, from which the tables try a threshold."""
    (samples,) = folder.rglob(f"samples_{task}_[0-9]*.jsonl")
    scored = [json.loads(line)["auc"] for line in samples.read_bytes().splitlines()]
    return {
        "is_favoured": "".join(str(int(each[0])) for each in scored),
        "margins": " ".join(f"{each[1]:.3f}" for each in scored),
    }


if __name__ == "__main__":
    record_cases("fsli_models", CASES, measure)
