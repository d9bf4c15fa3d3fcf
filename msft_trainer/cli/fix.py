from msft_trainer.cli.flags import parse_settings, taken
from msft_trainer.data.output import holding, write_text
from msft_trainer.data.table_writer import refuse_to_overwrite
from msft_trainer.experiment.fix import FIX_FILE, MODEL_FOLDER, Fix, FixArguments, fix
from msft_trainer.experiment.recipe import Recipe
from msft_trainer.report.audit import audit_page
from msft_trainer.report.fix import fix_page, fix_text

_DESCRIPTION = "Find a file's shortcuts, train past them, and check that it worked. Run it again to resume."


def main(argv: list[str]) -> None:
    settings = parse_settings("fix", _DESCRIPTION, argv, own=[FixArguments], takes_file=True)
    options, findings = taken(FixArguments, settings), settings.pop("findings", [])
    fix_and_report(Recipe.from_settings({"output_dir": "fixed", **settings}), options, findings)


def fix_and_report(recipe: Recipe, options: FixArguments, findings: list[int]) -> Fix:
    folder = recipe.output_dir
    replaced = [folder / FIX_FILE, folder / "fix.html", *folder.glob(f"{MODEL_FOLDER}/**/*"), *folder.glob("audit/*")]
    refuse_to_overwrite([*recipe.input_files, recipe.model.model_name_or_path], [*replaced, folder / MODEL_FOLDER])
    with holding(folder):
        result, audit = fix(recipe, options, findings)
        write_text(folder / "audit" / "audit.html", audit_page(audit))
        write_text(folder / "fix.html", fix_page(result))
    print(f"\n{fix_text(result)}\n\nThe model is in {folder / MODEL_FOLDER}, and the report is {folder / 'fix.html'}")
    return result
