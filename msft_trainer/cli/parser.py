"""A parser whose flags are the fields of dataclasses.

It reads them as `HfArgumentParser` does, which cannot serve here because it takes seconds to import.
"""

import argparse
from collections.abc import Sequence
from dataclasses import MISSING, Field, fields
from types import NoneType, UnionType
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

from msft_trainer.errors import UsageError
from msft_trainer.text.spelling import did_you_mean

_NOT_GIVEN = object()


class UnknownFlagError(UsageError):
    """A flag, or a key of a config file, that the parser does not have."""


class Parser(argparse.ArgumentParser):
    def __init__(self, kinds: Sequence[type], usual: Sequence[str] = (), **options: Any) -> None:
        """Adds a flag for each field of the dataclasses `kinds`. It replaces a parent's flag of the same name.

        The `usual` settings are the first to be suggested for a misspelt flag.
        """
        super().__init__(formatter_class=argparse.ArgumentDefaultsHelpFormatter, conflict_handler="resolve", **options)
        self._usual = usual
        # argparse would report one of these as missing where it is only misspelt.
        self.required: list[str] = []
        for kind in kinds:
            types = get_type_hints(kind)
            for field in fields(kind):
                if field.init:
                    self._add_field(field, types[field.name])

    @property
    def actions(self) -> dict[str, argparse.Action]:
        """The first action of each setting, by the setting's name."""
        by_name: dict[str, argparse.Action] = {}
        for action in self._actions:
            by_name.setdefault(action.dest, action)
        del by_name["help"]
        return by_name

    def given(self, argv: Sequence[str]) -> dict[str, Any]:
        """Returns the settings that `argv` gives, without the defaults of the others."""
        blank = argparse.Namespace(**dict.fromkeys(self.actions, _NOT_GIVEN))
        parsed, left_over = self.parse_known_args(argv, blank)
        if left_over:
            self._refuse(left_over)
        given = {name: value for name, value in vars(parsed).items() if value is not _NOT_GIVEN and value is not None}
        if missing := [f"--{name}" for name in self.required if name not in given]:
            self.error(f"the following arguments are required: {', '.join(missing)}")
        return given

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def _refuse(self, left_over: list[str]) -> NoReturn:
        unknown = [word.partition("=")[0] for word in left_over if word.startswith("-")]
        if not unknown:
            self.error(
                f"unrecognized arguments: {' '.join(left_over[:3])}. To read several files, give their folder, or a "
                "glob in quotes, such as 'logs/*.jsonl'"
            )
        actions = self.actions
        flags = [f"--{name}" for name in (*self._usual, *actions) if actions[name].option_strings]
        suggestion = did_you_mean(unknown[0], [*flags, "--help_all"])
        raise UnknownFlagError(f"unrecognized arguments: {' '.join(unknown)}.{suggestion} See `{self.prog} --help`.")

    def _add_field(self, field: Field[Any], annotation: Any) -> None:
        options = dict(field.metadata)
        options["help"] = options.get("help", "").replace("%", "%%")
        if field.default is not MISSING:
            options["default"] = field.default
        elif field.default_factory is not MISSING:
            options["default"] = field.default_factory()
        else:
            self.required.append(field.name)

        kind = _without_none(annotation)
        if kind is bool:
            options |= {"type": truth_value, "nargs": "?", "const": True}
        elif get_origin(kind) is list:
            options |= {"type": get_args(kind)[0], "nargs": "+", "action": _AddsToList}
        elif field.name.endswith("_file"):
            options |= {"type": kind, "action": _GivenOnce}
        else:
            options["type"] = kind
        self.add_argument(*_spellings(field.name), **options)
        if field.default is True:
            self.add_argument(*_spellings(f"no_{field.name}"), dest=field.name, action="store_false")


def truth_value(word: str) -> bool:
    if word.lower() in ("true", "t", "yes", "y", "1"):
        return True
    if word.lower() in ("false", "f", "no", "n", "0"):
        return False
    raise argparse.ArgumentTypeError(f"expected true or false, but got {word!r}")


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]))


def _without_none(annotation: Any) -> Any:
    """Returns `int` for `int | None`. Of several types, a flag gives the first."""
    if isinstance(annotation, UnionType):
        return next(kind for kind in get_args(annotation) if kind is not NoneType)
    return annotation


class _AddsToList(argparse.Action):
    """Each use of the flag adds to its list. argparse keeps only the last, which would drop a suspect in silence."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier is _NOT_GIVEN or earlier is self.default:
            earlier = []
        added = [value for value in values if value not in earlier]
        setattr(namespace, self.dest, [*earlier, *added])


class _GivenOnce(argparse.Action):
    """A second file is refused, where argparse would drop the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier not in (_NOT_GIVEN, self.default, values):
            parser.error(f"{option_string} takes one file, and got both {earlier} and {values}")
        setattr(namespace, self.dest, values)
