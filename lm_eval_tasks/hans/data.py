"""HANS (McCoy et al. 2019): in every pair the hypothesis reuses the premise's words."""

from lm_eval_tasks.documents import Corpus, document
from lm_eval_tasks.tsv import read_tsv
from msft_trainer.data.benchmark_files import locate

UPSTREAM = "https://raw.githubusercontent.com/tommccoy1/hans/7299f6f657089ce06a0f98e7e81f8d0f5b7741ce"

_FILE = "heuristics_evaluation_set.txt"
_HEURISTICS = ("lexical_overlap", "subsequence", "constituent")
_LABELS = ("entailment", "non-entailment")


def load() -> Corpus:
    path = locate(f"hans/{_FILE}", f"{UPSTREAM}/{_FILE}")
    rows = read_tsv(path, ("gold_label", "heuristic", "subcase", "sentence1", "sentence2"), _LABELS)
    documents = [
        document(index, texts, label == "entailment", stratum=subcase, slice=_slice(heuristic, label))
        for index, (label, heuristic, subcase, *texts) in enumerate(rows)
    ]
    slices = tuple(_slice(heuristic, label) for heuristic in _HEURISTICS for label in _LABELS)
    return Corpus(str(path), documents, evaluated_per_label=500, slices=slices)


def _slice(heuristic: str, label: str) -> str:
    return f"{heuristic}_{label.replace('-', '_')}"
