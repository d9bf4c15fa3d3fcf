"""Turns finished runs into the ranked table of `compare.json`."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from msft_trainer.checking.groups import compare_groups
from msft_trainer.checking.results import LEANS
from msft_trainer.checking.verdict import MIN_EFFECT, judge_groups
from msft_trainer.evaluation.intervals import (
    CellMeans,
    estimate,
    is_within_noise,
    mean_cell,
    worst_and_mean,
    worst_cell,
)
from msft_trainer.methods import Method, method_class
from msft_trainer.runs.directory import PREDICTIONS_FILE, RESULTS_FILE
from msft_trainer.runs.jobs import PLAIN
from msft_trainer.targets.base import MIN_CELL_ROWS, Target, scored_cells

_SUMMARISED = ("test_", "anti_", "held_out_", "built_anti_", "last_epochs_", "delta", "train_seconds")
BUILT = "built_anti"
_LARGE_TEST_LOSS = 0.10
_NOTABLE_TEST_LOSS = 0.02
_NEAR_MAJORITY = 0.05
_FEW_CELL_ROWS = 30
_NOTHING_TO_REVERSE = (
    "No anti-test could be built, since no cue goes with a label here. The ranking rests on the groups alone, and "
    "can miss a shortcut. Name one with --shortcuts or --shortcuts_file, or run `msft check` on the models."
)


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

    def add_split(self, name: str, labels: np.ndarray, predictions: np.ndarray, target: Target) -> None:
        self.predictions[name] = {"labels": labels, "predictions": predictions, "groups": None}
        self.results |= {f"{name}_{key}": value for key, value in target.score(labels, predictions).items()}

    def scored(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.predictions[split]["labels"]), np.array(self.predictions[split]["predictions"])


def summarise(
    runs: dict[str, list[Finished]], target: Target, holders: list[np.ndarray] | None = None
) -> dict[str, Any]:
    """`runs` holds each method's finished runs. Returns `ranked_by`, the ranked `methods` and `cautions`.

    `holders` mark the held-out rows that have each suspect of a built anti-test.
    """
    if not runs:
        return {"ranked_by": None, "methods": [], "cautions": []}
    entries = {name: _entry(name, finished) for name, finished in runs.items()}
    splits = next(iter(runs.values()))[0].predictions
    for split in splits.keys() & {"test", "anti", BUILT}:
        _set_against_plain(entries, runs, split, target)
    cautions = []
    if any(len(finished) == 1 for finished in runs.values()):
        cautions.append(
            "With one seed, the noise counts the rows only. Another seed can move a figure by several points."
        )
    if "anti" in splits:
        _rank_on_anti_test(entries, target)
    else:
        doubts = rank_on_groups(entries, runs, "held_out", target)
        cautions += _rank_on_built(entries, runs, holders, target) if holders else [_NOTHING_TO_REVERSE, *doubts]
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
        scores = target.row_scores(*run.scored(split))
        return scores if target.sign > 0 else -scores

    families = next(iter(runs.values()))[0].predictions[split].get("families")
    return {name: CellMeans.of(np.array(list(map(by_row, each))), cells, families) for name, each in runs.items()}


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


def _rank_on_built(
    entries: dict[str, Any], runs: dict[str, list[Finished]], holders: list[np.ndarray], target: Target
) -> list[str]:
    figure, cautions = "mae" if target.is_continuous else "macro_f1", []
    held_out, built = (
        {name: target.sign * entry["figures"][f"{split}_{figure}"]["mean"] for name, entry in entries.items()}
        for split in ("held_out", BUILT)
    )
    for name, entry in entries.items():
        score = built[name]
        trains_on_edits = any(
            (kind.text_edit, kind.choose) != (Method.text_edit, Method.choose)
            for kind in map(method_class, entry["method"].split("+"))
        )
        # A model may learn to see through an edit and no more, so unedited rows must bear its gain out.
        if trains_on_edits and PLAIN in runs and score > built[PLAIN]:
            left = max(_gap_left(runs[name], runs[PLAIN], has_cue, target) for has_cue in holders)
            score -= left * (score - built[PLAIN])
            cautions += [
                f"{name} trains on edits like those that test it, and on unedited rows it keeps {left:.0%} of plain "
                "training's gap between rows with and without the cue. That share of its gain is not counted."
            ] * (left > 0)
        entry["rank_score"] = min(score, held_out[name])
    best, *rest = sorted(entries, key=lambda name: -entries[name]["rank_score"])
    scores = _scores(runs, BUILT, [np.arange(len(runs[best][0].scored(BUILT)[0]))], target)
    if rest and is_within_noise(estimate(mean_cell, scores[best], scores[rest[0]])):
        cautions.append(f"{best} leads {rest[0]} by less than the noise.")
    return cautions


def _gap_left(runs: list[Finished], plain: list[Finished], has_cue: np.ndarray, target: Target) -> float:
    """The share of plain training's gap within labels that a method keeps. 0 if chance could explain its own."""
    unit = 2 * float(plain[0].scored("held_out")[0].std()) if target.is_continuous else 1.0
    own, theirs = (
        [compare_groups(target, *run.scored("held_out"), has_cue, unit) for run in each] for each in (runs, plain)
    )
    if 2 * [judge_groups(groups, MIN_EFFECT, 1) for groups in own].count(LEANS) <= len(own):
        return 0.0
    kept, whole = (np.mean([abs(groups.gap.mean) for groups in each if groups.gap]) for each in (own, theirs))
    return float(kept / max(whole, kept))


def by_group(runs: list[Finished], split: str, target: Target, names: list[str]) -> list[dict[str, Any]]:
    """The mean over seeds in each (group, label) cell, the worst first."""
    if (numbers := runs[0].predictions[split]["groups"]) is None:
        return []
    labels, groups = runs[0].scored(split)[0], np.array(numbers)
    strata, stratum_names = target.strata(labels), target.stratum_names(labels)
    scores = np.mean([target.row_scores(*run.scored(split)) for run in runs], axis=0)
    cells = sorted(scored_cells(groups, strata, min_rows=1), key=lambda rows: target.sign * scores[rows].mean())
    return [
        {
            "group": names[groups[rows[0]]],
            "label": stratum_names[strata[rows[0]]],
            "rows": len(rows),
            target.row_figure: float(scores[rows].mean()),
        }
        for rows in cells
    ]


def rank_on_groups(entries: dict[str, Any], runs: dict[str, list[Finished]], split: str, target: Target) -> list[str]:
    """Ranks by the mean of the worst group's and the group-balanced figure. Returns the reasons to doubt that."""
    scored = next(iter(runs.values()))[0].predictions[split]
    strata = target.strata(np.array(scored["labels"]))
    groups = np.zeros_like(strata) if scored["groups"] is None else np.array(scored["groups"])
    cells = scored_cells(groups, strata)
    cautions = _cautions_about_cells(groups, strata, cells)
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
