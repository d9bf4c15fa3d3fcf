"""The `msft train` command that treats a finding."""

import shlex
from pathlib import Path

from msft_trainer.auditing.results import Finding
from msft_trainer.data.preferences import Preferences
from msft_trainer.data.table import ReadOptions, Table, TargetOptions
from msft_trainer.shortcuts.candidate import SIGNAL

AUDIT_FILE = "audit.json"
_MAX_PHRASES_TYPED = 30


def data_flags(path: str, table: Table | Preferences, options: TargetOptions) -> list[str]:
    flags = _flag("train_file", path)
    if isinstance(table, Table) and table.text_columns != ["text"]:
        flags += _flag("text_column_names", *table.text_columns)
    if isinstance(table, Table) and (columns := table.label_columns) != ["label"]:
        flags += _flag("label_column_name" + "s" * (len(columns) > 1), *columns)
    flags += _flag("column_names", *options.column_names) if options.column_names else []
    for name in ("problem_type", "label_delimiter"):
        flags += _flag(name, value) if (value := getattr(options, name)) else []
    for name in ("encoding", "encoding_errors"):
        if getattr(options, name) != getattr(ReadOptions, name):
            flags += _flag(name, getattr(options, name))
    return flags


def train_command(finding: Finding, flags: list[str], folder: Path) -> str:
    """Empty for a real signal, which is not to be treated."""
    if finding.verdict == SIGNAL:
        return ""
    shortcut, phrases = finding.shortcut, finding.shortcut.declared
    if shortcut.can_be_typed and len(phrases) <= _MAX_PHRASES_TYPED and not any(each[0] == "-" for each in phrases):
        named = ["--shortcuts", *phrases]
    else:
        named = [*_flag("shortcuts_file", str(folder / AUDIT_FILE)), "--findings", str(finding.number)]
    output = _flag("output_dir", str(folder / f"model-{finding.number}"))
    return shlex.join(["msft", "train", *flags, "--method", finding.treatment.method, *named, *output])


def _flag(name: str, *values: str) -> list[str]:
    # argparse would take a value that starts with a dash for a flag.
    return (
        [f"--{name}={','.join(values)}"] if any(value.startswith("-") for value in values) else [f"--{name}", *values]
    )
