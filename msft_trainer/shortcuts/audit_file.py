"""Reads the shortcuts of an `audit.json`, with their treatments, so that nobody has to retype them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msft_trainer import shortcuts
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.habit import HABITS
from msft_trainer.shortcuts.word_groups import any_of

AUDIT_FORMAT_VERSION = 3
Item = TypeVar("Item")


class StoredFinding(NamedTuple):
    shortcut: Shortcut
    verdict: str


def chosen(listed: Sequence[Item], numbers: Sequence[int], source: object) -> list[Item]:
    """The findings with these numbers, counted from 1."""
    for number in numbers:
        if not 1 <= number <= len(listed):
            raise UsageError(f"{source} has no cue number {number}. Give --findings from 1 to {len(listed)}.")
    return [listed[number - 1] for number in dict.fromkeys(numbers)]


def findings_to_treat(path: str | PathLike[str], numbers: Sequence[int] | None) -> list[Shortcut]:
    listed = [finding.shortcut for finding in read_findings(path)]
    if not listed:
        raise UsageError(f"{path} lists no cues, so there is nothing to treat. Leave out --shortcuts_file.")
    # An audit lists real signals among its suspects, so treating them all is never the default.
    if not numbers and len(listed) > 1:
        raise UsageError(f"{path} lists {len(listed)} cues. Choose those that are shortcuts, as in --findings 1 2.")
    return chosen(listed, numbers or [1], path)


def read_findings(path: str | PathLike[str]) -> list[StoredFinding]:
    try:
        audit = json.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
        if audit["format_version"] > AUDIT_FORMAT_VERSION:
            raise UsageError(
                f"{path} has format version {audit['format_version']}, and this release reads up to "
                f"{AUDIT_FORMAT_VERSION}. Upgrade msft-trainer."
            )
        return [_finding(stored, audit) for stored in audit["findings"]]
    except UsageError:
        raise
    except (FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{path} is not an audit.json. Give the file that `msft audit` wrote.") from error


def _finding(stored: dict[str, Any], audit: dict[str, Any]) -> StoredFinding:
    phrases = stored["shortcuts"]
    if not (isinstance(phrases, list) and all(isinstance(phrase, str) for phrase in phrases)):
        raise UsageError('In an audit.json, the "shortcuts" of each cue must be a list of phrases.')
    if "shortcut" in stored:
        shortcut = replace(shortcuts.from_json(stored["shortcut"]), method=stored["treatment"]["method"])
    else:
        shortcut = _from_version_1(stored, audit.get("text_columns", []))
    # A person may have pruned the list, and before version 3 it held phrases that the shortcut did not.
    is_changed = phrases and phrases != shortcut.declared
    return StoredFinding(shortcut.declaring(phrases) if is_changed else shortcut, stored.get("verdict", "unclear"))


def leaning_of(labels_with: dict[str, int], labels_without: dict[str, int]) -> dict[str, float]:
    with_cue, without = (max(sum(counts.values()), 1) for counts in (labels_with, labels_without))
    return {label: round(count / with_cue - labels_without[label] / without, 4) for label, count in labels_with.items()}


def _from_version_1(stored: dict[str, Any], text_columns: list[str]) -> Shortcut:
    """That version holds a finding's words and title, and no rule by which to find it in new text."""
    kind, title, phrases = stored.get("kind"), stored.get("title", ""), stored["shortcuts"]
    words = stored.get("words", phrases)
    named = (side for side, name in enumerate(text_columns) if f" in {name}" in title or title.startswith(f"{name} "))
    common: dict[str, Any] = {"title": title, "side": next(named, None) if len(text_columns) > 1 else None}
    if "labels_with" in stored and kind not in ("length", "overlap") and not title.startswith("Letter case"):
        common["leaning"] = leaning_of(stored["labels_with"], stored["labels_without"])
    if kind == "category":
        template = title.split('"')[1].replace("___", "{}")
        contrast = [filler for filler in phrases[::-1][: len(words)] if filler not in words]
        return shortcuts.Category(template=template, members=words, contrast=contrast, **common)
    if kind == "topic_content":
        return shortcuts.TopicContent(topic_words=words, **common)
    if kind == "style":
        return shortcuts.Style(weights=any_of(words), markers=[[], words], **common)
    if kind == "topic":
        return shortcuts.Topic(topic_words=words, **common)
    if kind == "one_side":
        return shortcuts.OneSide(weights=any_of(words), telling_words=words, **common)
    if kind == "column":
        if words[0].startswith("the column "):
            return shortcuts.Column(name=title.removeprefix("The column ").rpartition(": ")[0], title=title)
        values = [group["name"] for group in stored["groups"]]
        return shortcuts.Column(name=words[0], values=values, marked=words[1], **common)
    if kind == "overlap":
        return shortcuts.Overlap(title=title)
    if kind in ("case", "punctuation") and words[0] in HABITS:
        return shortcuts.Habit(name=words[0], **common)
    if kind in ("length", "case"):
        return (shortcuts.Length if kind == "length" else shortcuts.Capitals)(**common)
    return shortcuts.Wording(phrases=words, method="erase" if phrases else "prior", **common)
