"""Turns the flags that name methods and shortcuts into the configs of those methods."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import msft_trainer.auto  # noqa: F401  It registers itself.
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS, StretchConfig, build_methods, method_class
from msft_trainer.methods.base import MethodConfig
from msft_trainer.runs.arguments import MethodArguments
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import findings_to_treat
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import with_word_lists
from msft_trainer.targets import Target
from msft_trainer.treatment import Treatment, methods_for, treat

_OWN_FLAGS = ("shortcuts", "word_lists", "patterns", "dataset")


@dataclass
class ChosenMethods(MethodArguments):
    """The method flags of a run, with the shortcuts and the configs that they stand for."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shortcuts = list(dict.fromkeys(with_word_lists(self.shortcuts, self.word_lists))) or None
        named_patterns(self.patterns)  # A faulty pattern is refused now, before anything is loaded.

    @cached_property
    def treated(self) -> list[Shortcut]:
        found = findings_to_treat(self.shortcuts_file, self.findings) if self.shortcuts_file else []
        return [*found, *named_patterns(self.patterns)]

    @property
    def suggested_methods(self) -> list[str]:
        return methods_for(self.treated)

    @property
    def every_phrase(self) -> list[str]:
        return list(
            dict.fromkeys([*(self.shortcuts or []), *(word for each in self.treated for word in each.declared)])
        )

    @property
    def grouping_shortcuts(self) -> list[Shortcut]:
        """The findings whose groups the models are scored by, whatever the method."""
        return [each for each in self.treated if not each.declared or "prior" in each.methods]

    def options(self) -> dict[str, dict[str, Any]]:
        """The settings given for each method."""
        options: dict[str, dict[str, Any]] = {} if self.alpha is None else {"stretch": {"alpha": self.alpha}}
        for option in self.method_options or []:
            key, is_assignment, value = option.partition("=")
            method, _, name = key.partition(".")
            if not is_assignment or not name:
                raise UsageError(
                    f"--method_options takes method.setting=value, as in prior.tau=0.5, but got {option!r}."
                )
            known = [
                setting.name for setting in fields(method_class(method).config_class) if setting.name not in _OWN_FLAGS
            ]
            if name not in known:
                raise UsageError(f"{method} has no option {name!r}. Its options are: {', '.join(known) or 'none'}.")
            options.setdefault(method, {})[name] = _parsed(value)
        return options

    def check_options_apply(self, methods: list[str]) -> None:
        if unused := [name for name in self.options() if name not in methods]:
            raise UsageError(
                f"Settings were given for {unused[0]}, which is not among the methods. Add it, or remove them "
                "from --alpha and --method_options."
            )

    def treatment(self) -> Treatment:
        if not self.method:
            raise UsageError(f"Choose a --method: {', '.join(METHODS)}. `none` is plain training.")
        return treat(self.treated, self.shortcuts or (), self.method, self.options())

    def configs(self) -> list[MethodConfig]:
        return self.treatment().configs

    def check_target(self, target: Target) -> None:
        for method in build_methods(self.configs()):
            method.check_target(target)

    @property
    def stretch_alpha(self) -> float | None:
        return next((config.alpha for config in self.configs() if isinstance(config, StretchConfig)), None)


@dataclass
class FoundMethods(ChosenMethods):
    """With shortcuts from memory, in place of a file's."""

    found: Sequence[Shortcut] = ()

    @property
    def treated(self) -> list[Shortcut]:
        return list(self.found)


def _parsed(value: str) -> Any:
    for kind in (int, float):
        try:
            return kind(value)
        except ValueError:
            continue
    return value
