import json

import pandas as pd
import pytest

from msft_trainer.data import natural
from msft_trainer.data.benchmark_files import CHECKSUMS
from msft_trainer.runs.arguments import DataArguments
from msft_trainer.runs.splits import Splits

QUESTION = (
    'For the statement, "He said "no"", does the hypothesis "{}" represent entailment, contradiction, or neutrality?'
)
CLAIMS = {
    "label": [0, 1, 2],
    "claim": ["?", "A is.", "A is not."],
    "evidence": ["[]", "['A -LRB- x -RRB-', 'is']", "['A']"],
}
FILES = {
    "jigsaw/unbiased_jigsaw_balance_test.csv": {"sentence": [*"abcdefgh", "a"], "label": [0, 1] * 4 + [0]},
    "jigsaw/en_sentence_templates.csv": {
        "template": ["x", "x", "you_occupation"],
        "toxicity": ["nontoxic", "toxic", "toxic"],
        "phrase": [*"pqr"],
    },
    "fever/eval_data_vanilla.csv": CLAIMS,
    "fever/test_data_vanilla.csv": CLAIMS,
    "fever/fever_symmetric_generated.jsonl": json.dumps({"label": "REFUTES", "claim": "c", "evidence_sentence": "e"}),
    **{
        f"mnli/mnli_{name}.csv": {"Question": list(map(QUESTION.format, "ab")), "Answer": ["neutral", "entailment"]}
        for name in ("train", "validation")
    },
    **{
        f"mnli/mismatched_hard/{name}.test": f"{text}\n"
        for name, text in (("s1", "p"), ("s2", "h"), ("labels", "neutral"))
    },
}


@pytest.mark.parametrize(
    ("name", "split", "rows"),
    [
        ("jigsaw", "anti", [("p", "harmless"), ("q", "toxic")]),
        ("fever", "train", [("A is not.", "A", "refutes"), ("A is.", "A ( x ) is", "supports")]),
        ("fever", "anti", [("c", "e", "refutes")]),
        ("mnli", "test", [('He said "no"', "a", "neutral"), ('He said "no"', "b", "entailment")]),
        ("mnli", "anti", [("p", "h", "neutral")]),
    ],
)
def test_a_set_loads_with_its_challenge_set(name, split, rows, tmp_path, monkeypatch):
    for file, content in FILES.items():
        assert f"natural/{file}" in CHECKSUMS
        (path := tmp_path / "natural" / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content) if isinstance(content, str) else pd.DataFrame(content).to_csv(path, index=False)
    monkeypatch.setenv("MSFT_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(natural, "cached_assets_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(natural, "_JIGSAW_TRAINING_ROWS", 6)
    tables = Splits.load(DataArguments(dataset_name=f"natural/{name}")).tables
    assert sorted(zip(*tables[split].texts, tables[split].column("label"), strict=True)) == rows
