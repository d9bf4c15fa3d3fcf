"""The tables of production rows, of `msft fix` on natural data, and of other languages."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from benchmarks.common import Table, recorded

_TITLES = {
    "reddit_to_isear": "Reddit to ISEAR",
    "movies_to_airline": "Films to airlines",
    "clinc_to_hwu": "CLINC to HWU",
    "forum_to_tweets_rare_hate": "Rare hate",
    "mnli_to_sick": "MNLI to SICK",
    "chinese_hotels_to_books": "Hotels to books",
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


def _by_set(runs: dict[str, dict[str, Any]]) -> dict[str, Runs]:
    """Returns the runs of each set's seeds, given the run of each `SET/SEED`."""
    sets = defaultdict(list)
    for case, run in runs.items():
        sets[_TITLES[case.split("/")[0]]].append(run)
    return sets


def _trials() -> dict[str, Runs]:
    """Returns the runs of each set, and then all of them. A run has the figures of each way."""
    runs: dict[str, dict[str, Any]] = defaultdict(dict)
    for case, figures in recorded("production_trials").items():
        trial, _, way = case.rpartition("/")
        runs[trial][way] = figures
    return {**_by_set(runs), "Mean": list(runs.values())}


def _outcomes(runs: Runs) -> str:
    outcomes = [run["outcome"] for run in runs]
    return ", ".join(f"`{each}`" + f" ({outcomes.count(each)})" * (len(runs) > 1) for each in dict.fromkeys(outcomes))


def _change(runs: Runs, model: str, *keys: str) -> str:
    return f"{_mean(runs, 'plain', *keys)} → {_mean(runs, model, *keys)}"


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def hundred_labels() -> Table:
    ways = {
        "plain": "Plain",
        "fix": "`msft fix`",
        "appended": "Appended",
        "setfit": "SetFit",
        "frozen": "Frozen vectors",
        "release": "Release 0.2",
    }
    rows = [[title, *(_mean(runs, way, *_PRODUCTION) for way in ways)] for title, runs in _trials().items()]
    return [["Set", *ways.values()], *rows]


def production_headline() -> Table:
    rows = [["From one source to another", "Your model", "Trained again with the labels", "`msft fix`"]]
    for title, runs in _trials().items():
        rows.append([title, *(_mean(runs, way, _PRODUCTION[0]) for way in ("plain", "appended", "fix"))])
    return rows


def reported_gains() -> Table:
    rows = [["Set", "Outcome", "Reported gain", "Gain on the other half", "Ordinary test", "CPU time"]]
    for title, runs in list(_trials().items())[:-1]:
        for run in runs:
            fixed = run["fix"]
            mean, low, high = (100 * fixed["reported_gain"][key] for key in ("mean", "low", "high"))
            real = 100 * (fixed[_PRODUCTION[0]] - run["plain"][_PRODUCTION[0]])
            gains = [f"{mean:+.1f} ({low:+.1f} to {high:+.1f})", f"{real:+.1f}"]
            rows.append([title, _outcomes([fixed]), *gains, _change([run], "fix", _TEST), f"{fixed['seconds']} s"])
    return rows


def teacher_trials() -> Table:
    models = ("plain", "rethresholded", "treated", "kept")
    rows = [["Set", "Plain", "With a new threshold", "The teacher", "The one chosen", "Harmed", "Recall of 0.65"]]
    for case, found in recorded("teacher_trials").items():
        name, *floor = case.split("/")
        title = ", with ".join([_TITLES[name], *(f"`--min_recall {each}`" for each in floor)])
        cells = [
            f"{_percent(found[f'{each}_balanced_accuracy'])} / {_percent(found[f'{each}_auc'])}" for each in models
        ]
        rows.append([title, *cells, f"{found['harmed']:.0%}", f"{found['nearly_met']:.0%}" if floor else ""])
    return rows


def label_simulation() -> Table:
    rows = [["Setting", "Bias of the score", "Its interval holds", "Bias of the gain", "Its interval holds"]]
    for setting, found in recorded("label_simulation").items():
        cells = [
            (f"{100 * found[f'{each}_bias']:+.1f}", f"{found[f'{each}_coverage']:.0%}") for each in ("score", "gain")
        ]
        rows.append([setting, *cells[0], *cells[1]])
    return rows


def proof_simulation() -> Table:
    rows = [["True gain", "The models disagree on", "First sheet", "With 50 more labels", "With 150 more"]]
    for case, shares in recorded("proof_simulation").items():
        points, disagreeing = case.split("/")
        cells = [f"{shares[sheets]:.0%}" if sheets < len(shares) else "" for sheets in (0, 1, 3)]
        rows.append([points, f"{disagreeing}%", *cells])
    return rows


def fix_on_natural() -> Table:
    rows = [["Set", "Seeds", "Outcome", "Production, plain → `fix`", "`auto`", "Ordinary test, plain → `fix`"]]
    for title, runs in _by_set(recorded("fix_on_natural")).items():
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
        reported_gains,
        teacher_trials,
        label_simulation,
        proof_simulation,
        fix_on_natural,
        habit_cures,
        languages,
    )
}
