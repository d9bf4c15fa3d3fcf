"""`vary` against `prior` on the habits of form in a file: `python -m benchmarks.habit_cures [SET ...]`."""

from typing import Any

from benchmarks.common import record_cases
from benchmarks.production_runs import Trial, frames, scores
from msft_trainer import audit


def measure(name: str) -> dict[str, Any]:
    trial, rows = Trial(name, 0), frames(name)
    found = audit(rows["train"], encoder=None, max_findings=30)
    found.save(trial.folder / "audit")
    habits = [each for each in found.findings if each.treatment.method == "vary"]
    flags = [f"--shortcuts_file={trial.folder}/audit/audit.json", *(f"--findings={each.number}" for each in habits)]
    models = {"plain": trial.trained(), **{method: trial.trained(method, 0, *flags) for method in ("prior", "vary")}}
    scored = {"production": rows["production"], "test": rows["test"]}
    return {"habits": [each.title for each in habits]} | {key: scores(each, **scored) for key, each in models.items()}


if __name__ == "__main__":
    record_cases("habit_cures", ("headlines_politics", "essays"), measure)
