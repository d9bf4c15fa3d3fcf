import sys

from msft_trainer.cli.flags import parse_settings, taken
from msft_trainer.comparing.arguments import SweepArguments
from msft_trainer.comparing.comparison import COMPARISON_FILE, compare
from msft_trainer.data.output import holding, write_text
from msft_trainer.data.table_writer import refuse_to_overwrite
from msft_trainer.report.compare import comparison_page
from msft_trainer.report.compare_table import ranking, table, target_of, worst_groups
from msft_trainer.runs.recipe import Recipe
from msft_trainer.text.phrases import quoted
from msft_trainer.text.table import text_table

_DESCRIPTION = "Train methods x seeds on one data set, and report which worked. Run it again to resume."


def main(argv: list[str]) -> None:
    settings = parse_settings("compare", _DESCRIPTION, argv, own=[SweepArguments])
    sweep = taken(SweepArguments, settings)
    compare_and_report(Recipe.from_settings(settings), sweep)


def compare_and_report(recipe: Recipe, sweep: SweepArguments) -> None:
    page = recipe.output_dir / "compare.html"
    refuse_to_overwrite(recipe.input_files, [page, page.with_name(COMPARISON_FILE)])
    with holding(recipe.output_dir):
        comparison = compare(recipe, sweep)
        write_text(page, comparison_page(comparison))

    titles, lines = table(comparison)
    if lines:
        unit = "MAE" if target_of(comparison).is_continuous else "%"
        rows = [[line.name, *(" ".join(cell).strip() for cell in line.cells)] for line in lines]
        print(f"\n{text_table([[unit, *titles], *rows])}\n")
    for line in lines:
        if line.marks:
            print(f"{line.name} against none: {'; '.join(text for text, _ in line.marks)}")
    if words := comparison["treated_words"]:
        print(f"The treated words are {quoted(words, 10)}.")
    print(*worst_groups(comparison), ranking(comparison), *comparison["cautions"], f"The report is {page}", sep="\n")
    if failed := sum(run["error"] is not None for run in comparison["runs"]):
        sys.exit(f"{failed} of {len(comparison['runs'])} runs failed. Running the command again retries them.")
