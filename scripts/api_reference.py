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

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "api.md"
INTRODUCTION = """# Python API

<!-- Written by scripts/api_reference.py. Edit the docstrings, and run it again. -->

These names are the public interface. Import them from `msft_trainer`, except for `PromptedClassifier`, which is in
`lm_eval_tasks`. `Audit`, `Check` and `Fix` are what `audit`, `check` and `fix` return.
All submodules are private."""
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

    return _SECTION.sub(as_list, inspect.cleandoc(documented.__doc__))


def settings(config: Any) -> str:
    rows = [
        f"| `{each.name}` | {'' if each.default is dataclasses.MISSING else f'`{each.default!r}`'} "
        f"| {each.metadata['help']} |"
        for each in dataclasses.fields(config)
    ]
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])


def members(kind: type) -> str:
    lines = []
    for name, member in vars(kind).items():
        described = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if not name.startswith("_") and inspect.isfunction(described) and described.__doc__:
            shown = name if isinstance(member, property) else call(name, described)
            lines.append(f"- `{shown}`: {' '.join(described.__doc__.split())}")
    return "\n".join(["**Members**\n", *lines]) if lines else ""


def entry(documented: Any) -> str:
    name = documented.__name__
    if name.endswith("Config"):
        parts = [prose(documented), settings(documented)]
    elif inspect.isfunction(documented):
        parts = [f"`{call(name, documented)}`", prose(documented)]
    else:
        has_arguments = "__init__" in vars(documented) and not dataclasses.is_dataclass(documented)
        parts = [f"`{call(name, documented.__init__)}`" * has_arguments, prose(documented), members(documented)]
    return "\n\n".join([f"## {name}", *filter(None, parts)])


def page() -> str:
    exported = [*(getattr(msft_trainer, name) for name in msft_trainer.__all__), lm_eval_tasks.PromptedClassifier]
    ordered = sorted(
        [*exported, Audit, Check, Fix], key=lambda each: (each.__name__.endswith("Config"), each.__name__.lower())
    )
    return "\n\n".join([INTRODUCTION, *map(entry, ordered)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
