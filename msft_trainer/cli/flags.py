"""Turns a command line into settings, and checks them as far as that is possible without a slow import."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from msft_trainer.cli.commands import COMMANDS, RUN_ARGUMENTS
from msft_trainer.cli.config_file import config_flags
from msft_trainer.cli.parser import Parser, UnknownFlagError
from msft_trainer.data.files import check_exists
from msft_trainer.errors import UsageError
from msft_trainer.runs.arguments import TRAINING_DEFAULTS

Arguments = TypeVar("Arguments")
Settings = dict[str, Any]
"""The values of the flags that differ from their defaults, by name."""

_INPUTS = ("train_file", "validation_file", "test_file", "anti_test_file", "production_file", "shortcuts_file")


def parse_settings(name: str, argv: list[str]) -> Settings:
    """Returns the settings of a command line. A flag overrides the same key in `--config`."""
    try:
        return _parse(name, own_parser(name), argv)
    except UnknownFlagError:
        if not COMMANDS[name].trains:
            raise
    return _parse(name, full_parser(name), argv)


def check_settings(name: str, settings: Settings) -> None:
    """Refuses a missing input file, and flags that the command's own dataclasses refuse."""
    for setting in _INPUTS:
        if setting in settings:
            check_exists(settings[setting])
    for kind in COMMANDS[name].arguments:
        take(kind, dict(settings))


def take(kind: type[Arguments], settings: Settings) -> Arguments:
    """Returns a dataclass that is filled from `settings`, and removes its fields from them."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: settings.pop(name) for name in names if name in settings})


def own_parser(name: str, *parents: Any) -> Parser:
    """Returns the parser of the flags that this package declares for a command."""
    command = COMMANDS[name]
    kinds = list(command.arguments)
    if command.trains:
        kinds += RUN_ARGUMENTS
    parser = Parser(
        kinds,
        usual=command.shown.split(),
        prog=f"msft {name}",
        usage="%(prog)s FILE [flags]" if command.file_flag else "%(prog)s [flags]",
        description=command.description,
        allow_abbrev=not command.trains,  # What is short for one of our flags may be a whole one of transformers.
        parents=parents,
    )
    if command.file_flag:
        parser.add_argument("file", nargs="?", help=command.file_help)
    if command.takes_config:
        parser.add_argument("--config", help="A flat YAML file of defaults for these flags.")
    return parser


def full_parser(name: str) -> Parser:
    """Returns the parser of all flags. A command that trains also has those of `TrainingArguments`."""
    if not COMMANDS[name].trains:
        return own_parser(name)
    from transformers import HfArgumentParser, TrainingArguments  # This takes seconds.

    parser = own_parser(name, HfArgumentParser(TrainingArguments, add_help=False))
    parser.set_defaults(**TRAINING_DEFAULTS)
    return parser


def _parse(name: str, parser: Parser, argv: list[str]) -> Settings:
    given = parser.given(argv)
    if "file" in given:
        file, flag = given.pop("file"), COMMANDS[name].file_flag
        if given.setdefault(flag, file) != file:
            raise UsageError(f"Give the data once: as a file before the flags, or as --{flag}.")
    if "config" in given:
        keys = [key for key in parser.actions if key not in ("file", "config")]
        given = parser.given(config_flags(Path(given.pop("config")).expanduser(), keys)) | given
    return {key: value for key, value in given.items() if value != parser.get_default(key)}
