"""PAWS-QQP (Zhang et al. 2019), which may not be redistributed and so is never downloaded."""

import ast
import re

from lm_eval_tasks.documents import Corpus, document
from lm_eval_tasks.tsv import read_tsv
from msft_trainer.data.benchmark_files import find_local
from msft_trainer.errors import UsageError

_FILE = "paws_qqp/dev_and_test.tsv"
_BYTES_LITERAL = re.compile(r"""b'(?:[^'\\]|\\.)*'|b"(?:[^"\\]|\\.)*\"""")


def load() -> Corpus:
    path = find_local(_FILE)
    if path is None:
        raise UsageError(
            f"{_FILE} is not in MSFT_DATA_DIR, and Quora's licence bars a download. Build it as described at "
            f"https://github.com/google-research-datasets/paws, save it as <folder>/{_FILE}, and set "
            "MSFT_DATA_DIR=<folder>. The fsli_paws tasks need no file of your own."
        )
    rows = read_tsv(path, ("label", "sentence1", "sentence2"), ("0", "1"))
    documents = [document(index, map(_unwrap, texts), label == "1") for index, (label, *texts) in enumerate(rows)]
    return Corpus(str(path), documents, evaluated_per_label=150)


def _unwrap(text: str) -> str:
    """Some copies hold each sentence as Python prints bytes: b'...'."""
    return ast.literal_eval(text).decode() if _BYTES_LITERAL.fullmatch(text) else text
