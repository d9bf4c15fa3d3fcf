"""The tables of the natural shortcuts, of `msft fix`, of `msft check`, of the audit and of prompted models."""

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
    "tau2": "The same with `prior.tau=2`",
    "pairing": "Logit pairing",
}
_STYLE_RUNS = {
    "prior": "`prior`",
    "restyle": "`restyle` and `prior`",
    "half": "The same with `restyle.share=0.5`",
    "balance": "`prior` with `prior.balance=1`",
}
_TITLES = {
    "sst2": "SST-2",
    "hans": "HANS",
    "fever": "FEVER",
    "mnli": "MNLI",
    "emotion_author2": "Emotion author, strength 0.8",
    "beer_occurrence_three_epochs": "Beer occurrence, three epochs",
    "yelp_clean_three_epochs": "Yelp clean, three epochs",
}


def _title(name: str) -> str:
    return _TITLES.get(name) or name.replace("mixed_", "Two corpora, strength ").replace("_", " ").capitalize()


def _percent(value: float) -> str:
    return f"{100 * value:.1f}"


def _spread(values: Iterable[float]) -> str:
    values = list(values)
    return _percent(fmean(values)) + (f" ± {_percent(stdev(values))}" if values[1:] else "")


def _recalls(values: Iterable[float]) -> str:
    return " / ".join(f"{100 * value:.0f}" for value in values)


def natural_headline() -> Table:
    jigsaw = recorded("natural_groups")["jigsaw"]
    rows = [["Data", "Method", "Figure", "Plain → treated"]]
    for key in ("harmless_with", "templates_listed", "toxic_with"):
        change = " → ".join(_percent(fmean(seed[key] for seed in jigsaw[run])) for run in ("none", "scatter+prior"))
        rows.append(
            [*(["Online comments", "`scatter` and `prior`"] if not rows[1:] else ["", ""]), _JIGSAW[key], change]
        )
    for name, title in (("fever", "Fact checking (FEVER)"), ("mnli", "Entailment (MNLI)")):
        for key, figure in (
            ("anti_accuracy", "Accuracy on the challenge set"),
            ("test_accuracy", "Accuracy on the test"),
        ):
            change = " → ".join(_percent(methods_of(name)[run][key]["mean"]) for run in ("none", "poe"))
            rows.append([*([title, "`poe`"] if key.startswith("anti") else ["", ""]), figure, change])
    return rows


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
    rows = [["Set", "Method", "Test", "Challenge set", "Test AUC", "Challenge AUC", "Test recall", "Challenge recall"]]
    for name in ("fever", "mnli"):
        for method in ("none", "poe"):
            entry = methods_of(name)[method]
            figures = [_spread(entry[key]["values"]) for key in keys]
            recalls = [_recalls(entry["recall"][split]) for split in ("test", "anti")]
            rows.append([_title(name) * (method == "none"), f"`{method}`", *figures, *recalls])
    return rows


def hans() -> Table:
    runs, heuristics = recorded("natural_groups")["mnli"], ("lexical_overlap", "subsequence", "constituent")
    return [
        ["Method", "Label", *map(_title, heuristics)],
        *(
            [f"`{method}`", label, *(_spread(seed[f"{each} {label}"] for seed in seeds) for each in heuristics)]
            for method, seeds in runs.items()
            for label in ("entailment", "non-entailment")
        ),
    ]


def styles() -> Table:
    keys, results = ("test_macro_f1", "anti_macro_f1", "anti_auc"), recorded("style_cures")
    rows = [
        [
            "Set",
            "Method",
            "Seeds",
            "Test macro-F1",
            "Anti-test macro-F1",
            "Anti-test AUC",
            "Test recall",
            "Anti-test recall",
        ]
    ]
    for name in ("emotion_author", "emotion_register"):
        for setting, title in _STYLE_RUNS.items():
            if seeds := [figures for case, figures in results.items() if case.startswith(f"{name}/{setting}/")]:
                by_label = [zip(*(seed["recall"][split] for seed in seeds), strict=True) for split in ("test", "anti")]
                rows.append([_title(name) * (setting == "prior"), title, str(len(seeds))])
                rows[-1] += [_spread(seed[key] for seed in seeds) for key in keys]
                rows[-1] += [_recalls(map(fmean, recalls)) for recalls in by_label]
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


def fix_on_clean() -> Table:
    rows = [["Set", "Method that `fix` kept", "`msft train`", "`msft fix`", "Time of `fix` over `train`"]]
    for name, each in recorded("fix_trials").items():
        if "fix_seconds" in each:
            scores, ratio = (
                [_percent(each[key]) for key in ("plain", "fixed")],
                each["fix_seconds"] / each["train_seconds"],
            )
            rows.append([_title(name), f"`{each['method']}`", *scores, f"{ratio:.1f}"])
    return rows


def blind_ranking() -> Table:
    rows = [["Set", "Pick", "Best on the real anti-test", "Macro-F1 that the pick loses", "Rank correlation"]]
    for name, each in recorded("blind_ranking").items():
        figures = [_percent(each["shortfall"]), f"{each['rank_correlation']:.1f}"]
        rows.append([_title(name), f"`{each['pick']}`", f"`{each['best']}`", *figures])
    return rows


def audit_verdicts() -> Table:
    rows = [["Set", "The cue's rank", "Its verdict", "Other findings judged a shortcut"]]
    for name, each in recorded("audit_verdicts").items():
        cue = [str(each["rank"]), f"`{each['verdict']}`"] if each["rank"] else ["", ""]
        rows.append([_title(name), *cue, "; ".join(each["other_shortcuts"])])
    return rows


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


def prompts_on_hans() -> Table:
    titles = {"larger": "SmolLM2-360M-Instruct", "untuned": "flan-t5-small", "tuned": "flan-t5-small, tuned on MNLI"}
    keys = {"acc": "Accuracy", "decline": "Decline", "auc": "AUC", "calibrated_decline": "Calibrated decline"}
    rows = [["Model", "Variant", *keys.values()]]
    for name, each in recorded("fsli_shortcut").items():
        for place, variant in enumerate(each["variants"]):
            figures = (f"{variant['figures'][key]:{'+' * key.endswith('decline')}.2f}" for key in keys)
            rows.append(["" if place else titles[name], f"`{variant['variant']}`", *figures])
    return rows


def moderator() -> Table:
    results = recorded("fsli_moderator")
    rows = [["Variant", "Verdict", "Finding", "Accuracy as written", "With the word set against the label"]]
    for variant in ("manual", "mixed_prompts"):
        each = results[variant]
        accuracies = (_percent(each["anti_test"][key]["accuracy"]) for key in ("unedited", "edited"))
        rows.append([f"`{variant}`", f"`{each['verdict']}`", each["finding"], *accuracies])
    return rows


def audit_speed() -> Table:
    rows = [["Rows", "Characters", "CPU seconds", "Peak memory"]]
    for name, each in recorded("audit_speed").items():
        size = f"{each['rows']:,}" + ", in release `4d40479`" * (name == "other")
        rows.append([size, f"{each['characters']:,}", f"{each['cpu_seconds']:.0f}", f"{each['peak_megabytes']:,} MB"])
    return rows


TABLES = {
    table.__name__: table
    for table in (
        natural_headline,
        jigsaw,
        pairs,
        hans,
        styles,
        multi_label,
        regression,
        fix_on_planted,
        fix_on_clean,
        blind_ranking,
        audit_verdicts,
        audit_of_weak_cues,
        audit_of_new_cues,
        audit_speed,
        prompts_on_hans,
        moderator,
    )
}
