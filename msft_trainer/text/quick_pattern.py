"""Patterns for every script that run at the standard library's speed on ASCII text."""

import re
from typing import Any

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that have no spaces to mark a whole word. Each letter, with its signs, counts as one."""
WORD_LETTER = rf"[^\W{UNSPACED}]"
_IN_ASCII = {WORD_LETTER: r"\w", r"\p{M}": r"[^\s\S]"}


class QuickPattern:
    """Only `regex` knows scripts and signs. ASCII has neither, and `re` reads it two to three times as fast."""

    def __init__(self, pattern: str) -> None:
        self._for_any_text = regex.compile(pattern)
        for general, in_ascii in _IN_ASCII.items():
            pattern = pattern.replace(general, in_ascii)
        self._for_ascii = re.compile(pattern, re.ASCII)

    def findall(self, text: str) -> list[str]:
        return self._for(text).findall(text)

    def finditer(self, text: str) -> Any:
        return self._for(text).finditer(text)

    def _for(self, text: str) -> Any:
        return self._for_ascii if text.isascii() else self._for_any_text
