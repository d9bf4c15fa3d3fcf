"""`msft compare`: trains several methods with several seeds, and reports which worked."""

import sys
from typing import Any

from transformers.utils import logging as transformers_logging

from msft_trainer.cli.flags import Settings, take
from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.comparing.comparison import COMPARISON_FILE, compare
from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.output import holding, write_text
from msft_trainer.report.compare import comparison_page
from msft_trainer.report.compare_table import ranking, table, target_of, worst_groups
from msft_trainer.runs.recipe import Recipe
from msft_trainer.text.phrases import quoted
from msft_trainer.text.table import text_table


def main(settings: Settings) -> None:
    sweep = take(SweepArguments, settings)
    recipe = Recipe.from_settings(settings)
    page = recipe.output_dir / "compare.html"
    refuse_to_overwrite(recipe.input_files, [page, page.with_name(COMPARISON_FILE)])
    transformers_logging.disable_progress_bar()

    with holding(recipe.output_dir):
        comparison = compare(recipe, sweep)
        write_text(page, comparison_page(comparison))

    _print_table(comparison)
    if words := comparison["treated_words"]:
        print(f"The treated words are {quoted(words, 10)}.")
    for sentence in (*worst_groups(comparison), ranking(comparison), *comparison["cautions"]):
        print(sentence)
    print(f"The report is {page}")

    failed = sum(run["error"] is not None for run in comparison["runs"])
    if failed:
        sys.exit(f"{failed} of {len(comparison['runs'])} runs failed. Running the command again retries them.")


def _print_table(comparison: dict[str, Any]) -> None:
    """Prints each method's figures, and then how it stands against plain training."""
    titles, lines = table(comparison)
    if not lines:
        return
    unit = "MAE" if target_of(comparison).is_continuous else "%"
    rows = [[unit, *titles]]
    for line in lines:
        cells = [" ".join(cell).strip() for cell in line.cells]
        rows.append([line.name, *cells])
    print(f"\n{text_table(rows)}\n")
    for line in lines:
        if line.marks:
            print(f"{line.name} against none: {'; '.join(text for text, _ in line.marks)}")
