"""The built-in regular expressions, and those that the shape of a file's texts suggests."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import regex


class Known(NamedTuple):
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
_LEAST_SHARE, _FEWEST_VALUES, _MOST_SHAPES = 0.03, 5, 10
_EDGE_WORDS = 3
_ANY_NUMBER = r"[0-9A-Za-z]*[0-9][0-9A-Za-z]*"
_NUMBER = regex.compile(rf"(?<![0-9A-Za-z]){_ANY_NUMBER}")
_BRACKETED_EDGE = regex.compile(r"\A\p{Ps}\P{Pe}{1,30}\p{Pe}|\p{Ps}\P{Pe}{1,30}\p{Pe}\Z")
_TAG = regex.compile(r"\A{0}|{0}\Z".format(r"[\[\u3010\uff3b][^\d\p{Ps}\p{Pe}\n]{2,30}[\]\u3011\uff3d]"))


def header_field(name: str) -> Known:
    expression = rf"(?m:^){regex.escape(name, literal_spaces=True)}: .*\n(?:[ \t]+\S.*\n)*"
    return Known(f"The header line {name}", expression, field_name=name)


def header_fields(texts: Sequence[str]) -> list[Known]:
    blocks = filter(None, map(regex.compile(BUILT_IN["headers"].expression).match, texts))
    counts = Counter(name for block in blocks for name in dict.fromkeys(regex.findall(r"(?m)^[\w-]+(?=: )", block[0])))
    return [header_field(name) for name, count in counts.most_common(40) if count >= _LEAST_SHARE * len(texts)]


def tags(texts: Sequence[str]) -> list[Known]:
    """Words in square brackets that open or close many texts."""
    counts = Counter(tag for text in texts for tag in _TAG.findall(text.strip()))
    return [
        Known(f"The tag {tag}", regex.escape(tag, literal_spaces=True))
        for tag, count in counts.most_common(_MOST_SHAPES)
        if count >= _LEAST_SHARE * len(texts) and not regex.fullmatch(BUILT_IN["placeholders"].expression, tag)
    ]


def shapes(texts: Sequence[str]) -> list[Known]:
    """What opens or closes many texts, and is the same in each but for its numbers. The longest come first."""
    values: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        first, last = text.split(maxsplit=_EDGE_WORDS)[:_EDGE_WORDS], text.rsplit(maxsplit=_EDGE_WORDS)[-_EDGE_WORDS:]
        edges = {" ".join(words) for size in range(1, _EDGE_WORDS + 1) for words in (first[:size], last[-size:])}
        # Without spaces, only brackets set it apart.
        edges = {edge if len(edge) <= 40 else "" for edge in edges} | {*_BRACKETED_EDGE.findall(text)}
        for edge in sorted(filter(_NUMBER.search, edges)):
            values[
                _NUMBER.pattern.join(regex.escape(part, literal_spaces=True) for part in _NUMBER.split(edge))
            ].append(edge)
    found = [
        Known(f'Text shaped like "{seen[0]}"', shape, max(map(len, _NUMBER.findall(seen[0]))) > 4)
        for shape, seen in values.items()
        if len(seen) >= _LEAST_SHARE * len(texts)
        and len({*seen}) >= _FEWEST_VALUES
        and _NUMBER.sub("", seen[0]).strip(" .,")
    ]
    return sorted(found, key=lambda known: -len(known.expression))[:_MOST_SHAPES]
