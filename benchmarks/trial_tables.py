"""The tables of the natural shortcuts, of `msft fix`, of `msft check` and of the audit."""

from collections.abc import Iterable
from statistics import fmean, stdev
from typing import Any

from benchmarks.common import Table, recorded
from benchmarks.training_tables import methods_of

_JIGSAW = {
    "harmless_with": "Harmless comments with an identity term that are flagged",
    "harmless_without": "Harmless comments without one that are flagged",
    "templates_listed": "Harmless templates flagged, with a term of the list",
    "templates_unlisted": "Harmless templates flagged, with any other term",
    "toxic_with": "Toxic comments with a term that are flagged",
    "toxic_without": "Toxic comments without one that are flagged",
    "auc_with": "AUC on comments with a term",
    "auc_without": "AUC on comments without one",
}
_JIGSAW_RUNS = {
    "none": "Plain",
    "scatter+prior": "`scatter` and `prior`",
}
_STYLE_RUNS = {
    "prior": "`prior`",
    "restyle": "`restyle` and `prior`",
    "balance": "`prior` with `prior.balance=1`",
}
_TITLES = {
    "sst2": "SST-2",
    "hans": "HANS",
    "fever": "FEVER",
    "mnli": "MNLI",
    "emotion_author2": "Emotion author, strength 0.8",
    "beer_occurrence_three_epochs": "Beer occurrence, three epochs",
}


def _title(name: str) -> str:
    return _TITLES.get(name) or name.replace("mixed_", "Two corpora, strength ").replace("_", " ").capitalize()


def _percent(value: float) -> str:
    return f"{100 * value:.1f}"


def _spread(values: Iterable[float]) -> str:
    values = list(values)
    return _percent(fmean(values)) + (f" ± {_percent(stdev(values))}" if values[1:] else "")


def jigsaw() -> Table:
    runs = recorded("natural_groups")["jigsaw"]
    return [
        ["", *_JIGSAW_RUNS.values()],
        *(
            [title, *(_spread(seed[key] for seed in runs[run]) for run in _JIGSAW_RUNS)]
            for key, title in _JIGSAW.items()
        ),
    ]


def pairs() -> Table:
    keys = ("test_accuracy", "anti_accuracy", "test_auc", "anti_auc")
    rows = [["Set", "Method", "Test", "Anti-test", "Test AUC", "Anti-test AUC"]]
    for name in ("fever", "mnli"):
        for method in ("none", "poe"):
            figures = [_spread(methods_of(name)[method][key]["values"]) for key in keys]
            rows.append([_title(name) * (method == "none"), f"`{method}`", *figures])
    return rows


def styles() -> Table:
    results = recorded("style_cures")
    rows = [["Set", "Method", "Test macro-F1", "Anti-test macro-F1", "Test recall of the rarest label"]]
    for name in ("emotion_author", "emotion_register"):
        for setting, title in _STYLE_RUNS.items():
            seeds = [figures for case, figures in results.items() if case.startswith(f"{name}/{setting}/")]
            scores = [_spread(seed[key] for seed in seeds) for key in ("test_macro_f1", "anti_macro_f1")]
            rarest = _percent(fmean(seed["recall"]["test"][-1] for seed in seeds))
            rows.append([_title(name) * (setting == "prior"), title, *scores, rarest])
    return rows


def multi_label() -> Table:
    runs = recorded("other_targets")["go_emotions"]
    figures = {"micro_f1": "Micro-F1", "planted_f1": "F1 of that label", "auc": "AUC"}
    return [["Method", *figures.values()], *_on_both_files(runs, ("none", "erase", "prior"), figures, _percent)]


def regression() -> Table:
    runs, figures = recorded("other_targets")["beer_occurrence"], {"mae": "Mean absolute error", "pearson": "Pearson"}
    return [["Method", *figures.values()], *_on_both_files(runs, ("none", "prior"), figures, "{:.3f}".format)]


def _on_both_files(runs: dict[str, Any], methods: Iterable[str], keys: Iterable[str], shown: Any) -> Table:
    return [
        [f"`{name}`", *(" / ".join(shown(runs[name][f"{split}_{key}"]) for split in ("test", "anti")) for key in keys)]
        for name in methods
    ]


def fix_on_planted() -> Table:
    rows = [["Set", "Method that `fix` kept", "Plain", "`msft fix`"]]
    for name, each in recorded("fix_trials").items():
        if "fix_seconds" not in each:
            rows.append([_title(name), f"`{each['method']}`", *(_percent(each[key]) for key in ("plain", "fixed"))])
    return rows


def audit_verdicts() -> Table:
    sets: dict[str, list[str]] = {}
    for name, each in recorded("audit_verdicts").items():
        if each["rank"]:
            sets.setdefault(_place(each), []).append(_title(name))
        elif not each["other_shortcuts"]:
            sets.setdefault("Nothing is called a `shortcut`", []).append(_title(name))
    return [["The cue's rank and verdict", "Sets"], *([place, "; ".join(sets[place])] for place in sorted(sets))]


def _place(cue: dict[str, Any]) -> str:
    return f"{cue['rank']}, `{cue['verdict']}`" if cue["rank"] else "missed"


def audit_of_weak_cues() -> Table:
    rows = [["Corpus", "Strength", "A word", "A family of phrases", "A category"]]
    for name, by_strength in recorded("audit_ranking").items():
        for strength, by_kind in by_strength.items():
            rows.append([_title(name), strength, *map(_place, by_kind.values())])
    return rows


def audit_of_new_cues() -> Table:
    results = recorded("audit_new_cues")
    return [
        ["Cue", *map(_title, results)],
        *([_title(cue), *(_place(each[cue]) for each in results.values())] for cue in results["reddit"]),
    ]


TABLES = {
    table.__name__: table
    for table in (
        jigsaw,
        pairs,
        styles,
        multi_label,
        regression,
        fix_on_planted,
        audit_verdicts,
        audit_of_weak_cues,
        audit_of_new_cues,
    )
}
