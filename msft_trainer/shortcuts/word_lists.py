"""Lists of words that should seldom decide a label. The built-in ones are English and model-written."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.wording import Wording
from msft_trainer.text.english import WORD_LISTS

MAX_MEMBERS = 500


def word_list(name: str | PathLike[str]) -> Wording:
    """A built-in list by its name, or a UTF-8 file with one word or phrase on each line."""
    if name in WORD_LISTS:
        title, members = WORD_LISTS[str(name)]
        return Wording(title=title, phrases=list(members), place="anywhere")
    path = Path(name).expanduser()
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"Cannot read the word list {str(name)!r} ({error}). Give one of {', '.join(WORD_LISTS)}, or a UTF-8 file "
            "with one word or phrase on each line."
        ) from error
    phrases = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    if not 0 < len(phrases) <= MAX_MEMBERS:
        raise UsageError(f"{path} lists {len(phrases):,} words. Give it from 1 to {MAX_MEMBERS}, one on each line.")
    if odd := next((phrase for phrase in phrases if phrase.count(",") > 1 or "\t" in phrase or "\0" in phrase), None):
        raise UsageError(f"{path} has the line {odd!r:.80}. Save it as UTF-8, with one word or phrase on each line.")
    return Wording(title=f"The words of {path.name}", phrases=phrases)


def with_word_lists(
    phrases: str | Sequence[str] | None, lists: str | PathLike[str] | Sequence[Any] | None
) -> list[str]:
    names = [lists] if isinstance(lists, str | PathLike) else lists or []
    own = [phrases] if isinstance(phrases, str) else [] if phrases is None else list(phrases)
    return [*own, *(word for name in names for word in word_list(name).phrases if word not in own)]
