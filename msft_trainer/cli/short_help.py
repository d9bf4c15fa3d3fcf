"""What `--help` prints: an example, and the flags that most users need."""

import argparse
import textwrap

from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.flags import own_parser

_WIDTH = 80
_INDENT = " " * 26
_VALUE_BY_LAST_WORD = {
    "file": "FILE",
    "config": "FILE",
    "task": "FILE",
    "dir": "DIR",
    "path": "MODEL",
    "model": "MODEL",
    "name": "NAME",
    "names": "NAME",
    "method": "NAME",
    "methods": "NAME",
}


def overview() -> str:
    """Returns the help of `msft` itself."""
    paragraphs = [
        _example(f"msft demo\n{COMMANDS['fix'].example}"),
        _wrapped("Find the shortcut a text classifier has learnt, train past it, and see whether that worked."),
        "\n".join(f"  {name:<12}{command.summary}" for name, command in COMMANDS.items()),
        "`msft COMMAND --help` shows a command's flags.",
    ]
    return "\n\n".join(paragraphs)


def short_help(name: str) -> str:
    """Returns the help of one command."""
    command = COMMANDS[name]
    paragraphs = [_example(command.example), _wrapped(command.description)]
    if command.shown:
        parser = own_parser(name)
        entries = []
        for setting in command.shown.split():
            action = parser.actions[setting]
            entries.append(_entry(_usage(action), _meaning(action, is_required=setting in parser.required)))
        entries.append(_entry("--help_all", "List every flag."))
        paragraphs.append("\n".join(entries))
    return "\n\n".join(paragraphs)


def _usage(action: argparse.Action) -> str:
    """Returns a flag as it is typed, such as `--seeds N ...`."""
    if not action.option_strings:
        return "FILE"
    flag = action.option_strings[0]
    if action.const is True:
        return flag
    if action.nargs == "+":
        return f"{flag} {_value(action)} ..."
    return f"{flag} {_value(action)}"


def _value(action: argparse.Action) -> str:
    if action.metavar:
        return str(action.metavar)
    if action.choices:
        return "{" + ",".join(action.choices) + "}"
    if action.type is int:
        return "N"
    if action.type is float:
        return "X"
    return _VALUE_BY_LAST_WORD.get(action.dest.split("_")[-1], "TEXT")


def _meaning(action: argparse.Action, *, is_required: bool) -> str:
    """Returns a flag's help, with its default unless the help already speaks of that."""
    meaning = (action.help or "").replace("%%", "%")
    if is_required:
        return f"{meaning} Required."
    if action.default is None or action.default is False or action.default == "" or "default" in meaning.lower():
        return meaning
    if isinstance(action.default, float):
        return f"{meaning} Default: {action.default:g}."
    return f"{meaning} Default: {action.default}."


def _example(lines: str) -> str:
    return f"Example:\n{textwrap.indent(lines, '  ')}"


def _entry(usage: str, meaning: str) -> str:
    start = f"  {usage}  ".ljust(len(_INDENT))
    if len(start) > len(_INDENT):
        return f"  {usage}\n{_wrapped(meaning, _INDENT, _INDENT)}"
    return _wrapped(meaning, start, _INDENT)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
