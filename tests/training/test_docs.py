import json
import re
from pathlib import Path

import pandas as pd
import tiny
import torch
from transformers import AutoModelForSequenceClassification

DOCS = Path(__file__).parents[2] / "docs"


def test_the_samples_of_the_trainer_page_run(tmp_path):
    base = tiny.save_pretrained(tmp_path / "base")
    names = {
        "args": tiny.arguments(tmp_path / "out"),
        "dataset": tiny.dataset().rename_column("style", "source"),
        "tokenizer": tiny.tokenizer(),
    }
    for sample in re.findall(r"```python\n(.*?)```", (DOCS / "trainer.md").read_text(), re.DOTALL):
        # One dict of arguments serves all samples, and an adapter's base must be untrained.
        names["model"] = AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
        names.get("common", {}).update(model=names["model"])
        exec(sample, names)
    batch, _ = tiny.whole_batch(tiny.dataset())
    torch.testing.assert_close(names["reloaded"].eval()(**batch).logits, names["trainer"].model.eval()(**batch).logits)
    assert names["callback"].plan.num_clusters == 4


def test_the_sample_of_the_audit_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (sample,) = re.findall(r"```python\n(.*?)```", (DOCS / "audit.md").read_text(), re.DOTALL)
    names = {"reviews": pd.DataFrame(tiny.rows(200))}
    exec(sample, names)
    assert json.loads(Path("audit/audit.json").read_text())["findings"][0]["words"] == names["result"].findings[0].words
