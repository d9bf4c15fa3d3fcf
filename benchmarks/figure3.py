"""Draws the MSFT paper's Figure 3 from the recorded alpha grid: `python -m benchmarks.figure3`."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from benchmarks.training_tables import methods_of
from msft_trainer.experiment.sweep import PAPER_ALPHAS
from msft_trainer.report.page import PALETTE, plot_style

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "figure3.png"
READINGS = {"alpha_grid": "word embeddings", "alpha_grid_output_layer": "the layer's output"}
RUNS = {"none": "plain"} | {f"stretch alpha={alpha:g}": f"alpha {alpha:g}" for alpha in PAPER_ALPHAS}
ROWS = {"excess": "excess rows", "non_excess": "other rows"}


def main() -> None:
    with plot_style():
        figure = Figure(figsize=(10, 4), layout="constrained")
        grid = figure.subplots(len(READINGS), len(RUNS), sharex=True, sharey=True)
        for line, (comparison, reading) in zip(grid, READINGS.items(), strict=True):
            line[0].set_ylabel(reading)
            for axes, name in zip(line, RUNS, strict=True):
                curves = methods_of(comparison)[name]["training_accuracy"]
                for (kind, label), colour in zip(ROWS.items(), PALETTE, strict=False):
                    axes.plot(*zip(*curves[kind], strict=True), marker="o", markersize=4, color=colour, label=label)
                axes.grid(color="#e9edf1")
        for axes, title in zip(grid[0], RUNS.values(), strict=True):
            axes.set_title(title, fontsize="medium")
        first = grid[0, 0]
        first.set_ylim(0, 1.03)
        first.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        first.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.supxlabel("epoch", fontsize="medium")
        figure.supylabel("training accuracy", fontsize="medium")
        figure.legend(*first.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
        figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
