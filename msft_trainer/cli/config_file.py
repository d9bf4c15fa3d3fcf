"""Reads a recipe's YAML as flags, so that it is checked like them and later flags override it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from msft_trainer.cli.parser import UnknownFlagError
from msft_trainer.errors import UsageError
from msft_trainer.text.spelling import did_you_mean


def config_flags(path: Path, known: Collection[str]) -> list[str]:
    """Returns the command line that says the same as the file. Each of its keys must be among the `known`."""
    recipe = _read(path)
    unknown = [str(key) for key in recipe if key not in known]
    if unknown:
        raise UnknownFlagError(
            f"{path} has keys that are not flags of this command: {', '.join(unknown)}."
            f"{did_you_mean(unknown[0], known)} See --help_all."
        )
    flags = []
    for key, value in recipe.items():
        if isinstance(value, list):
            if any(isinstance(item, bool) or item is None for item in value):
                raise UsageError(f"In {path}, YAML reads a word under {key} as true, false or null. Put it in quotes.")
            flags += [f"--{key}", *map(str, value)]
        elif value is not None:
            flags.append(f"--{key}={_as_typed(key, value)}")
    return flags


def _read(path: Path) -> dict[Any, Any]:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    try:
        recipe = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(recipe, dict):
        raise UsageError(f"{path} must hold lines of `flag: value`.")
    return recipe


def _as_typed(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(value)
    if value is False and key.endswith("_strategy"):  # YAML reads `save_strategy: no` as false.
        return "no"
    return str(value)
