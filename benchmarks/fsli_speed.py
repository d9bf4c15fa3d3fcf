"""The prefix cache beside lm-eval's `hf` model, on HANS in float32.

    OMP_NUM_THREADS=1 python -m benchmarks.fsli_speed [CASE ...]

Times are the process's CPU seconds, and the two sides alternate, so other work on the machine matters less.
"""

import resource
import statistics
import time
from pathlib import Path
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import lm_eval_tasks
from benchmarks.common import record_cases
from lm_eval_tasks.prefix_cache import PrefixCacheLM

SMOL_LM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DOCUMENTS, SHOTS = 50, 8
STOCK_BATCH_SIZES, CACHED_BATCH_SIZE, TRIAL_REQUESTS = (1, 4), 8, 8
CASES = ("memory", "manual", "minimal", "mixed_prompts", "mixed_labels")


def build_requests(variant: str, documents: int, *, shared: bool) -> list[Instance]:
    name, options = f"fsli_hans_{variant}", {"fsli_shared_demonstrations": shared}
    manager = TaskManager(include_path=Path(lm_eval_tasks.__file__).parent, include_defaults=False, metadata=options)
    task = manager.load(name)["tasks"][name]
    task.set_fewshot_seed(1234)
    docs = task.eval_docs.select(range(documents))
    return [each for doc in docs for each in task.construct_requests(doc, task.fewshot_context(doc, SHOTS))]


def timed(model: HFLM, requests: list[Instance]) -> tuple[float, list[float]]:
    start = time.process_time()
    scores = model.loglikelihood(requests, disable_tqdm=True)
    return time.process_time() - start, [score for score, _ in scores]


def compare(variant: str) -> dict[str, Any]:
    cached = PrefixCacheLM(SMOL_LM, dtype="float32", device="cpu", max_length=2048, batch_size=CACHED_BATCH_SIZE)
    stock = HFLM(cached.model, tokenizer=cached.tokenizer, max_length=2048)
    requests = build_requests(variant, DOCUMENTS, shared=True)
    timed(cached, requests[:1])

    trials = {}
    for batch_size in STOCK_BATCH_SIZES:
        stock.batch_size_per_gpu = batch_size
        trials[batch_size] = timed(stock, requests[:TRIAL_REQUESTS])[0]
    stock.batch_size_per_gpu = min(trials, key=trials.__getitem__)
    before, found = timed(cached, requests)
    stock_seconds, expected = timed(stock, requests)
    cached_seconds = [before, timed(cached, requests)[0]]
    return {
        "speedup": stock_seconds / statistics.mean(cached_seconds),
        "largest_log_probability_difference": max(abs(one - other) for one, other in zip(found, expected, strict=True)),
        "stock_trial_seconds_by_batch_size": trials,
        "stock_seconds": stock_seconds,
        "cached_seconds": cached_seconds,
    }


def peak_memory() -> list[dict[str, Any]]:
    """The peak after 100 documents and after 1,000, with a one-layer model whose weights cannot hide a leak.

    It comes first, since a process's peak never falls.
    """
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = AutoConfig.from_pretrained(SMOL_LM, num_key_value_heads=1, **shape)
    model = PrefixCacheLM(AutoModelForCausalLM.from_config(config), tokenizer=AutoTokenizer.from_pretrained(SMOL_LM))
    requests = build_requests("mixed_labels", 1000, shared=False)
    rows = []
    for documents in (100, 1000):
        timed(model, requests[: len(requests) * documents // 1000])
        kibibytes_on_linux = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rows.append({"documents": documents, "peak_mib": kibibytes_on_linux / 1024})
    return rows


if __name__ == "__main__":
    record_cases("fsli_speed", CASES, lambda case: peak_memory() if case == "memory" else compare(case))
