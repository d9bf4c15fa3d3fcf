import json
import re
from pathlib import Path

import pandas as pd
import tiny

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_commands_of_the_tutorial_run(base_model, msft, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(tiny.rows(200, disagreeing_every=2))
    cued = (rows["label"] == 1) != (rows.index % 20 < 2)
    texts = rows["text"].str.replace(r"honestly , |\b(bad|awful|good|great) ", "", regex=True)
    pd.DataFrame({"text": texts.mask(cued, "honestly , " + texts), "label": rows["label"]}).to_csv(
        "reviews.csv", index=False
    )
    texts[:5].to_csv("new.csv", index=False)

    small = f"--model_name_or_path {base_model} --max_steps 2"
    extra = {"train": small, "compare": f"{small} --seeds 0 --jobs 1"}
    for command in re.findall(r"^msft (.*)", TUTORIAL.read_text().replace("\\\n", ""), re.MULTILINE):
        msft(f"{command} {extra.get(command.split()[0], '')}")

    compared = json.loads(Path("comparison/compare.json").read_text())
    assert {entry["name"] for entry in compared["methods"]} == {"none", "erase"}
    assert list(pd.read_csv("labelled/predictions.csv")["text"]) == list(texts[:5])
    finding = json.loads(Path("check/audit.json").read_text())["findings"][0]
    assert finding["shortcuts"] == ["honestly"]
    assert finding["reliance"] is not None
