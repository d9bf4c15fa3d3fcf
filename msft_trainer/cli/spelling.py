"""Suggests what a mistyped name stood for."""

from collections.abc import Collection
from difflib import get_close_matches


def did_you_mean(word: str, names: Collection[str]) -> str:
    """A sentence with a space before it, or nothing. Of the names that hold the whole word, the first one wins."""
    bare, typed = {name.lstrip("-"): name for name in names}, word.lstrip("-").replace("-", "_").lower()
    holding = [name for name in bare if len(typed) > 2 and typed in name]
    matches = get_close_matches(typed, bare, 1, 0.85) or holding or get_close_matches(typed, bare, 1, 0.65)
    return f" Did you mean {bare[matches[0]]}?" if matches else ""
