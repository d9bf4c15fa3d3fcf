"""Turns finished runs into the ranked table of `compare.json`."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from msft_trainer.experiment.directory import PREDICTIONS_FILE, RESULTS_FILE
from msft_trainer.experiment.sweep import PLAIN
from msft_trainer.methods.prior import MIN_LABEL_INFORMATION
from msft_trainer.stats.intervals import (
    CellAccuracies,
    estimate,
    is_within_noise,
    mean_cell,
    worst_and_mean,
    worst_cell,
)
from msft_trainer.targets.metrics import MIN_CELL_ROWS, scored_cells

_SUMMARISED = ("test_", "anti_", "held_out_", "last_epochs_", "delta", "train_seconds")
_LARGE_TEST_LOSS = 0.10
_NOTABLE_TEST_LOSS = 0.02
_NEAR_MAJORITY = 0.05
_FEW_CELL_ROWS = 30


@dataclass
class Finished:
    results: dict[str, Any]
    predictions: dict[str, Any]
    log: list[dict[str, float]]

    @classmethod
    def load(cls, folder: Path) -> Self:
        results, predictions, state = (
            json.loads((folder / name).read_bytes()) for name in (RESULTS_FILE, PREDICTIONS_FILE, "trainer_state.json")
        )
        return cls(results, predictions["splits"], state["log_history"])


def summarise(runs: dict[str, list[Finished]]) -> dict[str, Any]:
    """`runs` holds each method's finished runs. Returns `ranked_by`, the ranked `methods` and `cautions`."""
    if not runs:
        return {"ranked_by": None, "methods": [], "cautions": []}
    entries = {name: _entry(name, finished) for name, finished in runs.items()}
    splits = next(iter(runs.values()))[0].predictions
    for split in splits.keys() & {"test", "anti"}:
        _set_against_plain(entries, runs, split)
    cautions = []
    if any(len(finished) == 1 for finished in runs.values()):
        cautions.append(
            "With one seed, the noise counts the rows only. Another seed can move a figure by several points."
        )
    if "anti" in splits:
        _rank_on_anti_test(entries)
    else:
        cautions += rank_on_groups(entries, runs, "held_out")
    ranked = sorted(entries.values(), key=lambda entry: -entry["rank_score"])
    return {"ranked_by": "anti" if "anti" in splits else "held_out", "methods": ranked, "cautions": cautions}


def _entry(name: str, runs: list[Finished]) -> dict[str, Any]:
    figures = {}
    for key in runs[0].results:
        if key.startswith(_SUMMARISED):
            values = [run.results[key] for run in runs]
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
            figures[key] = {"mean": float(np.mean(values)), "sd": spread, "values": values}
    first = runs[0].results
    return {
        "name": name,
        "method": first["method"],
        "alpha": first["alpha"],
        "seeds": [run.results["seed"] for run in runs],
        "figures": figures,
        "against_plain": {},
        "poor_test": False,
        "label_information": first["label_information"],
        "training_accuracy": {key: _curve(runs, f"{key}_accuracy") for key in ("excess", "non_excess")},
    }


def _curve(runs: list[Finished], key: str) -> list[list[float]]:
    by_epoch = defaultdict(list)
    for logged in (logged for run in runs for logged in run.log if key in logged):
        by_epoch[logged["epoch"]].append(logged[key])
    return [[epoch, float(np.mean(values))] for epoch, values in sorted(by_epoch.items())]


def _accuracies(runs: dict[str, list[Finished]], split: str, cells: list[np.ndarray]) -> dict[str, CellAccuracies]:
    def correct(run: Finished) -> np.ndarray:
        return np.equal(run.predictions[split]["labels"], run.predictions[split]["predictions"])

    return {
        name: CellAccuracies.of(np.array([correct(run) for run in finished]), cells) for name, finished in runs.items()
    }


def _set_against_plain(entries: dict[str, Any], runs: dict[str, list[Finished]], split: str) -> None:
    if PLAIN in runs:
        labels = np.array(runs[PLAIN][0].predictions[split]["labels"])
        by_label = scored_cells(np.zeros_like(labels), labels, min_rows=1)
        for figure, cells in (("accuracy", [np.arange(len(labels))]), ("mean_recall", by_label)):
            _set_differences(entries, _accuracies(runs, split, cells), f"{split}_{figure}", mean_cell)


