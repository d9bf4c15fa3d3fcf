"""Lists what a user's program can name: exports, their arguments and attributes, flags and tasks."""

import dataclasses
import inspect
import re
from pathlib import Path

import lm_eval_tasks
import msft_trainer
from msft_trainer import methods
from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.flags import full_parser


def arguments(function):
    """In order, with each default that is a plain value. `*` marks one that cannot be given by position."""
    listed = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            default = f"={parameter.default!r}" if isinstance(parameter.default, str | int | float) else ""
            listed.append(f"{'*' * (parameter.kind == parameter.KEYWORD_ONLY)}{name}{default}")
    return listed


def members(cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("msft_trainer")]
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return sorted(name for name in {*fields, *(name for base in own for name in vars(base))} if name[0] != "_")


def flags(command):
    return sorted(flag for action in full_parser(command)._actions for flag in action.option_strings)


def surface():
    from lm_eval.tasks import TaskManager
    from transformers import HfArgumentParser, TrainingArguments

    from msft_trainer.api.audit import Audit
    from msft_trainer.auditing.results import Finding

    exports = {name: getattr(msft_trainer, name) for name in msft_trainer.__all__}
    classes = {name: value for name, value in exports.items() if inspect.isclass(value)}
    upstream = {flag for action in HfArgumentParser(TrainingArguments)._actions for flag in action.option_strings}
    own_flags = {command: flags(command) for command in COMMANDS if command != "eval"}
    for command in ("train", "compare", "fix"):
        own_flags[command] = [flag for flag in own_flags[command] if flag not in upstream]
    return {
        "arguments": {name: arguments(value) for name, value in exports.items()},
        "members": {name: members(cls) for name, cls in (classes | {"Audit": Audit, "Finding": Finding}).items()},
        "flags": own_flags,
        "names": {
            "commands": list(COMMANDS),
            "methods": list(methods.METHODS),
            "tasks": TaskManager(
                include_path=str(Path(lm_eval_tasks.__file__).parent), include_defaults=False
            ).all_tasks,
        },
    }


def documented(listed, release):
    """Only the attributes that the release's docs show are promised."""
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in (release / "docs").rglob("*.md"))))
    members = {owner: [name for name in names if name in words] for owner, names in listed["members"].items()}
    return listed | {"members": members}
