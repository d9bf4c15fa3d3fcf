"""Sentences, and declared phrases: finding them in a text and taking them out without a trace."""

from collections.abc import Sequence
from re import compile as compile_plainly

import regex as re

from msft_trainer.errors import UsageError
from msft_trainer.text.quick_pattern import UNSPACED, WORD_LETTER, QuickPattern

Spans = list[tuple[int, int]]
_CHARACTERS = "".join(map(chr, range(0x80, 0x10000)))
UNSPACED_LETTERS = "".join(f"{run[0]}-{run[-1]}" for run in re.findall(f"[{UNSPACED}]+", _CHARACTERS))

# "does n't" and "i 'm", as tokenised corpora have them, stay one clause. An opening quote is punctuation.
WORD = re.compile(rf"{WORD_LETTER}+(?:['./&@-]{WORD_LETTER}+)*|\w\p{{M}}*|'(?:s|m|d|re|ve|ll)\b")
MARKUP = re.compile(r"</?[a-z]\w* ?/?>|&#?\w{2,6};|\\n")
"""A tag, an entity or a spelt line break, each of which is one mark."""
_NOT_A_WORD = rf"{MARKUP.pattern}|(?:(?!{MARKUP.pattern})[^\w\s\\])+|\S"
TOKEN = QuickPattern(f"{WORD.pattern}|{_NOT_A_WORD}")
_WORD_OR_OTHER = QuickPattern(f"({WORD.pattern})|{_NOT_A_WORD}")
# Exported data often spells a line break as a backslash and an n.
_WORD_START = rf"(?:(?<!{WORD_LETTER})|(?<=\\n)|(?!{WORD_LETTER}))"
_APOSTROPHE = "['\u2019]"
# "can" is not in "can't".
_WORD_END = rf"(?:(?<!\w)|(?!\p{{M}}))(?:(?<!{WORD_LETTER})|(?!{WORD_LETTER}|{_APOSTROPHE}t\b))"
_OTHER_STOPS = "".join(re.findall(r"\p{Sentence_Terminal}", _CHARACTERS))
_STOPS = f".!?\u2026{_OTHER_STOPS}"
_PAUSES = ",;:\u2013\u2014\u3001\uff0c\uff1b\uff1a\u060c\u061b"
_OPENERS = "\"'([\u201c\u2018"
_BRACKETS = {"(": ")", "[": "]", '"': '"', "\u201c": "\u201d", "*": "*"}

_SENTENCE_END = QuickPattern(
    rf"(?=[{_STOPS}\n\\])(?:"  # Only for speed.
    r"(?<![.!?\u2026])[.!?\u2026]++(?: [.!?\u2026]++)*+[\"')\]\u201d\u2019]*+(?: \))?(?:\s+|(?:\\n)+\s*)"
    rf"|[{_OTHER_STOPS}]+\s*|\n\s*|(?:\\n)+\s*)"
)
_ABBREVIATION = QuickPattern(r"(?i)\b(?:mr|mrs|ms|dr|prof|vs|e ?\. ?g|i ?\. ?e) ?$")
_PAUSE = rf"(?:[{_PAUSES}]|-+(?=\s|$))"
_LEADING_PAUSE = re.compile(rf"(?:{_APOSTROPHE}s\b)?[ \t]*({_PAUSE}*)[ \t]*")
_LEADING_STOP = re.compile(rf"[{_STOPS}]+(?!\w)\s*")


def split_sentences(text: str) -> list[str]:
    """Pieces that join back to `text`, each with its trailing space. Capitals play no part, as many texts have none."""
    pieces, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        stop, after = end.span()
        before = text[max(0, stop - 8) : stop]
        is_dot = end.group().rstrip(" ") == "."
        # A tokenizer decodes 4.5 as "4. 5".
        in_number = text[after : after + 1].isdigit() and before.rstrip()[-1:].isdigit()
        if (is_dot and (in_number or _ABBREVIATION.findall(before))) or not text[start:stop].strip():
            continue
        pieces.append(text[start:after])
        start = after
    return [*pieces, text[start:]] if start < len(text) else pieces


def folded(text: str) -> str:
    """In lower case, with every character in its place. Python alone makes two of a dotted capital I."""
    return text.replace("\u0130", "i").replace("\u2019", "'").lower()


def word_spans(text: str) -> Spans:
    return [token.span() for token in _WORD_OR_OTHER.finditer(text.replace("\u2019", "'")) if token[1]]


