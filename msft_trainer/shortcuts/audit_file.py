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
    """What later commands need of a finding."""

    shortcut: Shortcut
    verdict: str


def chosen(listed: Sequence[Item], numbers: Sequence[int], source: object) -> list[Item]:
    """Returns the findings with these numbers, counted from 1."""
    for number in numbers:
        if not 1 <= number <= len(listed):
            raise UsageError(f"{source} has no cue number {number}. Give --findings from 1 to {len(listed)}.")
    return [listed[number - 1] for number in dict.fromkeys(numbers)]


def findings_to_treat(path: str | PathLike[str], numbers: Sequence[int] | None) -> list[Shortcut]:
    """Returns the shortcuts with these numbers in an `audit.json`. A file of one cue needs no number."""
    listed = [finding.shortcut for finding in read_findings(path)]
    if not listed:
        raise UsageError(f"{path} lists no cues, so there is nothing to treat. Leave out --shortcuts_file.")
    # An audit lists real signals among its suspects, so treating them all is never the default.
    if not numbers and len(listed) > 1:
        raise UsageError(f"{path} lists {len(listed)} cues. Choose those that are shortcuts, as in --findings 1 2.")
    return chosen(listed, numbers or [1], path)


def read_findings(path: str | PathLike[str]) -> list[StoredFinding]:
    """Returns the findings of an `audit.json` of this or any earlier release."""
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
        audit = json.loads(text)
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
        shortcut = shortcuts.from_json(stored["shortcut"])
        shortcut = replace(shortcut, method=stored["treatment"]["method"])
    else:
        shortcut = _from_version_1(stored, audit.get("text_columns", []))
    # A person may have pruned the list, and before version 3 it held phrases that the shortcut did not.
    if phrases and phrases != shortcut.declared:
        shortcut = shortcut.declaring(phrases)
    return StoredFinding(shortcut, stored.get("verdict", "unclear"))


def leaning_of(labels_with: dict[str, int], labels_without: dict[str, int]) -> dict[str, float]:
    """Returns each label's share among the rows with a cue, less its share among the others, given their counts."""
    rows_with = max(sum(labels_with.values()), 1)
    rows_without = max(sum(labels_without.values()), 1)
    leaning = {}
    for label, count in labels_with.items():
        difference = count / rows_with - labels_without[label] / rows_without
        leaning[label] = round(difference, 4)
    return leaning


def _from_version_1(stored: dict[str, Any], text_columns: list[str]) -> Shortcut:
    """Rebuilds a shortcut from a finding's words and title. Version 1 holds no rule by which to find it in new text."""
    kind = stored.get("kind")
    title = stored.get("title", "")
    phrases = stored["shortcuts"]
    words = stored.get("words", phrases)
    common: dict[str, Any] = {"title": title, "side": _side_named_in(title, text_columns)}
    is_measured = kind in ("length", "overlap") or title.startswith("Letter case")
    if "labels_with" in stored and not is_measured:
        common["leaning"] = leaning_of(stored["labels_with"], stored["labels_without"])

    match kind:
        case "category":
            template = title.split('"')[1].replace("___", "{}")
            # The phrases run from the clearest member to the clearest of the contrast.
            last_phrases = phrases[::-1][: len(words)]
            contrast = [filler for filler in last_phrases if filler not in words]
            return shortcuts.Category(template=template, members=words, contrast=contrast, **common)
        case "topic_content":
            return shortcuts.TopicContent(topic_words=words, **common)
        case "style":
            return shortcuts.Style(weights=any_of(words), markers=[[], words], **common)
        case "topic":
            return shortcuts.Topic(topic_words=words, **common)
        case "one_side":
            return shortcuts.OneSide(weights=any_of(words), telling_words=words, **common)
        case "column" if words[0].startswith("the column "):
            name, _, _ = title.removeprefix("The column ").rpartition(": ")
            return shortcuts.Column(name=name, title=title)
        case "column":
            values = [group["name"] for group in stored["groups"]]
            return shortcuts.Column(name=words[0], values=values, marked=words[1], **common)
        case "overlap":
            return shortcuts.Overlap(title=title)
        case "case" | "punctuation" if words[0] in HABITS:
            return shortcuts.Habit(name=words[0], **common)
        case "case":
            return shortcuts.Capitals(**common)
        case "length":
            return shortcuts.Length(**common)
        case _:
            return shortcuts.Wording(phrases=words, method="erase" if phrases else "prior", **common)


def _side_named_in(title: str, text_columns: list[str]) -> int | None:
    """Returns which text of a pair the title names, if any."""
    if len(text_columns) < 2:
        return None
    for side, name in enumerate(text_columns):
        if f" in {name}" in title or title.startswith(f"{name} "):
            return side
    return None
