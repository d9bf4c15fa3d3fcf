"""Reports a misspelt flag or a missing file before a command spends seconds on its imports.

It refuses only what is sure to fail. All else is left to the command's real parser.
"""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.config_file import config_flags
from msft_trainer.cli.flag_table import FlagTable, flag_table
from msft_trainer.cli.library_flags import FLAG, LibraryFlags
from msft_trainer.cli.spelling import did_you_mean
from msft_trainer.data.files import check_exists
from msft_trainer.errors import UsageError

_INPUTS = ("file", "train_file", "validation_file", "test_file", "anti_test_file", "production_file", "shortcuts_file")


class _LenientParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


def precheck(command: str, argv: list[str]) -> None:
    table, library = flag_table(command), COMMANDS[command].library_flags()
    if library is None:
        return
    parser = _parser(table, library)
    own = [spellings.split()[0] for spellings in table["nargs"]]
    shown = [f"--{name}" for name in COMMANDS[command].shown.split()]
    flags = [flag for flag in (*shown, *own, *library, "--help_all") if flag.startswith("--") and flag != "--file"]
    with suppress(argparse.ArgumentError):
        given, others = parser.parse_known_args(argv)
        if unknown := [flag for word in others if FLAG.fullmatch(flag := word.partition("=")[0])]:
            raise UsageError(
                f"unrecognized arguments: {' '.join(unknown)}.{did_you_mean(unknown[0], flags)} "
                f"See `msft {command} --help`."
            )
        settings = vars(given)
        if config := settings.get("config"):
            _check_exists(Path(config))
            if "--config" in own:  # lm-eval's has a layout of its own.
                keys = [flag.removeprefix("--") for flag in flags]
                settings = vars(parser.parse_known_args(config_flags(Path(config), keys))[0]) | settings
        for path in filter(None, map(settings.get, _INPUTS)):
            check_exists(path)


def _parser(table: FlagTable, library: LibraryFlags) -> argparse.ArgumentParser:
    parser = _LenientParser(
        add_help=False,
        allow_abbrev=table["allow_abbrev"],
        argument_default=argparse.SUPPRESS,
        conflict_handler="resolve",
    )
    flags: dict[str, Any] = {_spellings(flag): nargs for flag, nargs in library.items()} | table["nargs"]
    for spellings, nargs in flags.items():
        parser.add_argument(*spellings.split(), nargs=nargs)
    return parser


def _spellings(flag: str) -> str:
    """With those that `HfArgumentParser` may add."""
    forms = [flag, f"--no_{flag[2:]}"] if flag.startswith("--") else [flag]
    return " ".join(dict.fromkeys([*forms, *(form.replace("_", "-") for form in forms)]))


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
