"""The one parser of every command's flags."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from transformers import HfArgumentParser

from msft_trainer.cli.config_file import config_flags
from msft_trainer.errors import UsageError


class _AddsToList(argparse.Action):
    """The first use replaces the default, and each later one adds to the list."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        held = getattr(namespace, self.dest)
        earlier = [] if held is self.default else held
        setattr(namespace, self.dest, [*earlier, *(value for value in values if value not in earlier)])


class _GivenOnce(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        held = getattr(namespace, self.dest)
        if held is not self.default and held != values:
            parser.error(f"{option_string} takes one file, and got both {held} and {values}")
        setattr(namespace, self.dest, values)


class Parser(HfArgumentParser):
    """argparse keeps only the last use of a flag, which would drop a suspect in silence."""

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        if options.get("nargs") == "+":
            options["action"] = _AddsToList
        elif "--shortcuts_file" in names:
            options["action"] = _GivenOnce
        return super().add_argument(*names, **options)

    def error(self, message: str) -> None:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def read_config(self, argv: Sequence[str]) -> None:
        """Makes the keys of any `--config` the defaults, so that a flag overrides its key."""
        if path := getattr(self.parse_args(argv), "config", None):
            keys = [each.name for kind in self.dataclass_types for each in fields(kind)]
            usual, given = (vars(self.parse_args(each)) for each in ([], config_flags(Path(path), keys)))
            self.set_defaults(**{name: value for name, value in given.items() if value != usual[name]})

    def dataclasses(self, argv: Sequence[str]) -> tuple[Any, ...]:
        """One for each of the parser's types, and then a namespace with any other arguments."""
        self.read_config(argv)
        return self.parse_args_into_dataclasses(argv, look_for_args_file=False)
