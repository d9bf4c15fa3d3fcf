"""Turns finished runs into the ranked table of `compare.json`."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from msft_trainer.experiment.directory import PREDICTIONS_FILE, RESULTS_FILE
from msft_trainer.experiment.sweep import PLAIN
from msft_trainer.plan.plan import MIN_LABEL_INFORMATION
from msft_trainer.stats.intervals import (
    CellMeans,
    estimate,
    is_within_noise,
    mean_cell,
    worst_and_mean,
    worst_cell,
)
from msft_trainer.targets.base import MIN_CELL_ROWS, Target, scored_cells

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


def summarise(runs: dict[str, list[Finished]], target: Target) -> dict[str, Any]:
    """`runs` holds each method's finished runs. Returns `ranked_by`, the ranked `methods` and `cautions`."""
    if not runs:
        return {"ranked_by": None, "methods": [], "cautions": []}
    entries = {name: _entry(name, finished) for name, finished in runs.items()}
    splits = next(iter(runs.values()))[0].predictions
    for split in splits.keys() & {"test", "anti"}:
        _set_against_plain(entries, runs, split, target)
    cautions = []
    if any(len(finished) == 1 for finished in runs.values()):
        cautions.append(
            "With one seed, the noise counts the rows only. Another seed can move a figure by several points."
        )
    if "anti" in splits:
        _rank_on_anti_test(entries, target)
    else:
        cautions += rank_on_groups(entries, runs, "held_out", target)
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


def _scores(
    runs: dict[str, list[Finished]], split: str, cells: list[np.ndarray], target: Target
) -> dict[str, CellMeans]:
    """Higher is better, so errors are negated."""

    def by_row(run: Finished) -> np.ndarray:
        scores = target.row_scores(*(np.array(run.predictions[split][key]) for key in ("labels", "predictions")))
        return scores if target.sign > 0 else -scores

    return {name: CellMeans.of(np.array(list(map(by_row, finished))), cells) for name, finished in runs.items()}


def _in_own_sign(interval: dict[str, float], target: Target) -> dict[str, float]:
    low, mean, high = sorted(target.sign * value for value in interval.values())
    return {"mean": mean, "low": low, "high": high}


def _set_against_plain(entries: dict[str, Any], runs: dict[str, list[Finished]], split: str, target: Target) -> None:
    if PLAIN in runs:
        strata = target.strata(np.array(runs[PLAIN][0].predictions[split]["labels"]))
        figures = {target.row_figure: [np.arange(len(strata))]}
        if not target.is_continuous:
            figures["mean_recall"] = scored_cells(np.zeros_like(strata), strata, min_rows=1)
        for figure, cells in figures.items():
            _set_differences(entries, _scores(runs, split, cells, target), f"{split}_{figure}", mean_cell, target)


def _set_differences(
    entries: dict[str, Any], scores: dict[str, CellMeans], key: str, summary: Any, target: Target
) -> None:
    for name in scores.keys() - {PLAIN} if PLAIN in scores else ():
        difference = _in_own_sign(estimate(summary, scores[name], scores[PLAIN]), target)
        entries[name]["against_plain"][key] = {**difference, "within_noise": is_within_noise(difference)}


def _rank_on_anti_test(entries: dict[str, Any], target: Target) -> None:
    # Accuracy would reward always answering the commonest label, and the anti-test alone a reversed shortcut.
    ranked, baseline = ("mae", "constant_mae") if target.is_continuous else ("macro_f1", "majority_macro_f1")
    for entry in entries.values():
        means = {key: target.sign * figure["mean"] for key, figure in entry["figures"].items()}
        entry["rank_score"] = min(means[key] for key in (f"anti_{ranked}", f"test_{ranked}") if key in means)
        if changes := entry["against_plain"].get(f"test_{target.row_figure}"):
            # Errors are judged as shares of a constant answer's.
            unit = (means[f"test_{baseline}"] or -1) if target.is_continuous else 1
            loss, gain = -changes["mean"] / unit, entry["against_plain"][f"anti_{target.row_figure}"]["mean"] / unit
            guesses = means[f"test_{ranked}"] < means[f"test_{baseline}"] + _NEAR_MAJORITY * abs(unit)
            is_poor = guesses or loss > _LARGE_TEST_LOSS or loss > max(gain, _NOTABLE_TEST_LOSS)
            entry["poor_test"] = is_poor and loss + gain > 0


def rank_on_groups(entries: dict[str, Any], runs: dict[str, list[Finished]], split: str, target: Target) -> list[str]:
    """Ranks by the mean of the worst group's and the group-balanced figure. Returns the reasons to doubt that."""
    scored = next(iter(runs.values()))[0].predictions[split]
    strata = target.strata(np.array(scored["labels"]))
    groups = np.zeros_like(strata) if scored["groups"] is None else np.array(scored["groups"])
    cells = scored_cells(groups, strata)
    cautions = _cautions_about_cells(groups, strata, cells)
    # Judged on the training rows, because good held-out rows are balanced on purpose.
    if PLAIN in runs and (information := runs[PLAIN][0].results["label_information"]) < MIN_LABEL_INFORMATION:
        cautions.append(
            f"The groups explain {information:.1%} of the training labels, so they hold no shortcut, and this ranking "
            "cannot see one that lies elsewhere. Give a --group_column_name that marks it, or an --anti_test_file."
        )
    scores = _scores(runs, split, cells or [np.arange(len(strata))], target)
    for name, entry in entries.items():
        entry["rank_score"] = float(worst_and_mean(scores[name].observed).mean())
        for key, summary in (("worst_group", worst_cell), ("group_balanced", mean_cell)):
            if figure := entry["figures"].get(f"{split}_{key}_{target.row_figure}"):
                figure |= _in_own_sign(estimate(summary, scores[name]), target)
    _set_differences(entries, scores, "group_score", worst_and_mean, target)
    best, *rest = sorted(entries, key=lambda name: -entries[name]["rank_score"])
    if rest and is_within_noise(estimate(worst_and_mean, scores[best], scores[rest[0]])):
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
