"""The lines of a comparison, for the terminal and the page alike."""

from dataclasses import dataclass
from typing import Any

_WITH_ANTI_TEST = {
    "test_accuracy": "test",
    "anti_accuracy": "anti-test",
    "delta": "delta",
    "test_macro_f1": "test macro-F1",
    "anti_macro_f1": "anti macro-F1",
    "anti_worst_group_accuracy": "anti worst group",
}
_WITH_HELD_OUT = {
    "held_out_worst_group_accuracy": "worst group",
    "held_out_group_balanced_accuracy": "group-balanced",
    "held_out_accuracy": "accuracy",
    "held_out_macro_f1": "macro-F1",
    "test_accuracy": "test",
    "test_macro_f1": "test macro-F1",
}
_LAST_EPOCHS = {"last_epochs_test_accuracy": "test, last epochs", "last_epochs_anti_accuracy": "anti, last epochs"}
_RANKINGS = {
    "anti": "Ranked by the lower of test and anti-test macro-F1. A pick made from this table has seen the anti-test, "
    "so its figures are an oracle's.",
    "held_out": "Ranked by the mean of worst-group and group-balanced accuracy on held-out rows, as there is no "
    "anti-test. Brackets hold 95% intervals.",
}


@dataclass
class Line:
    name: str
    cells: list[tuple[str, str]]
    """Each figure, and its spread or interval."""
    marks: list[tuple[str, str]]
    """Each remark, and its tone: good, bad or neither."""


def table(comparison: dict[str, Any]) -> tuple[list[str], list[Line]]:
    """The column titles, and one line per method with the majority baseline last."""
    methods = comparison["methods"]
    if not methods:
        return [], []
    figures = methods[0]["figures"]
    wanted = (_WITH_ANTI_TEST if comparison["ranked_by"] == "anti" else _WITH_HELD_OUT) | _LAST_EPOCHS
    columns = {key: title for key, title in wanted.items() if key in figures}
    lines = [
        Line(
            entry["name"],
            [
                *(_cell(entry["figures"][key]) for key in columns),
                (f"{entry['figures']['train_seconds']['mean']:.0f} s", ""),
            ],
            _marks(entry),
        )
        for entry in methods
    ]
    baseline = [
        figures.get(key.replace("_accuracy", "_majority_accuracy").replace("_macro", "_majority_macro"))
        for key in columns
    ]
    cells = [
        ("", "") if figure is None or key == "delta" else (f"{100 * figure['mean']:.1f}", "")
        for key, figure in zip(columns, baseline, strict=True)
    ]
    return [*columns.values(), "training"], [*lines, Line("majority baseline", [*cells, ("", "")], [])]


def ranking(comparison: dict[str, Any]) -> str:
    return _RANKINGS.get(comparison["ranked_by"], "No run finished.")


def _cell(figure: dict[str, Any]) -> tuple[str, str]:
    mean = f"{100 * figure['mean']:.1f}"
    if "low" in figure:
        return mean, f"[{100 * figure['low']:.0f}, {100 * figure['high']:.0f}]"
    return mean, "" if figure["sd"] is None else f"±{100 * figure['sd']:.1f}"


def _marks(entry: dict[str, Any]) -> list[tuple[str, str]]:
    changes, marks = entry["against_plain"], []
    for title, key, recall_key in (
        ("anti-test", "anti_accuracy", "anti_mean_recall"),
        ("groups", "group_score", None),
        ("test", "test_accuracy", "test_mean_recall"),
    ):
        if key not in changes:
            continue
        change, recall = changes[key], changes.get(recall_key)
        text, tone = _mark(title, change)
        # Answering a common label more often raises accuracy, but not the mean recall.
        if recall and _is_gain(change) and not _is_gain(recall):
            marks += [(text, ""), _mark("but its mean recall", recall)]
        else:
            marks.append((text, tone))
    if entry["poor_test"]:
        marks.append(("delta bought with a poor test score", "bad"))
    return marks


def _is_gain(change: dict[str, Any]) -> bool:
    return change["mean"] > 0 and not change["within_noise"]


def _mark(title: str, change: dict[str, Any]) -> tuple[str, str]:
    text = f"{title} {100 * change['mean']:+.1f}"
    if change["within_noise"]:
        return f"{text}, within noise", ""
    return text, "good" if _is_gain(change) else "bad"
