"""Reads the phrases of an audit's findings, so that training can take them without retyping."""

import json
from collections.abc import Sequence
from pathlib import Path

from msft_trainer.errors import UsageError

AUDIT_FORMAT_VERSION = 1


def declared_shortcuts(path: str | Path, findings: Sequence[int] | None) -> list[str]:
    """The phrases of the findings with these numbers, counted from 1. A style, for one, has none."""
    listed = _read_findings(Path(path).expanduser())
    if not listed:
        raise UsageError(f"{path} has no findings, so there is nothing to treat. Leave out --shortcuts_file.")
    # An audit lists real signals among its suspects, so treating them all is never the default.
    if not findings and len(listed) > 1:
        raise UsageError(f"{path} has {len(listed)} findings. Choose those that are shortcuts, as in --findings 1 2.")
    for number in findings or []:
        if not 1 <= number <= len(listed):
            raise UsageError(f"{path} has no finding {number}. Give --findings from 1 to {len(listed)}.")
    return list(dict.fromkeys(phrase for number in findings or [1] for phrase in listed[number - 1]))


def _read_findings(path: Path) -> list[list[str]]:
    try:
        audit = json.loads(path.read_text(encoding="utf-8-sig"))
        version = audit["format_version"]
        listed = [finding["shortcuts"] for finding in audit["findings"]] if version == AUDIT_FORMAT_VERSION else []
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not an audit.json. Give the file that `msft audit` wrote.") from error
    if version != AUDIT_FORMAT_VERSION:
        raise UsageError(
            f"{path} has format version {version}, and this release reads version {AUDIT_FORMAT_VERSION}. "
            "Run `msft audit` again."
        )
    if not all(isinstance(phrases, list) and all(isinstance(item, str) for item in phrases) for phrases in listed):
        raise UsageError(f'In {path}, the "shortcuts" of each finding must be a list of phrases.')
    return listed
