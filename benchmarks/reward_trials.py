"""What `msft fix` does for a reward model: `python -m benchmarks.reward_trials [SET/SEED[/lora] ...]`.

Finished runs under `runs/rewards` are reused.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import record_cases
from benchmarks.preference_sets import llmbar, natural, planted
from msft_trainer import audit, fix
from msft_trainer.data.preferences import Preferences, read_preferences
from msft_trainer.data.table import ReadOptions
from msft_trainer.models.reward import RewardModel
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.reward_run import PairSplits, figures, split_by_prompt, train_reward_model
from msft_trainer.shortcuts import Length, LineBreaks
from msft_trainer.targets import Preference

CASES = [
    *(f"{name}/{seed}" for name in ("length", "markdown", "alpaca_eval") for seed in range(3)),
    "alpaca_eval/0/lora",
]
MINI_LM: dict[str, Any] = {"model_name_or_path": "cross-encoder/ms-marco-MiniLM-L6-v2", "num_train_epochs": 1}
LORA = {
    "model_name_or_path": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "use_peft": True,
    "learning_rate": 3e-4,
    "num_train_epochs": 1,
}
OTHER_STRENGTHS = (1.25,)


def _read(rows: pd.DataFrame) -> Preferences:
    return read_preferences(rows, ReadOptions(), "the pairs")


def _separated(rows: pd.DataFrame, separator: str) -> pd.DataFrame:
    return rows.assign(prompt=rows["prompt"] + separator)


def _trained(pairs: Preferences, folder: Path, settings: dict[str, Any], **method: Any) -> Path:
    recipe = Recipe.from_settings({"train_file": pairs, "output_dir": str(folder), **settings, **method})
    if not (folder / "all_results.json").exists():
        train_reward_model(recipe, PairSplits({"train": pairs}))
    return folder


def _form(pairs: Preferences) -> np.ndarray:
    counts = [np.log1p(cue.amounts(pairs.responses)) for cue in (Length(), LineBreaks())]
    return np.column_stack([np.ones(2 * len(pairs)), *counts])


def _scores(folder: Path, sets: dict[str, pd.DataFrame], fitted_on: Preferences | None = None) -> dict[str, float]:
    """With `fitted_on`, a linear fit of the reward on the length and the line breaks is taken off."""
    model, found = RewardModel(str(folder)), dict[str, float]()

    def rewards(pairs: Preferences) -> np.ndarray:
        return model.rewards([response for pair in pairs.pairs for response in pair])

    slopes = np.zeros(3) if fitted_on is None else np.linalg.lstsq(_form(fitted_on), rewards(fitted_on))[0]
    for name, pairs in zip(sets, map(_read, sets.values()), strict=True):
        scores = (1 + np.sign(Preference.leads(rewards(pairs) - _form(pairs) @ slopes))) / 2
        found |= {f"{name}_{key}": round(value, 4) for key, value in figures(pairs, scores).items()}
    return found


def measure(case: str) -> dict[str, Any]:
    name, number, *lora = case.split("/")
    seed, folder = int(number), Path("runs/rewards") / case.replace("/", "-")
    settings: dict[str, Any] = (LORA if lora else MINI_LM) | {
        "seed": seed,
        "max_seq_length": 256,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    separator = "\n\n" if lora else " [SEP] "  # TRL puts nothing between a prompt and its answer.
    if is_natural := name == "alpaca_eval":
        train, test = natural(seed)
        sets = {"test": test, "adversarial": llmbar("adversarial"), "natural": llmbar("natural")}
    else:
        train = planted(name, 0.9, seed)
        sets = {
            key: planted(name, agreement, seed, is_test=True) for key, agreement in (("test", 0.9), ("reversed", 0))
        }
    train, sets = _separated(train, separator), {key: _separated(rows, separator) for key, rows in sets.items()}
    result = fix(train, output_dir=folder, plan_seed=seed, **settings)
    kept, held_out = split_by_prompt(_read(train), seed)
    models = {"plain": next(folder.glob("runs/none-*")), "treated": next(folder.glob("runs/poe-*"))}
    if not is_natural:
        unbiased = split_by_prompt(_read(_separated(planted(name, 0.5, seed), separator)), seed)[0]
        models["unbiased"] = _trained(unbiased, folder / "unbiased", settings, method=["none"])
    for tau in OTHER_STRENGTHS if is_natural and not lora else ():
        method = {"method": ["poe"], "method_options": [f"poe.tau={tau}"]}
        models[f"tau {tau}"] = _trained(kept, folder / f"tau{tau}", settings, **method)
    checked = (*result.treated, *result.tried)
    return {
        "pairs": {"train": len(kept), **{key: len(rows) for key, rows in sets.items()}},
        "cues": [[each.kind, each.verdict, each.title] for each in audit(train).findings[:4]],
        "outcome": result.outcome,
        "kept": result.kept,
        "checks": {
            each.kind: [each.before.verdict, each.after.verdict] for each in checked if each.before and each.after
        },
        **{key: _scores(model, sets) for key, model in models.items()},
        "subtracted": _scores(models["plain"], sets, held_out),
    }


if __name__ == "__main__":
    record_cases("reward_trials", CASES, measure)
