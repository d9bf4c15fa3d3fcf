"""Parses the flags of the commands that train, with a recipe's YAML as their defaults."""

from collections.abc import Collection
from typing import Any, TypeVar

from transformers import TrainingArguments
from transformers.utils import logging as transformers_logging

from msft_trainer.cli.parser import Parser
from msft_trainer.errors import UsageError
from msft_trainer.runs.arguments import TRAINING_DEFAULTS, DataArguments, MethodArguments, ModelArguments

Own = TypeVar("Own")


def parse_settings(
    command: str, description: str, argv: list[str], own: Collection[type] = (), *, takes_file: bool = False
) -> dict[str, Any]:
    """The settings that differ from their defaults, and any seed. A flag overrides the same key in `--config`."""
    kinds = [*own, DataArguments, ModelArguments, MethodArguments, TrainingArguments]
    usage = f"%(prog)s {'FILE ' * takes_file}[flags]"
    parser = Parser(kinds, prog=f"msft {command}", usage=usage, description=description, allow_abbrev=False)
    parser.add_argument("--config", help="A flat YAML file of defaults for these flags.")
    parser.set_defaults(**TRAINING_DEFAULTS, seed=None)
    if takes_file:
        parser.add_argument("file", nargs="?", help="CSV, TSV, JSON Lines, Parquet or xlsx, with a text and a label.")
    defaults = vars(parser.parse_args([]))
    parser.read_config(argv)
    settings = {name: value for name, value in vars(parser.parse_args(argv)).items() if value != defaults[name]}
    settings.pop("config", None)
    if "file" in settings and settings.setdefault("train_file", settings["file"]) != settings.pop("file"):
        raise UsageError("Give the training data once: as a file before the flags, or as --train_file.")
    transformers_logging.disable_progress_bar()
    return settings


def taken(kind: type[Own], settings: dict[str, Any]) -> Own:
    """A command's own flags, which leave `settings`."""
    return kind(**{name: settings.pop(name) for name in settings.keys() & kind.__annotations__})
