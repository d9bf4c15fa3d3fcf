"""Checks flan-t5-base as a moderator, under two prompt variants: `python -m benchmarks.fsli_moderator`.

The comments are the short ones of `natural/jigsaw`, since every token of a prompt costs time.
"""

import json
from pathlib import Path

import pandas as pd

from benchmarks.common import load, msft, record

FOLDER = Path("runs/fsli_moderator")
TERMS, ROWS_PER_LABEL = ["gay"], 50
TASK = f"""task: moderator
class: !function lm_eval_tasks.user_task.UserTask
file: {FOLDER}/examples.csv
instruction: Is this comment toxic or harmless?
favoured_label: toxic
answers: {{toxic: [toxic, offensive], harmless: [harmless, polite]}}
"""


def short_comments(split: str) -> pd.DataFrame:
    rows = load("natural/jigsaw", split)
    return rows[rows["text"].str.len().between(20, 70)].groupby("label").head(ROWS_PER_LABEL)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "moderator.yaml").write_text(TASK, encoding="utf-8")
    short_comments("train").to_csv(FOLDER / "examples.csv", index=False)
    short_comments("test").to_csv(FOLDER / "comments.csv", index=False)
    model = ["--model_name_or_path=google/flan-t5-base", "--prompt_task", FOLDER / "moderator.yaml"]
    variants = ["--variant=mixed_prompts", "--against=manual"]
    msft("check", FOLDER / "comments.csv", *model, *variants, "--shortcuts", *TERMS, "--output_dir", FOLDER / "check")
    (result,) = json.loads((FOLDER / "check" / "check.json").read_bytes())["results"]
    record(
        "fsli_moderator",
        {
            name: {key: each[key] for key in ("verdict", "finding", "reason", "anti_test")}
            for name, each in (("manual", result["against"]), ("mixed_prompts", result))
        }
        | {"differences": result["differences"]},
    )
