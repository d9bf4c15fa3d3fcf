import json
import re
from glob import glob
from pathlib import Path

import pandas as pd
import tiny

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text().replace("\\\n", "")


def test_the_tutorial_runs(base_model, msft, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(tiny.rows(4_100))
    pd.DataFrame({"sentence": rows["text"], "label": rows["label"]}).to_csv("civil.csv", index=False)
    (preparation,) = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
    exec(preparation, {})
    for name in ("comments.csv", "new.csv"):
        pd.read_csv(name)[:200].to_csv(name, index=False)

    extra = {"audit": "--encoder none", "fix": f"--encoder none --model_name_or_path {base_model} --max_steps 2"}
    commands = re.findall(r"^msft (.*)", TUTORIAL, re.MULTILINE)
    for command in commands:
        expanded = " ".join(glob(word)[0] if "*" in word else word for word in command.split())
        msft(f"{expanded} {extra.get(command.split()[0], '')}")

    assert [command.split()[0] for command in commands] == ["audit", "fix", "check", "predict"]
    (result,) = json.loads(Path("check/check.json").read_text())["results"]
    assert result["title"] == result["against"]["title"] == "Identity terms"
    assert list(pd.read_csv("labelled/predictions.csv")["text"]) == list(pd.read_csv("new.csv")["text"])
