"""`compare.html`."""

from itertools import cycle, product
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from msft_trainer.report.compare_table import group_table, ranking, table, target_of, worst_groups
from msft_trainer.report.epochs import epochs_figure
from msft_trainer.report.page import GRID_COLOUR, PALETTE, inline_svg, plot_style, render
from msft_trainer.targets import Target

_SIZE = (5.6, 4.0)
_TITLES = {
    "test": "test",
    "anti": "anti-test",
    "held_out_worst_group": "held-out worst group",
    "held_out": "held-out",
    "built_anti": "built anti-test",
}
_FIGURES = {"accuracy": "accuracy", "mae": "mean absolute error"}

Entry = dict[str, Any]


def comparison_page(comparison: dict[str, Any]) -> str:
    methods, target = comparison["methods"], target_of(comparison)
    titles, lines = table(comparison)
    styles = {
        entry["name"]: {"color": colour, "marker": marker}
        for entry, (marker, colour) in zip(methods, cycle(product("os^D", PALETTE)), strict=False)
    }
    with plot_style():
        plots = {
            "scatter": _scatter(methods, styles, _plotted_sides(comparison), target) if methods else None,
            "alpha": _alpha_curve(methods, target),
            "epochs": inline_svg(epochs_figure(methods, _SIZE)) if methods and not target.is_continuous else None,
        }
    failed = [run for run in comparison["runs"] if run["error"]]
    return render(
        "compare.html",
        comparison=comparison,
        target=target,
        titles=titles,
        lines=lines,
        ranking=ranking(comparison),
        worst_groups=worst_groups(comparison),
        group_lines=group_table(comparison),
        plots=plots,
        failed=failed,
    )


def _axes(target: Target) -> tuple[Figure, Axes]:
    figure = Figure(figsize=_SIZE, layout="constrained")
    axes = figure.subplots()
    if not target.is_continuous:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(-0.02, 1.02)
    axes.grid(color=GRID_COLOUR)
    axes.set_axisbelow(True)
    return figure, axes


def _finished(figure: Figure) -> Markup:
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return inline_svg(figure)


def _plotted_sides(comparison: dict[str, Any]) -> tuple[str, str]:
    if comparison["ranked_by"] == "anti":
        return "test", "anti"
    return "held_out", "built_anti" if comparison["built_anti_test"] else "held_out_worst_group"


def _scatter(methods: list[Entry], styles: dict[str, Any], sides: tuple[str, str], target: Target) -> Markup:
    x, y = (f"{side}_{target.row_figure}" for side in sides)
    figures = methods[0]["figures"]
    if x not in figures or y not in figures:
        return Markup()
    figure, axes = _axes(target)
    axes.axline((0, 0), slope=1, color="#aab3bd", linestyle=":", label="no gap")
    for entry in methods:
        across, up, style = entry["figures"][x], entry["figures"][y], styles[entry["name"]]
        axes.scatter(across["values"], up["values"], s=16, alpha=0.45, linewidths=0, **style)
        axes.scatter(across["mean"], up["mean"], s=70, edgecolors="white", label=entry["name"], **style)
    baseline = "constant" if target.is_continuous else "majority"
    constant = [figures.get(f"{side}_{baseline}_{target.row_figure}", {}).get("mean") for side in sides]
    if None not in constant:
        axes.scatter(*constant, marker="x", color="#1b2530", label=baseline)
    xlabel, ylabel = (f"{_TITLES[side]} {_FIGURES[target.row_figure]}" for side in sides)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    if not target.is_continuous:
        lowest = min(constant[0], *(value for entry in methods for value in entry["figures"][x]["values"]))
        axes.set_xlim(max(lowest - 0.1, -0.02), 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _finished(figure)


def _alpha_curve(methods: list[Entry], target: Target) -> Markup | None:
    points = {entry["alpha"]: entry for entry in methods if entry["method"] == "stretch"}
    if len(points) < 2:
        return None
    for plain in (entry for entry in methods if entry["method"] == "none"):
        points.setdefault(1.0, plain)
    alphas = sorted(points)
    figure, axes = _axes(target)
    keys = [key for key in _TITLES if f"{key}_{target.row_figure}" in methods[0]["figures"]]
    for key, colour in zip(keys, PALETTE, strict=False):
        figures = [points[alpha]["figures"][f"{key}_{target.row_figure}"] for alpha in alphas]
        means, spreads = [figure["mean"] for figure in figures], [figure["sd"] or 0 for figure in figures]
        axes.errorbar(alphas, means, spreads, marker="o", capsize=3, color=colour, label=_TITLES[key])
    axes.set(
        xscale="log" if alphas[0] > 0 else "symlog",
        xlabel="alpha (1 is plain training)",
        ylabel=_FIGURES[target.row_figure],
    )
    axes.set_xticks(alphas, [f"{alpha:g}" for alpha in alphas])
    axes.minorticks_off()
    return _finished(figure)
