"""`fix` and `auto` on natural data, told nothing: `python -m benchmarks.fix_on_natural [SET/SEED ...]`.

Neither sees a production row. Where nothing is treated the model is the plain one, so nothing is trained or scored.
"""

from typing import Any

from benchmarks.common import record_cases
from benchmarks.production_runs import SEEDS, Trial, frames, scores
from msft_trainer import audit, fix

SHIFTED = ("headlines_politics", "essays", "jigsaw", "fever")
CASES = [
    *(f"{name}/{seed}" for name in SHIFTED for seed in SEEDS),
    *(f"{name}/0" for name in ("newsgroups", "newsgroups_unnamed", "banking77", "waimai")),
]


def measure(case: str) -> dict[str, Any]:
    trial = Trial(case.split("/")[0], int(case.split("/")[1]))
    rows, folder = frames(trial.name), trial.folder / "told_nothing"
    found = audit(rows["train"], seed=trial.seed)
    shortcuts = [each for each in found.findings if each.verdict == "shortcut"]
    measured: dict[str, Any] = {"shortcuts": [each.title for each in shortcuts], "has_sources": bool(found.source_cues)}
    if not shortcuts:
        return measured | {"outcome": "nothing_treated"}
    settings: dict[str, Any] = trial.settings | {"plan_seed": trial.seed, "validation_file": rows.get("validation")}
    result = fix(rows["train"], output_dir=folder, **settings)
    models = {"plain": next(folder.glob("runs/none-*")), "fix": folder / "model"}
    if trial.name in SHIFTED and not all(each.shortcut.is_partly_evidence for each in shortcuts):
        models["auto"] = trial.trained("auto")
    scored = {"production": rows["production"], "test": rows["test"]}
    return measured | {"outcome": result.outcome} | {key: scores(each, **scored) for key, each in models.items()}


if __name__ == "__main__":
    record_cases("fix_on_natural", CASES, measure)
