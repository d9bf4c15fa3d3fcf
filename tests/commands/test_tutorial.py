import json
import re
from pathlib import Path

import pandas as pd
import tiny

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text().replace("\\\n", "")
TUTORIAL = TUTORIAL.replace("--findings 2", "--findings 1")  # In the small files, the placeholders are the first cue.


def write_downloads():
    """Small files that are laid out like the real ones. As there, only the pupils' essays have placeholders."""
    rows = pd.DataFrame(tiny.rows(560, disagreeing_every=2))
    human, generated = (rows.query(f"label == {label}")["text"] for label in (0, 1))
    essays = [f"@CAPS{number % 3} {text}" if number % 4 else text for number, text in enumerate(human[:100])]
    pd.DataFrame({"answer": essays, "chatgpt": False}).to_json("test.jsonl", orient="records", lines=True)
    generated[:100].rename("essay").to_csv("dataset-chatgpt.csv")
    for label, texts in {"human": human, "generated": generated}.items():
        texts[100:].to_frame("document").to_json(f"{label}-abstracts.json", orient="records")


def test_the_tutorial_runs(base_model, msft, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_downloads()
    extra = {
        "train": f"--model_name_or_path {base_model} --max_steps 2",
        "fix": "--encoder none --teacher none --learning_rate 0.01",
        "check": "--max_predictions 500",
    }
    for script, command in re.findall(r"```python\n(.*?)```|^msft ([^\n]*)", TUTORIAL, re.DOTALL | re.MULTILINE):
        if script:
            exec(script, {})
        else:
            msft(f"{command} {extra[command.split()[0]]}")

    assert json.loads(Path("fixed/fix.json").read_text())["differences"]["production"]["gain"]["rows"] == 100
    (result,) = json.loads(Path("check/check.json").read_text())["results"]
    assert result["title"] == result["against"]["title"]
    assert result["title"].startswith('Placeholders, such as "@CAPS')
