"""Putting words into a text and taking them out, and the neutral words of a control edit."""

import re
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from msft_trainer.text.english import FILLERS, NEUTRAL_WORDS
from msft_trainer.text.language import is_other_than_english
from msft_trainer.text.phrases import UNSPACED_LETTERS, Spans, split_sentences, word_spans, words_of

_REACH = 200
"""An edit for training stays within so many characters of the start, since a model cuts a long text short."""
_THAI_SIGNS = "\u0e30-\u0e3a\u0e47-\u0e4e"
_GAP = re.compile(rf"(?<=\s)\S|(?<=\S)(?![{_THAI_SIGNS}])[{UNSPACED_LETTERS}]")
_UNSPACED = re.compile(rf"[{UNSPACED_LETTERS}\u3001\u3002\uff01\uff0c\uff1f]{{2}}")


def pick(choices: Sequence[Any], rng: Generator) -> Any:
    return choices[int(rng.integers(len(choices)))]


def neutral(like: str, text: str, rng: Generator) -> str:
    """As many idle words as `like` has, capitalised if it is. Outside English they repeat words of the `text`."""
    own = words_of(text) if is_other_than_english([text]) else None
    words = joined(*(pick(own or NEUTRAL_WORDS, rng) for _ in (words_of(like) if own else None) or like.split()))
    return words.capitalize() if like[:1].isupper() else words


def filler(text: str, rng: Generator) -> str:
    """A sentence that adds nothing to the text, in its own language."""
    return neutral(FILLERS[0], text, rng) if is_other_than_english([text]) else pick(FILLERS, rng)


def joined(*pieces: str) -> str:
    """With a space between two pieces, unless their script does without."""
    parts = [""]
    for piece in filter(None, pieces):
        seam = parts[-1][-1:] + piece[0]
        parts.append(f" {piece}" if len(seam) == 2 and not _UNSPACED.match(seam) else piece)
    return "".join(parts)


def shared_length(first: Sequence[Any], second: Sequence[Any]) -> int:
    """Returns how many characters, or other items, two sequences open with alike."""
    differences = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


def insert(text: str, piece: str, place: str, where: float) -> str:
    """Puts `piece` at the `start`, at the `end`, before a sentence as an `aside`, or between two words.

    Those are `anywhere` within reach of the start, or `inside` the whole text. `where`, from 0 to 1, chooses the
    sentence or the gap. Every character of `text` survives.
    """
    if place == "end":
        return joined(text, piece)
    if place == "aside":
        return as_aside(text, piece, int(where * len(split_sentences(text[:_REACH]))))
    if place == "inside":
        gap = _GAP.search(text, int(where * len(text))) or _GAP.search(text)
        at = gap.start() if gap else 0
        head, tail = text[:at], joined(piece, text[at:])
        return head + tail if head[-1:].isspace() else joined(head, tail)
    gaps = [0, *(gap.end() for gap in re.finditer(r"\s+(?=\w)", text[:_REACH]) if place == "anywhere")]
    at = gaps[int(where * len(gaps))]
    return text[:at] + joined(piece, text[at:])


def as_aside(text: str, phrase: str, sentence: int) -> str:
    before = "".join(split_sentences(text)[:sentence])
    return f"{before}{phrase}{',' if phrase[-1].isalnum() else ''} {text[len(before) :]}"


def scattered(text: str, pieces: Sequence[str], places: Sequence[float]) -> str:
    for piece, where in zip(pieces, places, strict=True):
        text = insert(text, piece, "anywhere", where)
    return text


def with_spans_replaced(text: str, spans: Spans, piece: str = "") -> str:
    """`piece` in place of the first span, and the others cut out with the space after them."""
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    first, *others = (text[end:start] for end, start in zip(ends, starts, strict=True))
    kept = [piece + each if piece and not number else each.lstrip(" ") for number, each in enumerate(others)]
    return "".join([first, *kept]).strip()


def without_other_words(text: str, cue: Spans, rng: Generator) -> str:
    """The control of a removal: the text without as many words as `cue` covers, drawn from its other words."""
    words, covered = word_spans(text), {place for start, end in cue for place in range(start, end)}
    others = [word for word in words if covered.isdisjoint(range(*word))]
    count = min(len(words) - len(others), len(others) // 2)
    return with_spans_replaced(text, sorted(others[number] for number in rng.permutation(len(others))[:count]))
