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


def check_told_nothing() -> Table:
    models = {name: each["results"] for name, each in recorded("check_told_nothing").items()}
    cues = next(iter(models.values()))
    return [["Cue", *models], *([cue, *(f"`{each[cue]['verdict']}`" for each in models.values())] for cue in cues)]


TABLES = {table.__name__: table for table in (check_rules, check_told_nothing)}
