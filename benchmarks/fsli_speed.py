"""The prefix cache beside lm-eval's `hf` model, on HANS in float32. About a quarter of an hour on one core.

    OMP_NUM_THREADS=1 python -m benchmarks.fsli_speed

Times are the process's CPU seconds, and the two sides alternate, so other work on the machine matters less.
"""

import argparse
import resource
import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import lm_eval_tasks
from benchmarks.fsli_models import FLAN_T5, SMOL_LM
from benchmarks.fsli_record import RESULTS, record
from lm_eval_tasks.prefix_cache import PrefixCacheLM
from lm_eval_tasks.variants import VARIANTS

STOCK_BATCH_SIZES = (1, 2, 8)


class Case(NamedTuple):
    variant: str
    shots: int
    shared: bool
    documents: int


CASES = {
    SMOL_LM: [
        *(Case(variant, 8, False, 3) for variant in VARIANTS),
        *(Case(variant, 32, True, 4) for variant in ("minimal", "mixed_prompts", "mixed_labels")),
    ],
    FLAN_T5: [Case("mixed_prompts", 8, False, 2), Case("mixed_labels", 8, False, 2)],
}


def build_requests(case: Case) -> list[Instance]:
    name, options = f"fsli_hans_{case.variant}", {"fsli_shared_demonstrations": case.shared}
    manager = TaskManager(include_path=Path(lm_eval_tasks.__file__).parent, include_defaults=False, metadata=options)
    task = manager.load(name)["tasks"][name]
    task.set_fewshot_seed(1234)
    documents = task.eval_docs.select(range(case.documents))
    return [each for doc in documents for each in task.construct_requests(doc, task.fewshot_context(doc, case.shots))]


def timed(model: HFLM, requests: list[Instance]) -> tuple[float, list[float]]:
    start = time.process_time()
    scores = model.loglikelihood(requests, disable_tqdm=True)
    return time.process_time() - start, [score for score, _ in scores]


def compare(name: str, cases: list[Case]) -> list[dict[str, Any]]:
    cached = PrefixCacheLM(name, dtype="float32", device="cpu", max_length=2048)
    stock = HFLM(name, dtype="float32", device="cpu", max_length=2048)
    # One set of weights, which for Flan-T5 also spares the stock model lm-eval's tying of its output layer.
    stock._model = cached.model
    timed(stock, build_requests(Case("manual", 0, False, 1)))

    rows = []
    for case in cases:
        requests = build_requests(case)
        stock_seconds, cached_seconds, differences = {}, [], []
        for batch_size in STOCK_BATCH_SIZES:
            stock.batch_size_per_gpu = batch_size
            stock_seconds[batch_size], expected = timed(stock, requests)
            seconds, found = timed(cached, requests)
            cached_seconds.append(seconds)
            differences += [abs(one - other) for one, other in zip(found, expected, strict=True)]
        row = {
            "model": name,
            **case._asdict(),
            "speedup": min(stock_seconds.values()) / statistics.median(cached_seconds),
            "largest_log_probability_difference": max(differences),
            "stock_seconds_by_batch_size": stock_seconds,
            "cached_seconds": cached_seconds,
        }
        print(row, flush=True)
        rows.append(row)
    return rows


def peak_memory() -> list[dict[str, Any]]:
    """The peak after 100 documents and after 1,000, with a one-layer model whose weights cannot hide a leak."""
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = AutoConfig.from_pretrained(SMOL_LM, num_key_value_heads=1, **shape)
    model = PrefixCacheLM(AutoModelForCausalLM.from_config(config), tokenizer=AutoTokenizer.from_pretrained(SMOL_LM))
    requests = build_requests(Case("mixed_labels", 8, False, 1000))
    rows = []
    for documents in (100, 1000):
        timed(model, requests[: len(requests) * documents // 1000])
        kibibytes_on_linux = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rows.append({"documents": documents, "peak_mib": kibibytes_on_linux / 1024})
    print(rows, flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=RESULTS / "fsli_speed.json")
    args = parser.parse_args()
    # First, because a process's peak never falls.
    memory = peak_memory()
    speed = [row for name, cases in CASES.items() for row in compare(name, cases)]
    record(args.output, {"memory": memory, "speed": speed})


if __name__ == "__main__":
    main()
