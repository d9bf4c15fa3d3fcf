"""The plots of a fix's report. They are narrow, so that a phone can show them, and leave users' text to the page."""

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from msft_trainer.evaluation.estimator import LEVEL
from msft_trainer.fixing.results import Curve, Difference, FixSummary
from msft_trainer.report.fix_words import items, metric_in_words
from msft_trainer.report.page import GRID_COLOUR, PALETTE, inline_svg, plot_style
from msft_trainer.report.scores import number
from msft_trainer.targets import Regression

_BLUE, _GREEN, _RED, _GREY = PALETTE[0], PALETTE[2], PALETTE[5], "#6b7683"
_WIDTH = 4.4


def gains(fix: FixSummary, titled: list[tuple[str, Difference]]) -> Markup:
    """Returns each gain as a dot on its interval, one below the other."""
    is_share = fix.target != Regression.kind
    scale = 100 if is_share else 1
    height = 0.6 + 0.68 * len(titled)
    with plot_style():
        figure = Figure(figsize=(_WIDTH, height))
        axes = figure.add_axes((0.03, 0.55 / height, 0.94, 1 - 0.57 / height))
        for line, (title, found) in enumerate(titled):
            gain = found.gain
            colour = _GREY
            if not gain.low <= 0 <= gain.high:
                colour = _GREEN if gain.mean > 0 else _RED
            axes.plot([scale * gain.low, scale * gain.high], [line, line], color=colour, linewidth=3)
            axes.plot(scale * gain.mean, line, "o", color=colour, markersize=8)
            axes.plot([0, 0], [line - 0.13, line + 0.17], color="black", linewidth=1.2)
            mean, low, high = (number(each, is_share=is_share, sign="+") for each in (gain.mean, gain.low, gain.high))
            level = "" if abs(found.level - LEVEL) < 1e-9 else f", at {100 * found.level:.3g}%"
            figures = f"{mean} ({low} to {high}{level}) on {gain.rows:,} {items(fix)}"
            axes.text(0, line - 0.48, title, transform=axes.get_yaxis_transform(), fontsize=10)
            axes.text(0, line - 0.24, figures, transform=axes.get_yaxis_transform(), fontsize=9, color=_GREY)
        axes.set(ylim=(len(titled) - 0.7, -0.7), yticks=[])
        axes.set_xlabel(f"Gain in {metric_in_words(fix)}, in points" if is_share else "Fall in the mean error")
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x", color=GRID_COLOUR)
    return inline_svg(figure)


def trade(fix: FixSummary, curves: list[Curve]) -> Markup:
    """Returns both models' precision against their recall for one label, with any least figure as a dotted line."""
    with plot_style():
        figure = Figure(figsize=(_WIDTH, 3.4))
        axes = figure.add_axes((0.16, 0.15, 0.8, 0.74))
        for curve in curves:
            colour, marker = (_GREY, "s") if curve.model == "plain" else (_BLUE, "o")
            axes.plot(curve.recalls, curve.precisions, color=colour, drawstyle="steps-pre", linewidth=1.5)
            recall, precision = curve.operating_point or ([], [])
            name = f"{curve.model} model"
            axes.plot(recall, precision, marker=marker, color=colour, markersize=10, mec="white", label=name, zorder=3)
        for floor in fix.production.floors if fix.production else []:
            if floor.label == curves[0].label:
                draw = axes.axvline if floor.figure == "recall" else axes.axhline
                draw(floor.least, color=_RED, linestyle=":")
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.05), xlabel="Recall", ylabel="Precision")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color=GRID_COLOUR)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return inline_svg(figure)
