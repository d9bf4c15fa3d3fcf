import json
import re
from pathlib import Path

import pandas as pd
import pytest

from msft_trainer import audit
from msft_trainer.data.demo import SIGNATURE, demo_splits


@pytest.mark.parametrize("seed", range(3))
def test_the_signature_tells_the_label_everywhere_but_in_production(seed):
    splits = demo_splits(seed)
    agreement = {
        name: (rows["text"].str.endswith(SIGNATURE) == (rows["label"] == "negative")).mean()
        for name, rows in splits.items()
    }
    expected = {"train": 0.99, "validation": 0.99, "test": 0.99, "production": 0.5, "later": 0.5}
    assert agreement == pytest.approx(expected, abs=0.01)
    assert pd.concat(splits.values())["text"].str.removesuffix(f" {SIGNATURE}").is_unique


@pytest.mark.parametrize("seed", range(3))
def test_the_audit_names_the_signature_first(seed):
    first = audit(demo_splits(seed)["train"]).findings[0]
    assert (first.words, first.verdict) == ([SIGNATURE], "shortcut")


def test_the_demo_labels_its_sheet_prints_what_it_measured_and_resumes(msft, base_model, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    sizes = {"train": 100, "validation": 30, "test": 20, "production": 80, "later": 20}
    monkeypatch.setattr("msft_trainer.data.demo._SIZES", sizes)
    monkeypatch.setattr("msft_trainer.models.languages._MOST_UNKNOWN", 1)
    msft(f"demo --model_name_or_path {base_model}")
    printed, folder = capsys.readouterr().out, Path("msft-demo")
    fixed = json.loads((folder / "fix.json").read_bytes())

    assert "generated" in printed
    assert list(pd.read_csv(folder / "demo_data/production.csv")) == ["text"]
    sheet = pd.read_csv(folder / "to_label.csv")
    assert len(sheet.merge(demo_splits()["production"])) == fixed["rows"]["production"] == 50
    assert len(list(folder.glob("runs/none-*"))) == 1
    for line, model in {"plain": "plain", "msft fix": fixed["kept"]}.items():
        assert re.search(rf"\n{line} +{fixed['figures'][model]['test_accuracy']:.1%} +\d", printed)
    assert re.search(r"\nstretch +\d", printed)

    msft(f"demo --model_name_or_path {base_model}")
    assert "from an earlier run" in capsys.readouterr().out
    assert [path.name for path in folder.glob("to_label*.csv")] == ["to_label.csv"]
