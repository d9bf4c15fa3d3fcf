"""The tables of docs/explanation/reward-results.md."""

from statistics import fmean
from typing import Any

from benchmarks.common import Table, recorded

_MODELS = {
    "plain": "Plain",
    "treated": "`poe`, as `msft fix` trains it",
    "tau 1.25": "`poe`, with `tau` 1.25",
    "subtracted": "Plain, less a fit on length",
}
Runs = list[dict[str, Any]]


def _runs(name: str, *ending: str) -> Runs:
    cases = recorded("reward_trials").items()
    return [run for case, run in cases if case.split("/")[:1] + case.split("/")[2:] == [name, *ending]]


def _mean(runs: Runs, model: str, *keys: str) -> str:
    return f"{100 * fmean(run[model][key] for run in runs for key in keys):.1f}"


def planted_rewards() -> Table:
    rows = [["Cue", "Seeds", "Plain", "`msft fix`", "Trained on unbiased pairs", "Plain, less a fit on length"]]
    for name in ("length", "markdown"):
        runs = [run | {"delivered": run[run["kept"]]} for run in _runs(name)]
        cells = (
            " / ".join(_mean(runs, model, f"{split}_accuracy") for split in ("test", "reversed"))
            for model in ("plain", "delivered", "unbiased", "subtracted")
        )
        rows.append([name.capitalize(), str(len(runs)), *cells])
    return rows


def natural_rewards() -> Table:
    groups = ("test_longer_accuracy", "test_shorter_accuracy")
    rows = [
        [
            "Model",
            "Training",
            "All pairs",
            "Chosen is longer",
            "Chosen is shorter",
            "Mean of the two",
            "LLMBar adversarial",
            "LLMBar natural",
        ]
    ]
    for title, runs in (("MiniLM", _runs("alpaca_eval")), ("SmolLM2", _runs("alpaca_eval", "lora"))):
        for place, model in enumerate(each for each in _MODELS if runs and all(each in run for run in runs)):
            keys = [["test_accuracy"], groups[:1], groups[1:], groups, ["adversarial_accuracy"], ["natural_accuracy"]]
            rows.append(["" if place else title, _MODELS[model], *(_mean(runs, model, *each) for each in keys)])
    return rows


TABLES = {table.__name__: table for table in (planted_rewards, natural_rewards)}
