"""The tables of `check_trials`."""

from collections import Counter

from benchmarks.common import Table, recorded

_VERDICTS = ("leans", "cannot_tell", "does_not_lean")


def check_rules() -> Table:
    kinds = {
        "leaning": {"decidable": "Lean, and can read the cue", "other": "Lean, but the window hides the cue"},
        "innocent": {"decidable": "Innocent, and can be cleared", "other": "Innocent, but noisy, cut or constant"},
    }
    rows = [["Models", "Task", "Count", *(f"`{verdict}`" for verdict in _VERDICTS)]]
    for part, titles in kinds.items():
        for kind, title in titles.items():
            for task, by_kind in recorded(f"check_{part}").items():
                counts = Counter(by_kind.get(kind, {}))
                rows.append([title, task, str(counts.total()), *(str(counts[verdict]) for verdict in _VERDICTS)])
    return rows


def check_told_nothing() -> Table:
    models = {name: each["results"] for name, each in recorded("check_told_nothing").items()}
    cues = next(iter(models.values()))
    return [["Cue", *models], *([cue, *(f"`{each[cue]['verdict']}`" for each in models.values())] for cue in cues)]


TABLES = {table.__name__: table for table in (check_rules, check_told_nothing)}
