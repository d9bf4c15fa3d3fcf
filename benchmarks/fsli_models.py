"""Two small models on all six variants, at 4 shots on 200 documents. About half an hour on one core.

python -m benchmarks.fsli_models
"""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.fsli_record import RESULTS, record
from lm_eval_tasks.harness import run
from lm_eval_tasks.summary import format_table

FLAN_T5, SMOL_LM = "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
RUNS = [(FLAN_T5, "fsli_hans"), (FLAN_T5, "fsli_sst2"), (FLAN_T5, "fsli_paws"), (SMOL_LM, "fsli_hans")]


def measure(model: str, tasks: str, cache_folder: Path | None) -> dict[str, Any]:
    flags = ["--model_args", f"pretrained={model},dtype=bfloat16,max_length=1024", "--tasks", tasks]
    flags += ["--num_fewshot", "4", "--limit", "200", "--device", "cpu"]
    flags += ["--apply_chat_template"] if model == SMOL_LM else []
    resuming = ["--use_cache", str(cache_folder / Path(model).name)] if cache_folder else []
    with tempfile.TemporaryDirectory() as folder:
        rows = run([*flags, *resuming, "--log_samples", "--output_path", folder])
        ties = {row.variant: count_ties(Path(folder), f"{row.task}_{row.variant}") for row in rows}
    print(f"{model}\n{format_table(rows)}\n", flush=True)
    variants = [asdict(row) | {"ties": ties[row.variant]} for row in rows]
    return {"model": model, "command": " ".join(["msft", "eval", *flags]), "variants": variants}


def count_ties(folder: Path, task: str) -> int:
    """bfloat16 logits are coarse enough for two labels to score the same."""
    (samples,) = folder.rglob(f"samples_{task}_[0-9]*.jsonl")
    with samples.open(encoding="utf-8") as lines:
        return sum(json.loads(line)["acc"] == 0.5 for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache_folder", type=Path, help="keep the models' responses here, to resume after a stop")
    parser.add_argument("--output", type=Path, default=RESULTS / "fsli_models.json")
    args = parser.parse_args()
    record(args.output, {"runs": [measure(model, tasks, args.cache_folder) for model, tasks in RUNS]})


if __name__ == "__main__":
    main()
