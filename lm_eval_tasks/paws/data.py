"""PAWS-Wiki (Zhang et al. 2019): pairs with nearly the same words, of which some are paraphrases."""

import pandas as pd
from huggingface_hub import hf_hub_url

from lm_eval_tasks.documents import Corpus, Document, document
from lm_eval_tasks.tsv import read_tsv
from msft_trainer.data.benchmark_files import find_local, locate
from msft_trainer.errors import UsageError

_REPOSITORY = "google-research-datasets/paws"
_REVISION = "161ece9501cf0a11f3e48bd356eaa82de46d6a09"
_COLUMNS = ["label", "sentence1", "sentence2"]


def load() -> Corpus:
    return Corpus("paws/test.tsv", _read("test", "test"), _read("dev", "validation"), evaluated_per_label=500)


def _read(split: str, hub_split: str) -> list[Document]:
    """Google's own TSV if the user has it, otherwise the Hub's Parquet copy."""
    if local := find_local(f"paws/{split}.tsv"):
        rows = read_tsv(local, _COLUMNS, ("0", "1"))
    else:
        file = f"labeled_final/{hub_split}-00000-of-00001.parquet"
        url = hf_hub_url(_REPOSITORY, file, repo_type="dataset", revision=_REVISION)
        try:
            path = locate(f"paws/{split}.parquet", url)
        except UsageError as error:
            raise UsageError(f"{error} Google's own file also serves, as <folder>/paws/{split}.tsv.") from error
        rows = list(pd.read_parquet(path)[_COLUMNS].astype(str).itertuples(index=False, name=None))
    return [document(index, texts, label == "1") for index, (label, *texts) in enumerate(rows)]
