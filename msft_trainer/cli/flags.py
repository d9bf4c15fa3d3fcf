"""Parses the flags of the commands that train, with a recipe's YAML as their defaults."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from transformers import HfArgumentParser, TrainingArguments
from transformers.utils import logging as transformers_logging

from msft_trainer.cli.config_file import config_flags
from msft_trainer.errors import UsageError
from msft_trainer.experiment.recipe import TRAINING_DEFAULTS, DataArguments, MethodArguments, ModelArguments


class _Parser(HfArgumentParser):
    def error(self, message: str) -> None:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse_settings(command: str, description: str, argv: list[str], own: Collection[type] = ()) -> dict[str, Any]:
    """The settings that differ from their defaults. A flag overrides the same key in `--config`."""
    kinds = [*own, DataArguments, ModelArguments, MethodArguments, TrainingArguments]
    parser = _Parser(
        kinds, prog=f"msft {command}", usage="%(prog)s [flags]", description=description, allow_abbrev=False
    )
    parser.add_argument("--config", help="A flat YAML file of defaults for these flags.")
    parser.set_defaults(**TRAINING_DEFAULTS)
    defaults = vars(parser.parse_args([]))
    if config := parser.parse_args(argv).config:
        argv = [*config_flags(Path(config), kinds), *argv]
    settings = {name: value for name, value in vars(parser.parse_args(argv)).items() if value != defaults[name]}
    settings.pop("config", None)
    transformers_logging.disable_progress_bar()
    return settings