def _set_differences(entries: dict[str, Any], accuracies: dict[str, CellAccuracies], key: str, summary: Any) -> None:
    for name in accuracies.keys() - {PLAIN} if PLAIN in accuracies else ():
        difference = estimate(summary, accuracies[name], accuracies[PLAIN])
        entries[name]["against_plain"][key] = {**difference, "within_noise": is_within_noise(difference)}


def _rank_on_anti_test(entries: dict[str, Any]) -> None:
    for entry in entries.values():
        means = {key: figure["mean"] for key, figure in entry["figures"].items()}
        # Accuracy would reward always answering the commonest label, and the anti-test alone a reversed shortcut.
        entry["rank_score"] = min(means["anti_macro_f1"], means.get("test_macro_f1", 1.0))
        if changes := entry["against_plain"].get("test_accuracy"):
            loss, gain = -changes["mean"], entry["against_plain"]["anti_accuracy"]["mean"]
            guesses = means["test_macro_f1"] < means["test_majority_macro_f1"] + _NEAR_MAJORITY
            is_poor = guesses or loss > _LARGE_TEST_LOSS or loss > max(gain, _NOTABLE_TEST_LOSS)
            entry["poor_test"] = is_poor and loss + gain > 0


def rank_on_groups(entries: dict[str, Any], runs: dict[str, list[Finished]], split: str) -> list[str]:
    """Ranks by the mean of worst-group and group-balanced accuracy. Returns the reasons to doubt that ranking."""
    scored = next(iter(runs.values()))[0].predictions[split]
    labels = np.array(scored["labels"])
    groups = np.zeros_like(labels) if scored["groups"] is None else np.array(scored["groups"])
    cells = scored_cells(groups, labels)
    cautions = _cautions_about_cells(groups, labels, cells)
    # Judged on the training rows, because good held-out rows are balanced on purpose.
    if PLAIN in runs and (information := runs[PLAIN][0].results["label_information"]) < MIN_LABEL_INFORMATION:
        cautions.append(
            f"The groups explain {information:.1%} of the training labels, so they hold no shortcut, and this ranking "
            "cannot see one that lies elsewhere. Give a --group_column_name that marks it, or an --anti_test_file."
        )
    accuracies = _accuracies(runs, split, cells or [np.arange(len(labels))])
    for name, entry in entries.items():
        entry["rank_score"] = float(worst_and_mean(accuracies[name].observed).mean())
        for key, summary in (("worst_group", worst_cell), ("group_balanced", mean_cell)):
            if figure := entry["figures"].get(f"{split}_{key}_accuracy"):
                figure |= estimate(summary, accuracies[name])
    _set_differences(entries, accuracies, "group_score", worst_and_mean)
    best, *rest = sorted(entries, key=lambda name: -entries[name]["rank_score"])
    if rest and is_within_noise(estimate(worst_and_mean, accuracies[best], accuracies[rest[0]])):
        cautions.append(f"{best} leads {rest[0]} by less than the noise.")
    return cautions


def _cautions_about_cells(groups: np.ndarray, labels: np.ndarray, cells: list[np.ndarray]) -> list[str]:
    cautions = []
    possible = len(np.unique(groups)) * len(np.unique(labels))
    if len(np.unique(groups)) == 1:
        cautions.append("All held-out rows are in one group, so this ranks by label alone and cannot see a shortcut.")
    if len(cells) < possible:
        cautions.append(
            f"The groups are too small to tell: {possible - len(cells)} of {possible} (group, label) cells have fewer "
            f"than {MIN_CELL_ROWS} held-out rows and are left out. Those are the rows that a shortcut gets wrong, so "
            "the ranking can miss the best method. Label more of them, or give an --anti_test_file."
        )
    elif (smallest := min(map(len, cells))) < _FEW_CELL_ROWS:
        cautions.append(
            f"The groups are too small to tell close methods apart: one (group, label) cell has {smallest} rows."
        )
    return cautions
