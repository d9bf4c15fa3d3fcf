"""Putting words into a text and taking them out, and the neutral words of a control edit."""

import re
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from msft_trainer.text.english import NEUTRAL_WORDS
from msft_trainer.text.phrases import Spans, split_sentences, word_spans

_REACH = 200
"""An edit stays within so many characters of the start, since a model cuts a long text short."""


def pick(choices: Sequence[Any], rng: Generator) -> Any:
    return choices[int(rng.integers(len(choices)))]


def neutral(like: str, rng: Generator) -> str:
    """As many neutral words as `like` has, capitalised if it is."""
    words = " ".join(pick(NEUTRAL_WORDS, rng) for _ in like.split())
    return words.capitalize() if like[:1].isupper() else words


def insert(text: str, piece: str, place: str, where: float) -> str:
    """Puts `piece` at the `start`, at the `end`, before a sentence as an `aside`, or `anywhere` between two words.

    `where`, from 0 to 1, chooses the sentence or the gap. Every character of `text` survives.
    """
    if place == "end":
        return f"{text} {piece}"
    if place == "aside":
        return as_aside(text, piece, int(where * len(split_sentences(text[:_REACH]))))
    gaps = [0, *(gap.end() for gap in re.finditer(r"\s+(?=\w)", text[:_REACH]) if place == "anywhere")]
    at = gaps[int(where * len(gaps))]
    return f"{text[:at]}{piece} {text[at:]}"


def as_aside(text: str, phrase: str, sentence: int) -> str:
    before = "".join(split_sentences(text)[:sentence])
    return f"{before}{phrase}{',' if phrase[-1].isalnum() else ''} {text[len(before) :]}"


def scattered(text: str, pieces: Sequence[str], places: Sequence[float]) -> str:
    for piece, where in zip(pieces, places, strict=True):
        text = insert(text, piece, "anywhere", where)
    return text


def with_spans_replaced(text: str, spans: Spans, piece: str = "") -> str:
    """`piece` in place of the first span, and the others cut out with the space after them."""
    for number, (start, end) in reversed(list(enumerate(spans))):
        text = text[:start] + (piece + text[end:] if piece and not number else text[end:].lstrip(" "))
    return text.strip()


def without_other_words(text: str, cue: Spans, rng: Generator) -> str:
    """The control of a removal: the text without as many words as `cue` covers, drawn from its other words."""
    words = word_spans(text)
    others = [word for word in words if not any(start < word[1] and word[0] < end for start, end in cue)]
    count = min(len(words) - len(others), len(others) // 2)
    return with_spans_replaced(text, sorted(others[number] for number in rng.permutation(len(others))[:count]))
