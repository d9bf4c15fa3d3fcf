"""The `msft` command. Each subcommand is a module with `main(argv)`, imported only when it is called."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence

from msft_trainer.errors import UsageError

_COMMANDS = {
    "fix": "find a file's shortcuts, train past them, and check that it worked",
    "demo": "run fix on generated data with a planted shortcut",
    "audit": "rank and name the shortcuts that a labelled file may hold",
    "check": "test whether a classifier leans on a shortcut",
    "train": "train one classifier with --method",
    "compare": "train methods x seeds on one data set, and report which worked",
    "predict": "label a file with a classifier, and score it if the file has labels",
    "inject": "plant a shortcut in clean data",
    "eval": "run lm_eval with the fsli_* tasks and the prefix cache",
    "tasks-path": "print the folder for lm_eval --include_path",
}


def main(argv: Sequence[str] | None = None) -> None:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="msft",
        usage="msft COMMAND [flags]",
        description="Find the shortcut a text classifier has learnt, train past it, and see whether that worked.\n\n"
        + "\n".join(f"  {name:<12}{summary}" for name, summary in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", metavar="COMMAND", choices=_COMMANDS, help="msft COMMAND --help lists its flags")
    command = parser.parse_args(argv[:1] or ["--help"]).command
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A user's word or label may be one that the terminal lacks.
    try:
        importlib.import_module(f"{__name__}.{command.replace('-', '_')}").main(argv[1:])
    except (UsageError, OSError) as error:
        parser.exit(2, f"msft {command}: error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, f"msft {command}: interrupted\n")


def _log_to_stderr() -> None:
    logger = logging.getLogger("msft_trainer")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
