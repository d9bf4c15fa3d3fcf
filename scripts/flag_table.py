"""Writes msft_trainer/cli/flag_table.json from the commands' real parsers: `python -m scripts.flag_table`."""

import argparse
import json
from typing import Any
from unittest import mock

from transformers import HfArgumentParser, TrainingArguments

from msft_trainer.cli import module_of
from msft_trainer.cli.commands import COMMANDS, LIBRARY_HELP
from msft_trainer.cli.flag_table import PATH, FlagTable
from msft_trainer.cli.library_flags import lm_eval_flags, training_flags


class _Parsing(Exception):
    pass


def real_parser(command: str) -> argparse.ArgumentParser:
    def stop(parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        raise _Parsing(parser)

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
        try:
            module_of(command).main([])
        except _Parsing as parsing:
            return parsing.args[0]
    raise RuntimeError(f"msft {command} parsed no flags.")


def table(name: str) -> FlagTable:
    """It leaves out what is another library's, so that it is the same whichever version of that is installed."""
    command = COMMANDS[name]
    if command.library_flags is lm_eval_flags:
        parser = argparse.ArgumentParser(description=f"{command.summary.capitalize()}. It takes lm-eval's flags.")
    else:
        parser = real_parser(name)
    theirs = HfArgumentParser(TrainingArguments)._actions if command.library_flags is training_flags else []
    excluded = {"help", *(action.dest for action in theirs)}
    own = [action for action in parser._actions if action.dest not in excluded]
    helps = {action.dest: (_value(action), action.help or "") for action in reversed(own)}
    actions = {action.dest: action for action in reversed(parser._actions)}
    shown = {}
    for dest in command.shown.split():
        value, help = helps.get(dest) or LIBRARY_HELP[dest]
        shown["FILE" if dest == "file" else f"--{dest} {value}".strip()] = help + _default(actions.get(dest), help)
    return FlagTable(
        description=parser.description or "",
        allow_abbrev=parser.allow_abbrev,
        nargs={" ".join(each.option_strings) or each.dest: "?" if each.nargs == 0 else each.nargs for each in own},
        help=shown,
    )


def _value(action: argparse.Action) -> str:
    if action.choices:
        return f"{{{','.join(action.choices)}}}"
    if isinstance(action.const, bool):
        return ""
    by_type: dict[Any, str] = {int: "N", float: "X"}
    by_name = {"file": "FILE", "config": "FILE", "task": "FILE", "dir": "DIR", "path": "MODEL", "model": "MODEL"}
    by_name |= {"name": "NAME", "names": "NAME", "method": "NAME", "methods": "NAME"}
    value = by_type.get(action.type) or by_name.get(action.dest.split("_")[-1], "TEXT")
    return f"{value} ..." if action.nargs == "+" else value


def _default(action: argparse.Action | None, help: str) -> str:
    if action is None or not action.option_strings:
        return ""
    if action.required:
        return " Required."
    if action.default is None or action.default is False or "default" in help.lower():
        return ""
    return f" Default: {action.default:g}." if isinstance(action.default, float) else f" Default: {action.default}."


def text() -> str:
    return json.dumps({name: table(name) for name in COMMANDS}, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
