"""Turns what a user names into shortcuts."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Capitals, Filler, Length, Shortcut, Wording
from msft_trainer.shortcuts.audit_file import chosen, read_findings
from msft_trainer.shortcuts.base import as_shortcut
from msft_trainer.shortcuts.own_edit import OwnEdit
from msft_trainer.shortcuts.word_lists import MAX_MEMBERS, word_list
from msft_trainer.text.english import WORD_LISTS
from msft_trainer.validation import checked_phrases


def usual_suspects() -> list[Shortcut]:
    return [*map(word_list, WORD_LISTS), Filler(), Length(), Capitals()]


def named_suspects(shortcuts: Any, findings: Sequence[int] | None) -> list[tuple[Shortcut, bool]]:
    """Each suspect, and whether an audit took it for a real signal without the user saying otherwise."""
    is_path = isinstance(shortcuts, PathLike) or (isinstance(shortcuts, str) and shortcuts.lower().endswith(".json"))
    if is_path or hasattr(shortcuts, "findings"):
        listed = read_findings(shortcuts) if is_path else shortcuts.findings
        picked = chosen(listed, findings, shortcuts if is_path else "The audit") if findings else listed
        return [(finding.shortcut, finding.verdict == "signal" and not findings) for finding in picked]
    if isinstance(shortcut := as_shortcut(shortcuts), Shortcut):
        return [(shortcut, False)]
    if callable(shortcuts):
        return [(OwnEdit(function=shortcuts), False)]
    if not isinstance(shortcuts, str) and not hasattr(shortcuts, "__iter__"):
        raise UsageError(
            f"shortcuts takes phrases, a function, an audit or the path of its audit.json, but got {shortcuts!r:.80}."
        )
    items = (
        [shortcuts] if isinstance(shortcuts, str) else sorted(shortcuts) if isinstance(shortcuts, set) else [*shortcuts]
    )
    if not all(isinstance(item, str) for item in items):
        return [suspect for item in items for suspect in named_suspects(item, findings)]
    phrases = list(dict.fromkeys(checked_phrases("check", items)))
    if len(phrases) > MAX_MEMBERS:
        raise UsageError(f"The list has {len(phrases):,} phrases, and the limit is {MAX_MEMBERS}. Split the list.")
    return [(Wording(phrases=phrases), False)]
