"""A model's figures as text."""

from collections.abc import Mapping

from msft_trainer.text.table import text_table

_SHARES = {
    "accuracy": "accuracy",
    "longer_accuracy": "chosen is longer",
    "shorter_accuracy": "chosen is shorter",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "weighted_f1": "weighted-F1",
    "auc": "AUC",
    "worst_group_accuracy": "worst group",
    "majority_accuracy": "majority baseline",
}
_VALUES = {
    "mae": "MAE",
    "rmse": "RMSE",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "worst_group_mae": "worst group MAE",
    "constant_mae": "constant's MAE",
}


def number(value: float, *, is_share: bool, sign: str = "") -> str:
    """A share in percent, or a value in the labels' own unit."""
    if is_share:
        return f"{100 * value:{sign}.1f}"
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}#.3g}"


def scores_table(results: Mapping[str, float], prefixes: Mapping[str, str]) -> str:
    """One line for each title whose prefix has figures in `results`."""
    for figures in (_SHARES, _VALUES):
        scored = {title: prefix for title, prefix in prefixes.items() if prefix + next(iter(figures)) in results}
        if not scored:
            continue
        shown = [key for key in figures if any(prefix + key in results for prefix in scored.values())]
        lines = [["%" if figures is _SHARES else "", *map(figures.__getitem__, shown)]]
        for title, prefix in scored.items():
            values = (results.get(prefix + key) for key in shown)
            lines.append([title, *("-" if v is None else number(v, is_share=figures is _SHARES) for v in values)])
        return text_table(lines)
    return "No validation or test rows were given, so nothing was scored."
