"""Parses the flags of the commands that train, with a recipe's YAML as their defaults."""

import json
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from transformers import HfArgumentParser, TrainingArguments
from transformers.utils import logging as transformers_logging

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
        argv = [*_as_flags(Path(config), {flag.name for kind in kinds for flag in fields(kind)}), *argv]
    settings = {name: value for name, value in vars(parser.parse_args(argv)).items() if value != defaults[name]}
    settings.pop("config", None)
    transformers_logging.disable_progress_bar()
    return settings


def _as_flags(path: Path, known: set[str]) -> list[str]:
    try:
        recipe = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(recipe, dict):
        raise UsageError(f"{path} must hold lines of `flag: value`.")
    if unknown := [str(key) for key in recipe if key not in known]:
        raise UsageError(f"{path} has keys that are not flags of this command: {', '.join(unknown)}. See --help.")
    flags = []
    for key, value in recipe.items():
        if isinstance(value, list):
            if any(isinstance(item, bool) or item is None for item in value):
                raise UsageError(f"In {path}, YAML reads a word under {key} as true, false or null. Put it in quotes.")
            flags += [f"--{key}", *map(str, value)]
        elif value is not None:
            flags.append(f"--{key}={json.dumps(value) if isinstance(value, dict) else _spelled(key, value)}")
    return flags


def _spelled(key: str, value: Any) -> str:
    # YAML reads `save_strategy: no` as false.
    return "no" if value is False and key.endswith("_strategy") else str(value)
