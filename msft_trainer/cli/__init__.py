"""The `msft` command. Each subcommand is a module with `main(argv)`, which takes seconds to import.

So the short help and the precheck come first, and they import nothing heavy.
"""

import importlib
import io
import logging
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.precheck import precheck
from msft_trainer.cli.short_help import overview, short_help
from msft_trainer.cli.spelling import did_you_mean
from msft_trainer.errors import UsageError


def main(argv: Sequence[str] | None = None) -> None:
    command, *flags = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help", "--help_all"):
        _exit(0, overview())
    if command not in COMMANDS:
        _exit(2, f"msft: error: there is no command {command!r}.{did_you_mean(command, COMMANDS)} See `msft --help`.")
    if "-h" in flags or "--help" in flags:
        _exit(0, short_help(command))
    if not flags and COMMANDS[command].needs_arguments:
        _exit(2, short_help(command))
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A user's word or label may be one that the terminal lacks.
    try:
        if "--help_all" in flags or "--help-all" in flags:
            flags = ["--help"]
        else:
            precheck(command, flags)
        module_of(command).main(flags)
    except (UsageError, OSError) as error:
        _exit(2, f"msft {command}: error: {error}")
    except KeyboardInterrupt:
        _exit(130, f"msft {command}: interrupted")


def module_of(command: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{command.replace('-', '_')}")


def _exit(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr if status else sys.stdout)
    sys.exit(status)


def _log_to_stderr() -> None:
    logger = logging.getLogger("msft_trainer")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
