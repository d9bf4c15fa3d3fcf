"""The tables of `check_trials`."""

from collections import Counter

from benchmarks.common import Table, recorded

_VERDICTS = ("leans", "cannot_tell", "does_not_lean")


def check_rules() -> Table:
    rows = [["Models", "Noise", "Count", *(f"`{verdict}`" for verdict in _VERDICTS)]]
    for part, title in (("leaning", "They lean"), ("innocent", "They are innocent")):
        by_noise = {noise: Counter(counts) for noise, counts in recorded(f"check_{part}").items()}
        lines = {"any": sum(by_noise.values(), Counter[str]()), **dict(sorted(by_noise.items()))}
        for place, (noise, counts) in enumerate(lines.items()):
            shares = [f"{counts[verdict] / counts.total():.1%}" for verdict in _VERDICTS]
            rows.append(["" if place else title, noise, str(counts.total()), *shares])
    return rows


def _findings(part: str) -> Table:
    rows = [["Model", "Suspect", "Verdict", "Finding"]]
    for name, found in recorded(f"check_{part}").items():
        for place, (title, each) in enumerate(found["results"].items()):
            rows.append(["" if place else name, title, f"`{each['verdict']}`", each["finding"]])
    return rows


def check_told_nothing() -> Table:
    return _findings("told_nothing")


def check_lists() -> Table:
    return [row[1:] for row in _findings("lists")]


def check_cost() -> Table:
    runs = {f"{name}, told nothing": each for name, each in recorded("check_told_nothing").items()}
    runs |= {f"{name}, three lists in full": each for name, each in recorded("check_lists").items()}
    return [
        ["Check", "Predictions", "Time over that of the predictions"],
        *([name, f"{each['predictions']:,}", str(each["ratio_to_predictions"] or "")] for name, each in runs.items()),
    ]


def check_growth() -> Table:
    return [
        ["Ten times as much", "Times the time"],
        *([name, str(ratio)] for name, ratio in recorded("check_growth").items()),
    ]


TABLES = {table.__name__: table for table in (check_rules, check_told_nothing, check_lists, check_cost, check_growth)}
