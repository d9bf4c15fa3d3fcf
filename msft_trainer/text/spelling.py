"""Suggests what a mistyped name stood for."""

from collections.abc import Collection
from difflib import get_close_matches


def did_you_mean(word: str, names: Collection[str]) -> str:
    """Returns a question with a space before it, or an empty string if no name is near.

    A name that is spelt nearly alike comes first, then the first name that holds the whole word, then a looser match.
    """
    by_bare_name = {name.lstrip("-"): name for name in names}
    typed = word.lstrip("-").replace("-", "_").lower()
    matches = get_close_matches(typed, by_bare_name, n=1, cutoff=0.85)
    if not matches and len(typed) > 2:
        matches = [name for name in by_bare_name if typed in name]
    if not matches:
        matches = get_close_matches(typed, by_bare_name, n=1, cutoff=0.65)
    if not matches:
        return ""
    return f" Did you mean {by_bare_name[matches[0]]}?"
