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
from msft_trainer.runs.single_run import PREFIXES
from msft_trainer.targets.base import MIN_CELL_ROWS, Target, scored_cells

_SUMMARISED = ("test_", "anti_", "held_out_", "built_anti_", "last_epochs_", "delta", "train_seconds")
BUILT = "built_anti"
_LARGE_TEST_LOSS = 0.10  # No gain on the anti-test makes up for losing this much on the test.
_NOTABLE_TEST_LOSS = 0.02  # A smaller loss is the usual price of giving up a shortcut.
_NEAR_CONSTANT = 0.05  # A model this close to a constant answer has learnt next to nothing.
_FEW_CELL_ROWS = 30  # A smaller cell's interval can be over 35 points wide.
_ONE_SEED = "With one seed, the noise counts the rows only. Another seed can move a figure by several points."
_NOTHING_TO_REVERSE = (
    "No anti-test could be built, since no cue goes with a label here. The ranking rests on the groups alone, and "
    "can miss a shortcut. Name one with --shortcuts or --shortcuts_file, or run `msft check` on the models."
)


@dataclass
class Finished:
    """What a finished run left in its folder."""

    results: dict[str, Any]
    predictions: dict[str, Any]
    """For each split, the `labels`, `predictions` and `groups` of its rows."""
    log: list[dict[str, float]]

    @classmethod
    def load(cls, folder: Path) -> Self:
        results = json.loads((folder / RESULTS_FILE).read_bytes())
        predictions = json.loads((folder / PREDICTIONS_FILE).read_bytes())
        state = json.loads((folder / "trainer_state.json").read_bytes())
        return cls(results, predictions["splits"], state["log_history"])

    def add_split(self, name: str, labels: np.ndarray, predictions: np.ndarray, target: Target) -> None:
        """Adds the predictions and the figures of rows that were scored after the run."""
        self.predictions[name] = {"labels": labels, "predictions": predictions, "groups": None}
        for figure, value in target.score(labels, predictions).items():
            self.results[f"{name}_{figure}"] = value

    def take_groups_of(self, other: "Finished", target: Target) -> None:
        """Scores it by another run's groups. Methods that cluster in different ways cannot be compared by their own."""
        for split, rows in self.predictions.items():
            groups = other.predictions[split]["groups"]
            if groups is None or groups == rows["groups"]:
                continue
            rows["groups"] = groups
            labels, predictions = self.scored(split)
            cells = scored_cells(np.array(groups), target.strata(labels))
            for figure, value in target.group_figures(labels, predictions, cells).items():
                self.results[f"{PREFIXES[split]}_{figure}"] = value

    def labels(self, split: str) -> np.ndarray:
        return np.array(self.predictions[split]["labels"])

    def scored(self, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns the labels and the predictions of a split."""
        return self.labels(split), np.array(self.predictions[split]["predictions"])


Runs = dict[str, list[Finished]]
"""Each method's finished runs, one for each seed, by the method's name."""
Entries = dict[str, dict[str, Any]]
"""Each method's entry in `compare.json`, by its name."""


def summarise(runs: Runs, target: Target, holders: list[np.ndarray] | None = None) -> dict[str, Any]:
    """Returns `ranked_by`, which names a split, the ranked `methods`, and `cautions`.

    Args:
        runs: Each method's finished runs.
        target: What the models predict.
        holders: For each suspect of a built anti-test, whether each held-out row has it.
    """
    if not runs:
        return {"ranked_by": None, "methods": [], "cautions": []}
    entries = {name: _entry(name, finished) for name, finished in runs.items()}
    splits = _first_run(runs).predictions
    for split in ("test", "anti", BUILT):
        if split in splits and PLAIN in runs:
            _set_against_plain(entries, runs, split, target)

    cautions = []
    if any(len(finished) == 1 for finished in runs.values()):
        cautions.append(_ONE_SEED)
    if "anti" in splits:
        ranked_by = "anti"
        _rank_on_anti_test(entries, target)
    else:
        ranked_by = "held_out"
        # This adds the figures of the groups, which are shown even where a built anti-test then ranks.
        doubts = _rank_on_groups(entries, runs, "held_out", target)
        if holders:
            cautions += _rank_on_built(entries, runs, holders, target)
        else:
            cautions += [_NOTHING_TO_REVERSE, *doubts]
    methods = [entries[name] for name in _best_first(entries)]
    return {"ranked_by": ranked_by, "methods": methods, "cautions": cautions}


def by_group(runs: list[Finished], split: str, target: Target, names: list[str]) -> list[dict[str, Any]]:
    """Returns the mean over seeds in each (group, label) cell, the worst first."""
    numbers = runs[0].predictions[split]["groups"]
    if numbers is None:
        return []
    groups = np.array(numbers)
    labels = runs[0].labels(split)
    strata = target.strata(labels)
    stratum_names = target.stratum_names(labels)
    scores = np.mean([target.row_scores(*run.scored(split)) for run in runs], axis=0)
    cells = scored_cells(groups, strata, min_rows=1)
    worst_first = sorted(cells, key=lambda rows: target.sign * scores[rows].mean())
    return [
        {
            "group": names[groups[rows[0]]],
            "label": stratum_names[strata[rows[0]]],
            "rows": len(rows),
            target.row_figure: float(scores[rows].mean()),
        }
        for rows in worst_first
    ]


def _first_run(runs: Runs) -> Finished:
    """Returns any one run, for what all of them share: the splits, and their labels and groups."""
    return next(iter(runs.values()))[0]


def _best_first(entries: Entries) -> list[str]:
    return sorted(entries, key=lambda name: -entries[name]["rank_score"])


def _entry(name: str, runs: list[Finished]) -> dict[str, Any]:
    """Returns a method's entry, before it is compared with the others."""
    first = runs[0].results
    figures = {}
    for key in first:
        if key.startswith(_SUMMARISED):
            figures[key] = _over_seeds([run.results[key] for run in runs])
    return {
        "name": name,
        "method": first["method"],
        "alpha": first["alpha"],
        "seeds": [run.results["seed"] for run in runs],
        "figures": figures,
        "against_plain": {},
        "poor_test": False,
        "label_information": first["label_information"],
        "training_accuracy": {
            "excess": _curve(runs, "excess_accuracy"),
            "non_excess": _curve(runs, "non_excess_accuracy"),
        },
    }


def _over_seeds(values: list[float]) -> dict[str, Any]:
    spread = None
    if len(values) > 1:
        spread = float(np.std(values, ddof=1))
    return {"mean": float(np.mean(values)), "sd": spread, "values": values}


def _curve(runs: list[Finished], key: str) -> list[list[float]]:
    """Returns pairs of an epoch and the mean over seeds of what was logged under `key`."""
    by_epoch = defaultdict(list)
    for run in runs:
        for logged in run.log:
            if key in logged:
                by_epoch[logged["epoch"]].append(logged[key])
    return [[epoch, float(np.mean(values))] for epoch, values in sorted(by_epoch.items())]


def _cell_means(runs: Runs, split: str, cells: list[np.ndarray], target: Target) -> dict[str, CellMeans]:
    """Returns each method's mean score in each cell of rows. Higher is better, so errors are negated."""
    families = _first_run(runs).predictions[split].get("families")
    means = {}
    for name, finished in runs.items():
        scores = np.array([target.row_scores(*run.scored(split)) for run in finished])
        if target.sign < 0:
            scores = -scores
        means[name] = CellMeans.of(scores, cells, families)
    return means


def _in_own_sign(interval: dict[str, float], target: Target) -> dict[str, float]:
    """Returns an interval of negated errors as one of errors again."""
    low, mean, high = sorted(target.sign * value for value in interval.values())
    return {"mean": mean, "low": low, "high": high}


def _set_against_plain(entries: Entries, runs: Runs, split: str, target: Target) -> None:
    """Adds each method's differences from plain training on a split: over all rows and, for classes, over labels."""
    strata = target.strata(runs[PLAIN][0].labels(split))
    cells_of_figure = {target.row_figure: [np.arange(len(strata))]}
    if not target.is_continuous:
        one_group = np.zeros_like(strata)
        cells_of_figure["mean_recall"] = scored_cells(one_group, strata, min_rows=1)
    for figure, cells in cells_of_figure.items():
        means = _cell_means(runs, split, cells, target)
        _set_differences(entries, means, f"{split}_{figure}", mean_cell, target)


def _set_differences(entries: Entries, means: dict[str, CellMeans], key: str, summary: Any, target: Target) -> None:
    """Adds each method's difference from plain training in one figure, which `summary` makes of the cells' means."""
    if PLAIN not in means:
        return
    for name in means:
        if name == PLAIN:
            continue
        difference = _in_own_sign(estimate(summary, means[name], means[PLAIN]), target)
        entries[name]["against_plain"][key] = {**difference, "within_noise": is_within_noise(difference)}


def _ranking_figure(target: Target) -> str:
    # Accuracy would reward always answering the commonest label.
    return "mae" if target.is_continuous else "macro_f1"


def _signed_mean(entry: dict[str, Any], key: str, target: Target) -> float:
    """Returns a figure's mean over seeds, with the sign that makes higher better."""
    return target.sign * entry["figures"][key]["mean"]


def _rank_on_anti_test(entries: Entries, target: Target) -> None:
    """Ranks by the worse of the anti-test and the test, since the anti-test alone would reward a reversed shortcut."""
    figure = _ranking_figure(target)
    for entry in entries.values():
        keys = [key for key in (f"anti_{figure}", f"test_{figure}") if key in entry["figures"]]
        entry["rank_score"] = min(_signed_mean(entry, key, target) for key in keys)
        if f"test_{target.row_figure}" in entry["against_plain"]:
            entry["poor_test"] = _has_poor_test(entry, target)


def _has_poor_test(entry: dict[str, Any], target: Target) -> bool:
    """Whether a method narrows the gap between the test and the anti-test by doing badly on the test."""
    if target.is_continuous:
        constant_score = _signed_mean(entry, "test_constant_mae", target)
        # Errors are judged as shares of a constant answer's. The unit is negative, since more error is a loss.
        unit = constant_score or -1
    else:
        constant_score = _signed_mean(entry, "test_majority_macro_f1", target)
        unit = 1
    differences = entry["against_plain"]
    test_loss = -differences[f"test_{target.row_figure}"]["mean"] / unit
    anti_gain = differences[f"anti_{target.row_figure}"]["mean"] / unit
    test_score = _signed_mean(entry, f"test_{_ranking_figure(target)}", target)

    only_guesses = test_score < constant_score + _NEAR_CONSTANT * abs(unit)
    loses_too_much = test_loss > _LARGE_TEST_LOSS or test_loss > max(anti_gain, _NOTABLE_TEST_LOSS)
    narrows_gap = test_loss + anti_gain > 0
    return narrows_gap and (only_guesses or loses_too_much)


def _rank_on_built(entries: Entries, runs: Runs, holders: list[np.ndarray], target: Target) -> list[str]:
    """Ranks by the worse of the built anti-test and the held-out rows. Returns the reasons to doubt that."""
    figure = _ranking_figure(target)
    built_scores = {name: _signed_mean(entry, f"{BUILT}_{figure}", target) for name, entry in entries.items()}
    cautions = []
    for name, entry in entries.items():
        score = built_scores[name]
        beats_plain = PLAIN in runs and score > built_scores[PLAIN]
        # A model may learn to see through an edit and no more, so unedited rows must bear its gain out.
        if beats_plain and _trains_on_edits(entry["method"]):
            left = max(_gap_left(runs[name], runs[PLAIN], has_cue, target) for has_cue in holders)
            score -= left * (score - built_scores[PLAIN])
            if left > 0:
                cautions.append(
                    f"{name} trains on edits like those that test it, and on unedited rows it keeps {left:.0%} of "
                    "plain training's gap between rows with and without the cue. That share of its gain is not counted."
                )
        entry["rank_score"] = min(score, _signed_mean(entry, f"held_out_{figure}", target))

    all_rows = np.arange(len(_first_run(runs).labels(BUILT)))
    means = _cell_means(runs, BUILT, [all_rows], target)
    return cautions + _cautions_about_lead(entries, means, mean_cell)


def _trains_on_edits(method: str) -> bool:
    """Whether any of the methods joined by `+` edits the training texts, or chooses among versions of them."""
    for name in method.split("+"):
        kind = method_class(name)
        if kind.text_edit != Method.text_edit or kind.choose != Method.choose:
            return True
    return False


def _gap_left(runs: list[Finished], plain: list[Finished], has_cue: np.ndarray, target: Target) -> float:
    """Returns the share of plain training's gap within labels that a method keeps. 0 if chance could explain it."""
    unit = 1.0
    if target.is_continuous:
        unit = 2 * float(plain[0].labels("held_out").std())
    own = [compare_groups(target, *run.scored("held_out"), has_cue, unit) for run in runs]
    of_plain = [compare_groups(target, *run.scored("held_out"), has_cue, unit) for run in plain]
    verdicts = [judge_groups(groups, MIN_EFFECT, 1) for groups in own]
    if verdicts.count(LEANS) <= len(verdicts) / 2:
        return 0.0
    own_gap = np.mean([abs(groups.gap.mean) for groups in own if groups.gap])
    plain_gap = np.mean([abs(groups.gap.mean) for groups in of_plain if groups.gap])
    return float(own_gap / max(plain_gap, own_gap))


def _rank_on_groups(entries: Entries, runs: Runs, split: str, target: Target) -> list[str]:
    """Ranks by the mean of the worst group's and the group-balanced figure. Returns the reasons to doubt that."""
    run = _first_run(runs)
    strata = target.strata(run.labels(split))
    groups = np.zeros_like(strata)
    if run.predictions[split]["groups"] is not None:
        groups = np.array(run.predictions[split]["groups"])
    cells = scored_cells(groups, strata)
    all_rows = np.arange(len(strata))
    means = _cell_means(runs, split, cells or [all_rows], target)

    for name, entry in entries.items():
        entry["rank_score"] = float(worst_and_mean(means[name].observed).mean())
        for key, summary in (("worst_group", worst_cell), ("group_balanced", mean_cell)):
            figure = entry["figures"].get(f"{split}_{key}_{target.row_figure}")
            if figure:
                figure.update(_in_own_sign(estimate(summary, means[name]), target))
    _set_differences(entries, means, "group_score", worst_and_mean, target)
    return _cautions_about_cells(groups, strata, cells) + _cautions_about_lead(entries, means, worst_and_mean)


def _cautions_about_lead(entries: Entries, means: dict[str, CellMeans], summary: Any) -> list[str]:
    """Returns a caution if noise could explain the best method's lead over the second."""
    if len(entries) < 2:
        return []
    best, second = _best_first(entries)[:2]
    if is_within_noise(estimate(summary, means[best], means[second])):
        return [f"{best} leads {second} by less than the noise."]
    return []


def _cautions_about_cells(groups: np.ndarray, labels: np.ndarray, cells: list[np.ndarray]) -> list[str]:
    """Returns cautions if the groups are too few, or their cells too small, to rank by."""
    cautions = []
    num_groups = len(np.unique(groups))
    if num_groups == 1:
        cautions.append("All held-out rows are in one group, so this ranks by label alone and cannot see a shortcut.")
    possible = num_groups * len(np.unique(labels))
    if len(cells) < possible:
        cautions.append(
            f"The groups are too small to tell: {possible - len(cells)} of {possible} (group, label) cells have fewer "
            f"than {MIN_CELL_ROWS} held-out rows and are left out. Those are the rows that a shortcut gets wrong, so "
            "the ranking can miss the best method. Label more of them, or give an --anti_test_file."
        )
        return cautions
    smallest = min(len(rows) for rows in cells)
    if smallest < _FEW_CELL_ROWS:
        cautions.append(
            f"The groups are too small to tell close methods apart: one (group, label) cell has {smallest} rows."
        )
    return cautions
