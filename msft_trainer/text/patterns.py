"""The built-in regular expressions, and those that the shape of a file's texts suggests."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import regex

from msft_trainer.text.phrases import Spans


class Known(NamedTuple):
    """A regular expression with a title."""

    title: str
    expression: str
    is_boilerplate: bool = True
    """False if having it can be part of what a text says, as a link is in spam."""
    field_name: str | None = None


BUILT_IN = {
    "headers": Known("Header lines", r"\A(?:\p{Lu}[\w-]{1,30}: .*\n(?:[ \t]+\S.*\n)*)+"),
    "emails": Known("E-mail addresses", r"(?<![\w.+%-])[\w.+%-]++@[\w-]++(?:\.[\w-]++)+", False),
    "urls": Known("URLs", r"\b(?:https?://|www\.)[!-~]*[\w/]", False),
    "quotes": Known("Quoted replies", r"(?m)(?:^.{0,200}(?:writes|wrote):\n+)?(?:^[ |]{0,2}>.*(?:\n|\Z))+"),
    "signatures": Known("Signature blocks", r"(?ms:^(?:-- ?|_{4,}|-{4,})\n.{1,600}\Z)"),
    "datelines": Known(
        "Datelines",
        r"\A\s*(?:(?:\p{Lu}[\w.,/ ]{1,40})?\(\p{Lu}[\w ]{1,20}\)|\p{Lu}{3}[\w.,/ ]{0,30}) ?[-\u2013\u2014]+ ",
    ),
    "html": Known(
        "HTML tags", r"</?[a-zA-Z][a-zA-Z0-9]{0,9}(?:\s+[\w-]+=[^<>]{1,500})?\s*/?>|&(?:[a-z]{2,6}|#\d{2,5});"
    ),
    "markdown": Known("Markdown", r"(?m:^)(?:#{1,6} | {0,4}[*+-] (?=\S))|\*\*|```"),
    "digits": Known("Runs of digits", r"(?<![\d.,])\d{5,}", False),
    "placeholders": Known(
        "Placeholders", r"@\p{Lu}{3,}\d+|\[[\p{Lu}_ ]{3,20}\d?\]|<[\p{Lu}_]{3,20}\d?>|\{\{ ?\w+ ?\}\}|\bX{4,}\b"
    ),
}
_LEAST_SHARE = 0.03
_FEWEST_VALUES = 5
_MOST_SHAPES = 10
_MOST_FIELDS = 40
_LONGEST_EDGE = 40
_LONGEST_ORDINARY_NUMBER = 4
_LINE_END = regex.compile("\r\n|[\r\x85\u2028\u2029]")
_FLAG_LETTERS = {"IGNORECASE": "i", "MULTILINE": "m", "DOTALL": "s", "VERBOSE": "x", "ASCII": "a"}
_REGEX_FLAG_LETTERS = {
    "VERSION1": "V1",
    "FULLCASE": "f",
    "WORD": "w",
    "BESTMATCH": "b",
    "ENHANCEMATCH": "e",
    "POSIX": "p",
}
_EDGE_WORDS = 3
_ANY_NUMBER = r"[0-9A-Za-z]*[0-9][0-9A-Za-z]*"
_NUMBER = regex.compile(rf"(?<![0-9A-Za-z]){_ANY_NUMBER}")
_BRACKETED_EDGE = regex.compile(r"\A\p{Ps}\P{Pe}{1,30}\p{Pe}|\p{Ps}\P{Pe}{1,30}\p{Pe}\Z")
_TAG = regex.compile(r"\A{0}|{0}\Z".format(r"[\[\u3010\uff3b][^\d\p{Ps}\p{Pe}\n]{2,30}[\]\u3011\uff3d]"))


def with_flags_inline(compiled: Any) -> str:
    """Returns the expression of a pattern that `re` or `regex` compiled, with its flags written into it."""
    if isinstance(compiled, re.Pattern):
        module, letters = re, _FLAG_LETTERS
    else:
        module, letters = regex, _FLAG_LETTERS | _REGEX_FLAG_LETTERS
    flags = "".join(letter for name, letter in letters.items() if compiled.flags & getattr(module, name))
    return f"(?{flags}){compiled.pattern}" if flags else compiled.pattern


def spans_with_any_line_end(find: Callable[[str], Spans], text: str) -> Spans:
    """Returns the spans that `find` gives if every line ends in a line feed, as places in the text as it is.

    If there are none, the text is tried as it is, for an expression that spells out another line end.
    """
    with_feeds = _LINE_END.sub("\n", text)
    spans = find(with_feeds)
    if not spans and with_feeds != text:
        return find(text)
    if len(with_feeds) == len(text):
        return spans
    shortened = [match.start() - earlier for earlier, match in enumerate(regex.finditer("\r\n", text))]
    return [(start + bisect_left(shortened, start), end + bisect_left(shortened, end)) for start, end in spans]


def header_field(name: str) -> Known:
    """Returns the pattern of one header line, with any lines that continue it."""
    expression = rf"(?m:^){_escaped(name)}: .*\n(?:[ \t]+\S.*\n)*"
    return Known(f"The header line {name}", expression, field_name=name)


def header_fields(texts: Sequence[str]) -> list[Known]:
    """Returns the header lines that open many texts."""
    headers = regex.compile(BUILT_IN["headers"].expression)
    counts: Counter[str] = Counter()
    for text in texts:
        block = headers.match(_LINE_END.sub("\n", text))
        if block:
            counts.update(dict.fromkeys(regex.findall(r"(?m)^[\w-]+(?=: )", block[0]), 1))
    common = [name for name, count in counts.most_common(_MOST_FIELDS) if count >= _LEAST_SHARE * len(texts)]
    return [header_field(name) for name in common]


def tags(texts: Sequence[str]) -> list[Known]:
    """Returns the words in square brackets that open or close many texts."""
    counts = Counter(tag for text in texts for tag in _TAG.findall(text.strip()))
    return [
        Known(f"The tag {tag}", _escaped(tag))
        for tag, count in counts.most_common(_MOST_SHAPES)
        if count >= _LEAST_SHARE * len(texts) and not regex.fullmatch(BUILT_IN["placeholders"].expression, tag)
    ]


def shapes(texts: Sequence[str]) -> list[Known]:
    """Returns what opens or closes many texts, and is the same in each but for its numbers. The longest come first."""
    edges_by_shape: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        for edge in _edges_with_numbers(text):
            shape = _NUMBER.pattern.join(_escaped(part) for part in _NUMBER.split(edge))
            edges_by_shape[shape].append(edge)

    found = []
    for shape, edges in edges_by_shape.items():
        is_common = len(edges) >= _LEAST_SHARE * len(texts) and len(set(edges)) >= _FEWEST_VALUES
        if is_common and _NUMBER.sub("", edges[0]).strip(" .,"):
            is_code = any(len(number) > _LONGEST_ORDINARY_NUMBER for number in _NUMBER.findall(edges[0]))
            found.append(Known(f'Text shaped like "{edges[0]}"', shape, is_boilerplate=is_code))
    return sorted(found, key=lambda known: -len(known.expression))[:_MOST_SHAPES]


def _edges_with_numbers(text: str) -> list[str]:
    """Returns a text's first and last few words, and what it has in brackets at either end, if they hold a number."""
    first_words = text.split(maxsplit=_EDGE_WORDS)[:_EDGE_WORDS]
    last_words = text.rsplit(maxsplit=_EDGE_WORDS)[-_EDGE_WORDS:]
    edges = set()
    for size in range(1, _EDGE_WORDS + 1):
        edges |= {" ".join(first_words[:size]), " ".join(last_words[-size:])}
    edges = {edge for edge in edges if len(edge) <= _LONGEST_EDGE}
    edges.update(_BRACKETED_EDGE.findall(text))  # Without spaces, only brackets set it apart.
    return sorted(edge for edge in edges if _NUMBER.search(edge))


def _escaped(text: str) -> str:
    return regex.escape(text, literal_spaces=True)
