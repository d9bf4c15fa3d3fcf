"""Rows that flan-t5-base labels in place of a person: `python -m benchmarks.production_labeller [SET ...]`."""

import shutil
from typing import Any

import pandas as pd

from benchmarks.common import msft, record_cases
from benchmarks.production_runs import Trial, frames, scores
from benchmarks.production_trials import filled_sheet
from msft_trainer import fix

QUESTIONS = {
    "jigsaw": ("Is this comment toxic or harmless?", "toxic"),
    "headlines_politics": ("Is this news headline real or fake?", "fake"),
}


def measure(name: str) -> dict[str, Any]:
    trial, rows = Trial(name, 0), frames(name)
    plain, folder = trial.trained(), trial.folder / "model_labelled"
    shutil.rmtree(folder, ignore_errors=True)
    sheet = filled_sheet(trial, plain, 100, folder)
    rows["train"][:200].to_csv(folder / "examples.csv", index=False)
    task = {"task": "labeller", "class": "!function lm_eval_tasks.user_task.UserTask", "file": folder / "examples.csv"}
    task |= dict(zip(("instruction", "favoured_label"), QUESTIONS[name], strict=True))
    (folder / "task.yaml").write_text("".join(f"{key}: {value}\n" for key, value in task.items()), encoding="utf-8")
    labeller = ["--model_name_or_path=google/flan-t5-base", "--prompt_task", folder / "task.yaml", "--num_fewshot=0"]
    msft("predict", sheet, *labeller, "--output_dir", folder / "labelled")

    labelled = pd.read_csv(folder / "labelled/predictions.csv")
    labelled.assign(label=labelled["prediction"]).to_csv(sheet, index=False)
    settings = {key: value for key, value in trial.settings.items() if key != "model_name_or_path"}
    result = fix(rows["train"], production=sheet, trained_model=plain, output_dir=folder, **settings)
    models = {"plain": plain, "treated": next(folder.glob("runs/*adapt*"), plain)}
    return {
        "labels_right": float((labelled["prediction"] == labelled["label"]).mean()),
        "outcome": result.outcome,
        **{key: scores(model, production=trial.halves()[1], test=rows["test"]) for key, model in models.items()},
    }


if __name__ == "__main__":
    record_cases("production_labeller", QUESTIONS, measure)
