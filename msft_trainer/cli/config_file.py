"""Reads a recipe's YAML as flags, so that it is checked like them and later flags override it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from msft_trainer.cli.spelling import did_you_mean
from msft_trainer.errors import UsageError


def config_flags(path: Path, known: Collection[str]) -> list[str]:
    try:
        recipe = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(recipe, dict):
        raise UsageError(f"{path} must hold lines of `flag: value`.")
    if unknown := [str(key) for key in recipe if key not in known]:
        raise UsageError(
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
            flags.append(f"--{key}={json.dumps(value) if isinstance(value, dict) else _spelled(key, value)}")
    return flags


def _spelled(key: str, value: Any) -> str:
    # YAML reads `save_strategy: no` as false.
    return "no" if value is False and key.endswith("_strategy") else str(value)
