"""The lines of a comparison, for the terminal and the page alike."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from msft_trainer.report.scores import number
from msft_trainer.targets import Target, stamped_target
from msft_trainer.targets.base import MIN_CELL_ROWS

# {} stands for accuracy, or for the mean absolute error of a regression.
_COLUMNS = {
    "anti": {
        "test_{}": "test",
        "anti_{}": "anti-test",
        "delta": "gap",
        "test_macro_f1": "test macro-F1",
        "anti_macro_f1": "anti macro-F1",
        "test_pearson": "test Pearson",
        "anti_pearson": "anti Pearson",
        "anti_worst_group_{}": "anti worst group",
    },
    "held_out": {
        "built_anti_{}": "built anti-test",
        "built_anti_macro_f1": "built macro-F1",
        "held_out_worst_group_{}": "worst group",
        "held_out_group_balanced_{}": "group-balanced",
        "held_out_accuracy": "accuracy",
        "held_out_macro_f1": "macro-F1",
        "held_out_mae": "all rows",
        "held_out_pearson": "Pearson",
        "test_{}": "test",
        "test_macro_f1": "test macro-F1",
    },
}
_LAST_EPOCHS = {"last_epochs_test_{}": "test, last epochs", "last_epochs_anti_{}": "anti, last epochs"}
_BASELINES = {"_accuracy": "_majority_accuracy", "_macro_f1": "_majority_macro_f1", "_mae": "_constant_mae"}
_RANKINGS = {
    "anti": "Methods are ranked by the {worse} of their {ranked} on the test and on the anti-test. If you choose one "
    "from this table, expect a little less on new data, since the choice has seen these rows.",
    "held_out": "There is no anti-test, so methods are ranked by the mean of their worst-group and group-balanced "
    "{figure} on held-out rows. Brackets hold 95% intervals.",
    "built": "There is no anti-test, so one was built from the held-out rows by setting this against the label: "
    "{suspects}. Methods are ranked by the {worse} of their {ranked} there and on the unedited rows. The built rows "
    "are a stress test, and not a forecast. Brackets hold 95% intervals.",
}


@dataclass
class Line:
    name: str
    cells: list[tuple[str, str]]
    """Each figure, and its spread or interval."""
    marks: list[tuple[str, str]]
    """Each remark, and its tone: good, bad or neither."""


def target_of(comparison: dict[str, Any]) -> Target:
    return stamped_target(comparison, comparison["labels"])


def table(comparison: dict[str, Any]) -> tuple[list[str], list[Line]]:
    """The column titles, and one line per method with the baseline of a constant answer last."""
    methods, target = comparison["methods"], target_of(comparison)
    if not methods:
        return [], []
    figures = methods[0]["figures"]
    wanted = {
        key.format(target.row_figure): title
        for key, title in (_COLUMNS[comparison["ranked_by"]] | _LAST_EPOCHS).items()
    }
    columns = {key: title for key, title in wanted.items() if key in figures}
    lines = [
        Line(
            entry["name"],
            [
                *(_cell(entry["figures"].get(key), target) for key in columns),
                (f"{entry['figures']['train_seconds']['mean']:.0f} s", ""),
            ],
            _marks(entry, target),
        )
        for entry in methods
    ]
    cells = [(_cell(figures.get(_baseline_key(key)), target)[0], "") for key in columns]
    name = "constant baseline" if target.is_continuous else "majority baseline"
    return [*columns.values(), "training"], [*lines, Line(name, [*cells, ("", "")], [])]


def ranking(comparison: dict[str, Any]) -> str:
    words = {"worse": "lower", "ranked": "macro-F1", "figure": "accuracy"}
    if target_of(comparison).is_continuous:
        words = {"worse": "higher", **dict.fromkeys(("ranked", "figure"), "mean absolute error (MAE)")}
    if built := comparison.get("built_anti_test"):
        return _RANKINGS["built"].format(suspects="; ".join(each["title"] for each in built["suspects"]), **words)
    return _RANKINGS.get(comparison["ranked_by"], "No run finished.").format(**words)


def worst_groups(comparison: dict[str, Any]) -> list[str]:
    """One sentence for each method."""
    target, sentences = target_of(comparison), []
    for entry in comparison["methods"]:
        for cell in [cell for cell in entry["groups"] if cell["rows"] >= MIN_CELL_ROWS][:1]:
            figure = f"an error of {cell['mae']:.3g}" if target.is_continuous else f"{cell['accuracy']:.0%} right"
            sentences.append(
                f"{entry['name']} does worst on the label {cell['label']} in the group {cell['group']}: {figure}, "
                f"in {cell['rows']} rows."
            )
    return sentences


def group_table(comparison: dict[str, Any]) -> list[list[str]]:
    """One line for each group and label, with its rows and each method's figure."""
    target, lines = target_of(comparison), dict[tuple[str, str], list[str]]()
    for cell in (cell for entry in comparison["methods"] for cell in entry["groups"]):
        line = lines.setdefault((cell["group"], cell["label"]), [cell["group"], cell["label"], str(cell["rows"])])
        line.append(number(cell[target.row_figure], is_share=not target.is_continuous))
    return sorted(lines.values())


def _baseline_key(key: str) -> str | None:
    return next((key.removesuffix(end) + other for end, other in _BASELINES.items() if key.endswith(end)), None)


def _cell(figure: dict[str, Any] | None, target: Target) -> tuple[str, str]:
    if figure is None:
        return "", ""
    shown = partial(number, is_share=not target.is_continuous)
    if "low" in figure:
        bounds = (shown(figure[key]) if target.is_continuous else f"{100 * figure[key]:.0f}" for key in ("low", "high"))
        return shown(figure["mean"]), f"[{', '.join(bounds)}]"
    return shown(figure["mean"]), "" if figure["sd"] is None else f"±{shown(figure['sd'])}"


def _marks(entry: dict[str, Any], target: Target) -> list[tuple[str, str]]:
    changes, marks = entry["against_plain"], []
    for title, key, recall_key in (
        ("anti-test", f"anti_{target.row_figure}", "anti_mean_recall"),
        ("built anti-test", f"built_anti_{target.row_figure}", "built_anti_mean_recall"),
        ("group score", "group_score", None),
        ("test", f"test_{target.row_figure}", "test_mean_recall"),
    ):
        if key not in changes:
            continue
        change, recall = changes[key], changes.get(recall_key)
        text, tone = _mark(title, change, target)
        # Answering a common label more often raises accuracy, but not the mean recall.
        if recall and _is_gain(change, target) and not _is_gain(recall, target):
            marks += [(text, ""), _mark("the average recall over labels", recall, target)]
        else:
            marks.append((text, tone))
    if entry["poor_test"]:
        marks.append(("the gap shrank mostly because the test score fell", "bad"))
    return marks


def _is_gain(change: dict[str, Any], target: Target) -> bool:
    return target.sign * change["mean"] > 0 and not change["within_noise"]


def _mark(title: str, change: dict[str, Any], target: Target) -> tuple[str, str]:
    text = f"{title} {number(change['mean'], is_share=not target.is_continuous, sign='+')}"
    if change["within_noise"]:
        return f"{text}, within noise", ""
    return text, "good" if _is_gain(change, target) else "bad"
