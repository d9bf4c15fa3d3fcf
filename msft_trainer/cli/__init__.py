"""The `msft` command.

Each subcommand is a module with a function `main`, and takes seconds to import. So the help, the parsing of the flags
and the search for the input files come first, and they import nothing slow.
"""

import importlib
import io
import logging
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.flags import check_settings, full_parser, parse_settings
from msft_trainer.cli.short_help import overview, short_help
from msft_trainer.errors import UsageError
from msft_trainer.text.spelling import did_you_mean

FAILED = 2
"""The exit code of every failure. Python's own would be 1, which `msft check --fail_if_leans` gives to a verdict."""
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:
        argv = sys.argv[1:]
    if not argv or argv[0] in ("-h", "--help", "--help_all"):
        _exit(0, overview())
    name, *flags = argv
    if name not in COMMANDS:
        _exit(FAILED, f"msft: error: there is no command {name!r}.{did_you_mean(name, COMMANDS)} See `msft --help`.")

    try:
        _run(name, flags)
    except (UsageError, OSError) as error:
        _exit(FAILED, f"msft {name}: error: {error}")
    except KeyboardInterrupt:
        _exit(INTERRUPTED, f"msft {name}: interrupted")
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Each Rust library, such as tokenizers, has its own.
        if not (isinstance(error, Exception) or is_panic):
            raise
        try:
            traceback.print_exc()
            print(f"msft {name}: error: stopped by the {type(error).__name__} above.", file=sys.stderr)
        finally:  # Printing can fail too, when the memory has run out.
            sys.exit(FAILED)


def _run(name: str, flags: list[str]) -> None:
    command = COMMANDS[name]
    if "-h" in flags or "--help" in flags:
        _exit(0, short_help(name))
    if not flags and command.needs_arguments:
        _exit(FAILED, short_help(name))
    wants_every_flag = "--help_all" in flags or "--help-all" in flags
    _set_up_output()

    module = f"{__name__}.{name.replace('-', '_')}"
    if command.parses_its_own_flags:
        importlib.import_module(module).main(["--help"] if wants_every_flag else flags)
    elif wants_every_flag:
        _exit(0, full_parser(name).format_help())
    else:
        settings = parse_settings(name, flags)
        check_settings(name, settings)
        importlib.import_module(module).main(settings)


def _exit(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr if code else sys.stdout)
    sys.exit(code)


def _set_up_output() -> None:
    logger = logging.getLogger("msft_trainer")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A user's word or label may be one that the terminal lacks.
