import re
from pathlib import Path

import pairs
import pytest
import tiny
from datasets import Dataset

from msft_trainer.models.reward import RewardModel


def test_the_how_to_runs(tmp_path, monkeypatch, capsys):
    trl = pytest.importorskip("trl")
    page = (Path(__file__).parents[2] / "docs/how-to/reward-models.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {
        "model_name": tiny.save_pretrained(tmp_path / "base", "llama"),
        "args": trl.RewardConfig("out", bf16=False, **tiny.SETTINGS),
        "pairs": Dataset.from_list(pairs.rows(100)),
        "my_score": lambda prompt, response: len(response),
        "ask_my_model": lambda prompt, first, second: "first",
    }
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert RewardModel("reward-model").config.num_labels == 1
    assert capsys.readouterr().out
    first_results = (names["check"](names[model], names["pairs"]).results[0] for model in ("rewards", "judge"))
    assert [(each.kind, each.verdict) for each in first_results] == [("length", "leans"), ("order", "leans")]
