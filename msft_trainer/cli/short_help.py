"""What `--help` prints: an example, and the flags that most users need."""

import textwrap

from msft_trainer.cli.commands import COMMANDS
from msft_trainer.cli.flag_table import flag_table

_WIDTH = 80
_INDENT = " " * 26


def overview() -> str:
    return "\n\n".join(
        [
            _example(f"msft demo\n{COMMANDS['fix'].example}"),
            _wrapped("Find the shortcut a text classifier has learnt, train past it, and see whether that worked."),
            "\n".join(f"  {name:<12}{command.summary}" for name, command in COMMANDS.items()),
            "`msft COMMAND --help` shows a command's flags.",
        ]
    )


def short_help(command: str) -> str:
    table = flag_table(command)
    flags = {**table["help"], "--help_all": "List every flag."} if table["help"] else {}
    lines = "\n".join(_flag(name, help) for name, help in flags.items())
    return "\n\n".join(filter(None, [_example(COMMANDS[command].example), _wrapped(table["description"]), lines]))


def _example(lines: str) -> str:
    return f"Example:\n{textwrap.indent(lines, '  ')}"


def _flag(name: str, help: str) -> str:
    start = f"  {name}  ".ljust(len(_INDENT))
    if len(start) > len(_INDENT):
        return f"  {name}\n{_wrapped(help, _INDENT, _INDENT)}"
    return _wrapped(help, start, _INDENT)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
