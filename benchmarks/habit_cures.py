"""`vary` against `prior` on the strongest habit of form in a file: `python -m benchmarks.habit_cures [SET ...]`."""

from typing import Any

from benchmarks.common import record_cases
from benchmarks.production_runs import Trial, frames, scores
from msft_trainer import audit


def measure(name: str) -> dict[str, Any]:
    trial, rows = Trial(name, 0), frames(name)
    found = audit(rows["train"], encoder=None, max_findings=30)
    found.save(trial.folder / "audit")
    habit = max((each for each in found.findings if each.treatment.method == "vary"), key=lambda each: each.strength)
    flags = [f"--shortcuts_file={trial.folder}/audit/audit.json", f"--findings={habit.number}"]
    models = {"plain": trial.trained(), **{method: trial.trained(method, 0, *flags) for method in ("prior", "vary")}}
    scored = {"production": rows["production"], "test": rows["test"]}
    return {"habit": habit.title, **{key: scores(model, **scored) for key, model in models.items()}}


if __name__ == "__main__":
    record_cases("habit_cures", ("headlines_politics", "essays"), measure)
