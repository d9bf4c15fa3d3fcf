"""Turns what a user names into shortcuts."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, NamedTuple

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Capitals, Category, Filler, Length, Shortcut, Topic, TopicContent, Wording
from msft_trainer.shortcuts.audit_file import chosen, read_findings
from msft_trainer.shortcuts.base import as_shortcut
from msft_trainer.shortcuts.candidate import SIGNAL
from msft_trainer.shortcuts.own_edit import OwnEdit
from msft_trainer.shortcuts.word_lists import MAX_MEMBERS, WordList, word_list
from msft_trainer.text.english import WORD_LISTS
from msft_trainer.validation import checked_phrases


class NamedSuspect(NamedTuple):
    shortcut: Shortcut
    is_signal: bool = False
    """Whether an audit took it for a real signal, and the user did not say otherwise."""


def usual_suspects() -> list[Shortcut]:
    """Returns the cues that are tried on a classifier when none is named."""
    return [*(word_list(name) for name in WORD_LISTS), Filler(), Length(), Capitals()]


def phrases_cue(phrases: list[str], place: str | None = None) -> Shortcut:
    """Returns the cue of having any of these phrases. `place` is where they go, by default where the rows have them."""
    return Wording(phrases=phrases, place=place)


def unseen_phrases_cue(phrases: list[str]) -> Shortcut:
    """Returns the cue of phrases that must not decide a label, and are treated as a word list is."""
    return Wording(phrases=phrases, method=WordList.method, place="anywhere")


def topic_cue(words: list[str]) -> Shortcut:
    """Returns the cue of having sentences with these words."""
    return Topic(topic_words=words)


def topic_content_cue(words: list[str]) -> Shortcut:
    """Returns the cue of what the sentences with these words say."""
    return TopicContent(topic_words=words)


def cue_behind(phrases: list[str], found: Iterable[Shortcut]) -> Shortcut:
    """Returns the category that the phrases are one side of, if an audit `found` one, and else the phrases' own cue."""
    named = {phrase.lower() for phrase in phrases}
    categories = (cue for cue in found if isinstance(cue, Category) and named & set(cue.words))
    return next(categories, phrases_cue(phrases))


def named_suspects(shortcuts: Any, findings: Sequence[int] | None) -> list[NamedSuspect]:
    """Returns the suspects in a `shortcuts` argument. `findings` picks from any audit among them."""
    if isinstance(shortcuts, PathLike) or (isinstance(shortcuts, str) and shortcuts.lower().endswith(".json")):
        return _from_audit(read_findings(shortcuts), findings, source=shortcuts)
    if hasattr(shortcuts, "findings"):
        return _from_audit(shortcuts.findings, findings, source="The audit")
    shortcut = as_shortcut(shortcuts)
    if isinstance(shortcut, Shortcut):
        return [NamedSuspect(shortcut)]
    if callable(shortcuts):
        return [NamedSuspect(OwnEdit(function=shortcuts))]

    items = _as_list(shortcuts)
    if not all(isinstance(item, str) for item in items):
        return [suspect for item in items for suspect in named_suspects(item, findings)]
    phrases = list(dict.fromkeys(checked_phrases("check", items)))
    if len(phrases) > MAX_MEMBERS:
        raise UsageError(f"The list has {len(phrases):,} phrases, and the limit is {MAX_MEMBERS}. Split the list.")
    return [NamedSuspect(phrases_cue(phrases))]


def _from_audit(listed: Sequence[Any], numbers: Sequence[int] | None, source: object) -> list[NamedSuspect]:
    if numbers:
        return [NamedSuspect(finding.shortcut) for finding in chosen(listed, numbers, source)]
    return [NamedSuspect(finding.shortcut, finding.verdict == SIGNAL) for finding in listed]


def _as_list(shortcuts: Any) -> list[Any]:
    if isinstance(shortcuts, str):
        return [shortcuts]
    if isinstance(shortcuts, set):
        return sorted(shortcuts)
    if not isinstance(shortcuts, Iterable):
        raise UsageError(
            f"shortcuts takes phrases, a function, an audit or the path of its audit.json, but got {shortcuts!r:.80}."
        )
    return list(shortcuts)
