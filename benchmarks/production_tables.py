"""The tables of production rows, of `msft fix` on natural data, and of other languages."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from benchmarks.common import Table, recorded

_TITLES = {
    "headlines_politics": "Headlines, political",
    "headlines_celebrities": "Headlines, celebrities",
    "essays": "Essays",
    "cold": "COLD",
    "jigsaw": "Jigsaw",
    "fever": "FEVER",
    "emotion_author": "Emotion author",
    "beer_correlation": "Beer correlation",
    "newsgroups": "Newsgroups",
    "newsgroups_unnamed": "Newsgroups, without that line",
    "banking77": "Banking77",
    "waimai": "Waimai",
}
_PRODUCTION = ("production_balanced_accuracy", "production_auc")
_TEST = "test_balanced_accuracy"
Runs = list[dict[str, Any]]


def _mean(runs: Runs, model: str, *keys: str) -> str:
    if not all(model in run for run in runs):
        return ""
    return " / ".join(f"{100 * fmean(run[model][key] for run in runs):.1f}" for key in keys)


def _runs(name: str) -> dict[str, dict[str, Any]]:
    """`kept` is the model that the user gets."""
    return {
        case: run | {"kept": run.get("plain" if run["outcome"] == "no_clear_gain" else "treated")}
        for case, run in recorded(name).items()
    }


def _by_set(name: str, ending: list[str]) -> dict[str, Runs]:
    sets = defaultdict(list)
    for case, run in _runs(name).items():
        if case.split("/")[2:] == ending:
            sets[_TITLES[case.split("/")[0]]].append(run)
    return sets


def _outcomes(runs: Runs) -> str:
    outcomes = [run["outcome"] for run in runs]
    return ", ".join(f"`{each}`" + f" ({outcomes.count(each)})" * (len(runs) > 1) for each in dict.fromkeys(outcomes))


def _change(runs: Runs, model: str, *keys: str) -> str:
    return f"{_mean(runs, 'plain', *keys)} → {_mean(runs, model, *keys)}"


def hundred_labels() -> Table:
    rows = [["Set", "Seeds", "Plain", "With 100 labels", "Ordinary test", "Outcome"]]
    for title, runs in _by_set("production_trials", ["100"]).items():
        figures = [_mean(runs, model, *_PRODUCTION) for model in ("plain", "kept")]
        rows.append([title, str(len(runs)), *figures, _change(runs, "kept", _TEST), _outcomes(runs)])
    return rows


def production_headline() -> Table:
    rows = [["Data", "Ordinary test", "Production", "AUC in production"]]
    for title, runs in _by_set("production_trials", ["100"]).items():
        rows.append([title, *(_change(runs, "kept", key) for key in (_TEST, *_PRODUCTION))])
    return rows


def against_appending() -> Table:
    firsts = {title: runs[:1] for title, runs in _by_set("production_trials", ["100"]).items()}
    firsts["Mean"] = [runs[0] for runs in firsts.values()]
    return [
        ["Set", "Appended", "`msft fix`"],
        *(
            [title, *(_mean(runs, model, *_PRODUCTION) for model in ("appended", "kept"))]
            for title, runs in firsts.items()
        ),
    ]


def reported_gains() -> Table:
    rows = [["Set", "Reported gain", "Gain on the other half"]]
    for title, runs in _by_set("production_trials", ["100"]).items():
        for run in runs:
            gain, real = run["reported_gain"], run["treated"][_PRODUCTION[0]] - run["plain"][_PRODUCTION[0]]
            reported = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * gain[key] for key in ("mean", "low", "high")))
            missed = "" if gain["low"] <= real <= gain["high"] else ", outside"
            rows.append([title, reported, f"{100 * real:+.1f}{missed}"])
    return rows


def labels_and_shares() -> Table:
    cases = {tuple(case.split("/")): [run] for case, run in _runs("production_trials").items()}
    varied = {name for name, _, *setting in cases if setting != ["100"]}
    chosen = [
        (name, runs[0]["reported_gain"]["rows"], float(*share or ["0.375"]), runs)
        for (name, seed, _, *share), runs in cases.items()
        if name in varied and seed == "0"
    ]
    return [
        ["Set", "Labels", "`adapt.share`", "Production", "Ordinary test"],
        *(
            [
                _TITLES[name],
                str(labels),
                str(share),
                _mean(runs, "kept", *_PRODUCTION),
                _mean(runs, "kept", _TEST),
            ]
            for name, labels, share, runs in sorted(chosen, key=lambda each: each[:3])
        ),
    ]


def false_claims() -> Table:
    outcomes = ("better", "unproven", "no_clear_gain")
    counts = recorded("production_false_claims")
    titles = {"sst2": "SST-2", "natural/jigsaw": "Jigsaw"}
    return [
        ["Corpus", *(f"`{each}`" for each in outcomes)],
        *([titles[corpus], *(str(found.get(each, 0)) for each in outcomes)] for corpus, found in counts.items()),
    ]


def model_labelled() -> Table:
    rows = [["Set", "Labels that are right", "Outcome", "Production, by the true labels"]]
    for name, run in _runs("production_labeller").items():
        rows.append(
            [_TITLES[name], f"{run['labels_right']:.0%}", _outcomes([run]), _change([run], "kept", *_PRODUCTION)]
        )
    return rows


def fix_on_natural() -> Table:
    rows = [["Set", "Seeds", "Outcome", "Production, plain → `fix`", "`auto`", "Ordinary test, plain → `fix`"]]
    for title, runs in _by_set("fix_on_natural", []).items():
        figures = ["", "", ""]
        if all("fix" in run for run in runs):
            figures = [
                _change(runs, "fix", *_PRODUCTION),
                _mean(runs, "auto", *_PRODUCTION),
                _change(runs, "fix", _TEST),
            ]
        rows.append([title, str(len(runs)), _outcomes(runs), *figures])
    return rows


def habit_cures() -> Table:
    rows = [["Set", "Habits", "Plain", "`prior`", "`vary`"]]
    for name, run in recorded("habit_cures").items():
        rows.append(
            [
                _TITLES[name],
                str(len(run["habits"])),
                *(_mean([run], model, _TEST, *_PRODUCTION) for model in ("plain", "prior", "vary")),
            ]
        )
    return rows


def languages() -> Table:
    rows = [["Language", "The plain model's check on each treated cue", "Balanced accuracy, plain → `fix`"]]
    for language, run in recorded("languages").items():
        verdicts = ", ".join(f"`{verdict}`" for _, _, verdict in run["treated"])
        rows.append([language, verdicts, _change([run], "fix", "reversed_balanced_accuracy")])
    return rows


TABLES = {
    table.__name__: table
    for table in (
        hundred_labels,
        production_headline,
        against_appending,
        reported_gains,
        labels_and_shares,
        false_claims,
        model_labelled,
        fix_on_natural,
        habit_cures,
        languages,
    )
}
