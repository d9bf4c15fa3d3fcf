import json
import re
from pathlib import Path
from unittest import mock

import pandas as pd
import tiny
import torch
from transformers import AutoModelForSequenceClassification, Trainer

from msft_trainer.methods import METHODS

DOCS = Path(__file__).parents[2] / "docs"


class WeightedTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        weights = torch.tensor([1.0, 5.0, 2.0], device=labels.device)
        loss = torch.nn.functional.cross_entropy(outputs.logits, labels, weights, reduction="none")
        return (loss, outputs) if return_outputs else loss


def test_the_samples_of_the_trainer_page_run(tmp_path):
    base = tiny.save_pretrained(tmp_path / "base")
    names = {
        "args": tiny.arguments(tmp_path / "out"),
        "dataset": tiny.dataset().rename_column("style", "source"),
        "tokenizer": tiny.tokenizer(),
        "MyTrainer": WeightedTrainer,
    }
    for sample in re.findall(r"```python\n(.*?)```", (DOCS / "how-to/own-trainer.md").read_text(), re.DOTALL):
        # One dict of arguments serves all samples, and an adapter's base must be untrained.
        names["model"] = AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
        names.get("common", {}).update(model=names["model"])
        exec(sample, names)
    batch, _ = tiny.whole_batch(tiny.dataset())
    torch.testing.assert_close(names["reloaded"].eval()(**batch).logits, names["trainer"].model.eval()(**batch).logits)
    assert names["callback"].plan.num_clusters == 4


def test_the_sample_method_is_short_and_trains(tmp_path):
    (sample,) = re.findall(r"```python\n(.*?)```", (DOCS / "how-to/write-a-method.md").read_text(), re.DOTALL)
    names = {"model": tiny.model(), "args": tiny.arguments(tmp_path), "dataset": tiny.dataset()}
    with mock.patch.dict(METHODS):
        exec(sample, names | {"tokenizer": tiny.tokenizer()})
    assert tiny.distance(names["model"], tiny.model()) > 1e-3
    assert len(sample.splitlines()) < 30


def test_the_sample_of_the_audit_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (sample,) = re.findall(r"```python\n(.*?)```", (DOCS / "reference/audit.md").read_text(), re.DOTALL)
    names = {"reviews": pd.DataFrame(tiny.rows(200))}
    exec(sample, names)
    assert json.loads(Path("audit/audit.json").read_text())["findings"][0]["words"] == names["result"].findings[0].words
