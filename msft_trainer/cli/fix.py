from pathlib import Path

from msft_trainer.api.fix import PAGE, fix
from msft_trainer.cli.flags import parse_settings
from msft_trainer.fixing.arguments import FixArguments

_DESCRIPTION = (
    "Find a file's shortcuts, train past them, and check that it worked. The model and the report go to fixed/, "
    "or to --output_dir. Run it again to resume."
)


def main(argv: list[str]) -> None:
    settings = {"output_dir": "fixed", **parse_settings("fix", _DESCRIPTION, argv, own=[FixArguments], takes_file=True)}
    print(f"\n{fix(**settings)}\nThe report is {Path(settings['output_dir']) / PAGE}")