def words_of(text: str) -> list[str]:
    """In lower case."""
    return [word for word in _WORD_OR_OTHER.findall(folded(text)) if word]


def quoted(words: Sequence[str], limit: int = 4) -> str:
    more = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(f'"{word}"' for word in words[:limit]) + more


class Phrases:
    """Matches whole words, longest phrase first, whatever their case and the spacing around their punctuation."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self.phrases = [phrases] if isinstance(phrases, str) else list(phrases)
        if not all(phrase.strip() for phrase in self.phrases):
            raise UsageError("A shortcut phrase is empty. Give each as a word or a quoted phrase.")
        # "honestly," declares the word, wherever it stands.
        bare = {
            phrase.strip().rstrip(",;:. ").lstrip(",;: " if phrase.strip()[-1:].isalnum() else "") or phrase.strip()
            for phrase in map(folded, self.phrases)
        }
        any_phrase = "|".join(map(_pattern, sorted(bare, key=lambda phrase: (-len(phrase), phrase)))) or "(?!)"
        # A look at the first letter spares most positions the slow test for the start of a word.
        initials = "\\x00" + re.escape("".join(sorted({phrase.lstrip()[0] for phrase in bare})))
        self._regex = re.compile(rf"(?=[{initials}]){_WORD_START}(?:{any_phrase}){_WORD_END}")
        # The standard library finds the bare letters several times as fast, and most texts lack even those.
        self._letters = compile_plainly(any_phrase)

    def found_in(self, text: str) -> bool:
        first = self._letters.search(text := folded(text))
        return first is not None and self._regex.search(text, first.start()) is not None

    def spans(self, text: str) -> Spans:
        first = self._letters.search(text := folded(text))
        return [match.span() for match in self._regex.finditer(text, first.start())] if first else []

    def erase(self, text: str) -> str:
        """The text as if the phrases had never been there."""
        while spans := self.spans(text):  # Closing one gap can bring the words of another phrase together.
            written = text
            for start, end in spans:
                shift = len(text) - len(written)
                before, phrase, after = text[: start + shift], text[start + shift : end + shift], text[end + shift :]
                if folded(phrase) == folded(written[start:end]):  # An earlier gap may have taken it along.
                    text = _close_gap(before, phrase, after)
        return text


def _pattern(phrase: str) -> str:
    pattern, previous_is_word = "", False
    for token in re.findall(r"\w+|\S", phrase):
        is_word = re.match(r"\w", token) is not None
        if pattern:
            # The audit names "well, honestly" by its words alone.
            pattern += r"(?:\s*,\s*|\s+)" if is_word and previous_is_word else r"\s*"
        pattern += re.escape(token)
        previous_is_word = is_word
    # ".net" is not in "the end. Net gains".
    return pattern.replace(r"\s*", "", 1) if re.match(r"\.\w", phrase) else pattern


def _close_gap(before: str, phrase: str, after: str) -> str:
    head, tail = before.rstrip(" \t"), after.lstrip(" \t")
    if head and tail and _BRACKETS.get(head[-1]) == tail[0]:
        return _close_gap(head[:-1], phrase, tail[1:])
    pause = _LEADING_PAUSE.match(after)
    assert pause  # Every part of the pattern is optional.
    rest = after[pause.end() :]
    opening = before.rstrip(_OPENERS + " \t")
    if not opening or opening[-1] in _STOPS + "\n" or opening.endswith("\\n"):
        if stop := _LEADING_STOP.match(rest):  # The phrase was a sentence of its own.
            rest = rest[stop.end() :]
        elif phrase[0].isupper() and not (phrase.isupper() and len(phrase) > 1):
            rest = rest[:1].upper() + rest[1:]
        return before + rest if rest else head
    ends_clause = not rest or rest[0] in _STOPS + ")]\n"
    trimmed = re.sub(rf"[ \t]*{_PAUSE}+$", "", head[-8:])
    if trimmed != head[-8:] and (pause.group(1) or ends_clause):  # The pauses were there for the phrase.
        head = head[:-8] + trimmed
    elif pause.group(1) and not ends_clause:
        # "Fine. but honestly, no": the comma goes with the phrase. A stronger pause divides the sentence and stays.
        return head + (" " + rest if pause.group(1) == "," else after)
    if ends_clause:
        return head + (" " if rest and pause.group().endswith(" ") else "") + rest
    return head + (before[len(before.rstrip(" \t")) :] or (" " if pause.group().endswith(" ") else "")) + rest
