"""Training accuracy by epoch, on the excess rows and the others: the MSFT paper's Figure 3."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from msft_trainer.report.page import GRID_COLOUR, PALETTE

_ROWS = {"excess": "excess rows", "non_excess": "other rows"}
_MOST_COLUMNS = 4

Curves = dict[str, list[list[float]]]


def epochs_figure(methods: list[dict[str, Any]], size: tuple[float, float]) -> Figure:
    """A panel for plain training and each that stretches; if none does, a panel for every method."""
    shown = [entry for entry in methods if entry["method"] == "none" or entry["alpha"] is not None]
    shown = sorted(shown if len(shown) > 1 else methods, key=lambda e: (e["method"] != "none", e["alpha"] or 0))
    lines = math.ceil(len(shown) / _MOST_COLUMNS)
    columns = math.ceil(len(shown) / lines)
    figure = Figure(figsize=(size[0], size[1] * max(lines / 2, 1)), layout="constrained")
    panels = figure.subplots(lines, columns, sharey=True, squeeze=False).flatten()
    for axes, entry in zip(panels, shown, strict=False):
        axes.set_title(entry["name"].replace(" ", "\n"), fontsize="medium")
        draw_curves(axes, entry["training_accuracy"])
    for axes in panels[len(shown) :]:
        axes.remove()
    label_curves(figure)
    return figure


def draw_curves(axes: Axes, curves: Curves) -> None:
    for (kind, label), colour in zip(_ROWS.items(), PALETTE, strict=False):
        epochs, accuracies = [point[0] for point in curves[kind]], [point[1] for point in curves[kind]]
        axes.plot(epochs, accuracies, marker="o", markersize=4, color=colour, label=label)
    axes.grid(color=GRID_COLOUR)
    axes.set_ylim(0, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def label_curves(figure: Figure) -> None:
    figure.supxlabel("epoch", fontsize="medium")
    figure.supylabel("training accuracy", fontsize="medium")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
