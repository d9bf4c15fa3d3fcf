"""Replays BERT's published HANS predictions through lm-eval and the tasks' own filter and metrics.

python -m benchmarks.fsli_bert_reference
"""

import argparse
from pathlib import Path

import lm_eval
import pandas as pd
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager

import lm_eval_tasks
from benchmarks.fsli_record import RESULTS, record
from lm_eval_tasks.hans.data import UPSTREAM
from lm_eval_tasks.task import FILTER_NAME
from msft_trainer.data.benchmark_files import locate

TASK = "fsli_hans_manual_gen"


class Replay(LM):
    def __init__(self, predictions: dict[str, str]) -> None:
        super().__init__()
        self._predictions = predictions

    def generate_until(self, requests: list[Instance]) -> list[str]:
        # HANS numbers its pairs in file order, and counts neutral and contradiction as non-entailment.
        return ["Yes" if self._predictions[f"ex{each.doc['id']}"] == "entailment" else "No" for each in requests]

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        raise TypeError("The published predictions have no probabilities.")

    loglikelihood_rolling = loglikelihood


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=RESULTS / "fsli_bert_reference.json")
    args = parser.parse_args()

    table = pd.read_csv(locate("hans/bert_preds.txt", f"{UPSTREAM}/bert_preds.txt"))
    tasks_path = Path(lm_eval_tasks.__file__).parent
    results = lm_eval.simple_evaluate(
        model=Replay(dict(zip(table["pairID"], table["gold_label"], strict=True))),
        tasks=[TASK],
        task_manager=TaskManager(include_path=tasks_path, include_defaults=False, metadata={"fsli_whole_set": True}),
        num_fewshot=0,
        log_samples=False,
    )
    found = results["results"][TASK]
    figures = {name: found[f"{name},{FILTER_NAME}"] for name in results["higher_is_better"][TASK]}
    for name, value in figures.items():
        print(f"{name:<36}{value:.3f}")
    record(args.output, {"documents": found["sample_len"], "figures": figures})


if __name__ == "__main__":
    main()
