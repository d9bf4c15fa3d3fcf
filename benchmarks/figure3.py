"""Draws the MSFT paper's Figure 3 from the recorded alpha grid: `python -m benchmarks.figure3`."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.training_tables import methods_of
from msft_trainer.comparing.sweep import PAPER_ALPHAS
from msft_trainer.report.epochs import draw_curves, label_curves
from msft_trainer.report.page import plot_style

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "figure3.png"
READINGS = {"alpha_grid": "word embeddings", "alpha_grid_output_layer": "the layer's output"}
RUNS = {"none": "plain"} | {f"stretch alpha={alpha:g}": f"alpha {alpha:g}" for alpha in PAPER_ALPHAS}


def main() -> None:
    with plot_style():
        figure = Figure(figsize=(10, 4), layout="constrained")
        grid = figure.subplots(len(READINGS), len(RUNS), sharex=True, sharey=True)
        for line, (comparison, reading) in zip(grid, READINGS.items(), strict=True):
            line[0].set_ylabel(reading)
            for axes, name in zip(line, RUNS, strict=True):
                draw_curves(axes, methods_of(comparison)[name]["training_accuracy"])
        for axes, title in zip(grid[0], RUNS.values(), strict=True):
            axes.set_title(title, fontsize="medium")
        label_curves(figure)
        figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
