"""Writes the reference of the Python API from its docstrings: `python -m scripts.api_reference`.

The page is plain Markdown and is committed, so that it reads the same in a repository as on a site.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Any

import lm_eval_tasks
import msft_trainer
from msft_trainer.api.audit import Audit
from msft_trainer.api.check import Check
from msft_trainer.api.fix import Fix
from msft_trainer.methods.declared import DeclaredConfig

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "api.md"
INTRODUCTION = """# Python API

<!-- Written by scripts/api_reference.py. Edit the docstrings, and run it again. -->

These names are the public interface, and all submodules are private. Import them from `msft_trainer`, except for
`PromptedClassifier`, which is in `lm_eval_tasks`. `Audit`, `Check` and `Fix` are what `audit`, `check` and `fix`
return. `help()` on any of them describes each argument and member."""
GUIDES = {
    "audit": "audit.md",
    "check": "check.md",
    "fix": "fix.md",
    "Method": "../how-to/write-a-method.md",
    "MitigationMixin": "../how-to/own-trainer.md",
    "MitigationTrainer": "../how-to/own-trainer.md",
    "PromptedClassifier": "../how-to/prompted-model.md",
    "Shortcut": "../how-to/write-a-shortcut.md",
    "StretchCallback": "../how-to/own-trainer.md",
    "StretchTrainer": "../how-to/own-trainer.md",
}
"""Names that another page explains. Here they get only their signatures and a link."""
SETTINGS = """## Settings

Each [method](methods.md) and [the plan](plan.md) has a config. The text methods' `shortcuts` are whole words or phrases
in any letter case, or an audit's `findings`. `word_lists` are `identity`, `countries`, `names` or files of phrases,
and `patterns` are [regular expressions](patterns.md)."""
_EXAMPLE = re.compile(r"```python\n.*?```\n*", re.DOTALL)
_SECTION = re.compile(r"^(Args|Attributes):\n((?: {4}.*\n?)+)", re.MULTILINE)


def call(name: str, function: Any) -> str:
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls") and not each.name.startswith("_")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def prose(documented: Any) -> str:
    def as_list(section: re.Match[str]) -> str:
        items = re.sub(r"^ {4}(\S+):", r"- `\1`:", section[2], flags=re.MULTILINE).replace(" " * 8, "  ")
        return f"**{'Arguments' if section[1] == 'Args' else 'Attributes'}**\n\n{items}"

    return _SECTION.sub(as_list, _EXAMPLE.sub("", inspect.cleandoc(documented.__doc__))).strip()


def settings(config: Any) -> str:
    shared = {each.metadata["help"] for each in dataclasses.fields(DeclaredConfig)}
    meanings = [
        f"    - `{each.name}`: {each.metadata['help']}"
        for each in dataclasses.fields(config)
        if each.metadata["help"] not in shared
    ]
    return "\n".join([f"- `{call(config.__name__, config).replace('(*, ', '(')}`", *meanings])


def members(kind: type) -> dict[str, str]:
    """The docstring of each public member that has one, by its signature."""
    found = {}
    for name, member in vars(kind).items():
        described = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(described) and described.__doc__:
            found[name if isinstance(member, property) else call(name, described)] = " ".join(described.__doc__.split())
    return found


def entry(documented: Any) -> str:
    name, is_function = documented.__name__, inspect.isfunction(documented)
    parts, own = [f"## {name}"], {} if is_function else members(documented)
    if is_function or ("__init__" in vars(documented) and not dataclasses.is_dataclass(documented)):
        parts.append(f"`{call(name, documented if is_function else documented.__init__)}`")
    if name in GUIDES:
        summary = prose(documented).partition("\n\n")[0]
        parts.append(f"{summary} See [its page]({GUIDES[name]}).")
        if own:
            parts.append(f"Its members are {', '.join(f'`{each}`' for each in own)}.")
    else:
        parts.append(prose(documented))
        if own:
            parts.append("\n".join(["**Members**\n", *(f"- `{each}`: {meaning}" for each, meaning in own.items())]))
    return "\n\n".join(parts)


def page() -> str:
    exported = [*(getattr(msft_trainer, name) for name in msft_trainer.__all__), lm_eval_tasks.PromptedClassifier]
    ordered = sorted([*exported, Audit, Check, Fix], key=lambda each: each.__name__.lower())
    configs = [each for each in ordered if each.__name__.endswith("Config")]
    entries = [entry(each) for each in ordered if each not in configs]
    return "\n\n".join([INTRODUCTION, *entries, SETTINGS, "\n".join(map(settings, configs))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
