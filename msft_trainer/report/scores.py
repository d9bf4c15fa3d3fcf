"""Figures as terminal tables."""

from collections.abc import Mapping

from msft_trainer.text_table import text_table

_FIGURES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "weighted_f1": "weighted-F1",
    "worst_group_accuracy": "worst group",
    "majority_accuracy": "majority baseline",
}


def scores_table(results: Mapping[str, float], prefixes: Mapping[str, str]) -> str:
    """One line for each title whose prefix has figures in `results`."""
    lines = [["%", *_FIGURES.values()]]
    for title, prefix in prefixes.items():
        if f"{prefix}accuracy" in results:
            values = (results.get(prefix + figure) for figure in _FIGURES)
            lines.append([title, *("-" if value is None else f"{100 * value:.1f}" for value in values)])
    return text_table(lines) if len(lines) > 1 else "No validation or test rows were given, so nothing was scored."
