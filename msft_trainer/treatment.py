"""From shortcuts to methods and groups: the one place, for `auto`, `fix`, `train` and the audit's commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Shortcut
from msft_trainer.targets import Preference, Target


@dataclass
class Treatment:
    configs: list[Any]
    groups: list[Any]
    """The shortcuts, or phrases, that group the rows. Empty leaves that to the plan and the methods."""


def methods_for(shortcuts: Sequence[Shortcut], target: Target | None = None) -> list[str]:
    """Returns the methods that treat these cues: their own in a classifier, and `poe` in a reward model."""
    if shortcuts and isinstance(target, Preference):
        return ["poe"]
    return list(dict.fromkeys(name for shortcut in shortcuts for name in shortcut.methods))


def treat(
    shortcuts: Sequence[Shortcut],
    phrases: Sequence[str] = (),
    methods: Sequence[str] = (),
    options: Mapping[str, Mapping[str, Any]] | None = None,
    target: Target | None = None,
) -> Treatment:
    """Each shortcut gets its own methods, where `methods` has them or is empty.

    Any other, like the typed `phrases`, goes to the last method that edits words, and failing that groups the rows.
    """
    # These bring in torch, and an audit needs only `methods_for`.
    from msft_trainer.methods import build_methods, method_class
    from msft_trainer.methods.declared import DeclaredConfig

    methods = list(methods) or methods_for(shortcuts, target) or ["none"]
    editors = [name for name in methods if issubclass(method_class(name).config_class, DeclaredConfig)]
    edited: dict[str, list[Any]] = {name: [] for name in editors}
    groups: list[Any] = []
    (edited[editors[-1]] if editors else groups).extend(phrases)
    for shortcut in shortcuts:
        own = [name for name in shortcut.methods if name in methods]
        if own_editors := [name for name in own if name in editors]:
            for name in own_editors:
                edited[name] += shortcut.declared if shortcut.can_be_typed else [shortcut]
        elif editors and (shortcut.declared or shortcut.is_erased) and not own:
            edited[editors[-1]] += shortcut.declared or [shortcut]
        elif len(editors) == len(methods):
            raise UsageError(
                f"{editors[0]} edits words, and the cue {shortcut.title!r} has none. Add {shortcut.method} to the "
                "methods, or leave that cue out."
            )
        else:
            groups.append(shortcut)
    if groups:  # By themselves, scattered words get a group each from their method.
        groups += [each for each in shortcuts if each not in groups and {*each.methods} & {*methods} - {*editors}]

    configs = []
    for name in methods:
        config_class, settings = method_class(name).config_class, dict((options or {}).get(name, {}))
        if name in edited:
            settings["shortcuts"] = [each for n, each in enumerate(edited[name]) if each not in edited[name][:n]]
        elif hasattr(config_class, "shortcuts") and not settings.keys() & {"reads", "column"}:
            settings["shortcuts"] = list(shortcuts or phrases) or None
        configs.append(config_class(**settings))
    build_methods(configs)
    return Treatment(configs, groups)
