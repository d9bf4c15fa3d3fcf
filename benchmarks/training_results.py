"""Collects the comparisons under `runs/`, and prints the tables of docs/results.md.

for recipe in recipes/{targets/*,every_method,weak_nfl,alpha_grid}.yaml; do msft compare --config "$recipe"; done
python -m benchmarks.training_results

Whatever is not under `runs/` keeps its recorded figures, so one recipe can be rerun alone.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from msft_trainer.data.output import write_json
from msft_trainer.experiment.summary import Finished, rank_on_groups

RUNS = Path("runs")
RESULTS = Path(__file__).parent / "results" / "training.json"
COMPARISONS = (
    "emotion_author",
    "beer_occurrence",
    "beer_correlation",
    "emotion_word",
    "emotion_synonym",
    "emotion_clean",
    "every_method",
    "weak_nfl",
    "alpha_grid",
)
SINGLE_RUNS = ("distilbert_none", "distilbert_stretch", "beer_two_processes", "lora_causal_lm")
FIGURES = ("test_accuracy", "anti_accuracy", "test_macro_f1", "anti_macro_f1")


def blind_picks(folder: Path, comparison: dict[str, Any]) -> list[dict[str, Any]]:
    """Per seed, the winner of the ranking without an anti-test, and the winner of the anti-test.

    The test file, which is as biased as the training file and which no run trains on, serves as the held-out rows.
    """
    by_seed: dict[int, dict[str, list[Finished]]] = defaultdict(dict)
    for run in comparison["runs"]:
        if run["error"] is None:
            by_seed[run["seed"]][run["name"]] = [Finished.load(folder / run["folder"])]
    picks = []
    for seed, runs in by_seed.items():
        entries: dict[str, Any] = {name: {"figures": {}, "against_plain": {}} for name in runs}
        cautions = rank_on_groups(entries, runs, "test")
        picks.append(
            {
                "seed": seed,
                "blind": max(runs, key=lambda name: entries[name]["rank_score"]),
                "anti_test": max(runs, key=lambda name: runs[name][0].results["anti_accuracy"]),
                "says_too_small": any("too small" in caution for caution in cautions),
            }
        )
    return picks


def collect(name: str) -> dict[str, Any]:
    comparison = json.loads((RUNS / name / "compare.json").read_bytes())
    methods = {
        entry["name"]: {
            "seeds": entry["seeds"],
            **{key: entry["figures"][key] for key in (*FIGURES, "train_seconds") if key in entry["figures"]},
            "against_plain": entry["against_plain"],
        }
        for entry in comparison["methods"]
    }
    return {
        "methods": methods,
        "picks": blind_picks(RUNS / name, comparison) if comparison["ranked_by"] == "anti" else [],
    }


def cell(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return ""
    return f"{100 * figure['mean']:.1f}" + ("" if figure["sd"] is None else f" ± {100 * figure['sd']:.1f}")


def main() -> None:
    recorded = json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {"comparisons": {}, "single_runs": {}}
    comparisons, single_runs = recorded["comparisons"], recorded["single_runs"]
    comparisons |= {name: collect(name) for name in COMPARISONS if (RUNS / name / "compare.json").exists()}
    paths = {name: RUNS / name / "all_results.json" for name in SINGLE_RUNS}
    single_runs |= {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}
    write_json(RESULTS, {"format_version": 1, "comparisons": comparisons, "single_runs": single_runs})

    for name, comparison in comparisons.items():
        for method, figures in comparison["methods"].items():
            cells = [name, f"`{method}`", str(len(figures["seeds"])), *(cell(figures.get(key)) for key in FIGURES)]
            print(f"| {' | '.join(cells)} |")
    for name, comparison in comparisons.items():
        if picks := comparison["picks"]:
            right = sum(pick["blind"] == pick["anti_test"] for pick in picks)
            warned = sum(pick["says_too_small"] for pick in picks)
            print(f"| {name} | {right} of {len(picks)} | {warned} of {len(picks)} |")
    for name, results in single_runs.items():
        keys = ("test_accuracy", "anti_accuracy", "delta", "test_macro_f1", "anti_macro_f1", "test_majority_accuracy")
        print(
            f"| {name} | {' | '.join(f'{100 * results[key]:.1f}' for key in keys)} | {results['total_seconds']:.0f} s |"
        )


if __name__ == "__main__":
    main()
