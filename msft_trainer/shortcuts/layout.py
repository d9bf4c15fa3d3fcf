"""The layout of an answer: its markdown and its line breaks. Their edits leave every word in place."""

from dataclasses import dataclass

import regex
from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.text.edits import joined, neutral
from msft_trainer.text.phrases import Spans, split_sentences

_MARKDOWN = regex.compile(r"(?m:^)[ \t]{0,8}(?:#{1,6}|[*+\u2022-]|\d{1,2}[.)]) (?=\S)|\*\*|```")
_FIRST_WORD = regex.compile(r"\A\w{1,20}")
_BREAK = regex.compile(r"(?<=\S)[^\S\n]*+\n\s*+(?=\S)")
_CHARACTERS_PER_WORD = 7
_CUT = "cutting as much from its end"


@register_shortcut
@dataclass(kw_only=True)
class Markdown(Shortcut):
    kind = "markdown"
    title: str = "Markdown"
    method: str = "poe"

    def spans(self, text: str) -> Spans:
        return [match.span() for match in _MARKDOWN.finditer(text)]

    def erased(self, text: str) -> str:
        return _MARKDOWN.sub("", text)

    def add(self, text: str, rng: Generator) -> Edited | None:
        if not (sentences := _sentences(self.erased(text))) or self.found_in(text):
            return None
        heading = [f"### {sentences.pop(0)}"] if len(sentences) > 2 else []
        items = ["- " + _FIRST_WORD.sub(r"**\g<0>**", each) for each in sentences]
        edited = _indent(text) + "\n".join([*heading, *items])
        return _beside_padding(self.erased(edited), edited, rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        return _beside_cut(text, self.erased(text)) if self.found_in(text) else None

    def describe(self, name: str) -> tuple[str, str | None]:
        return (
            ("Setting an answer as a markdown list", "using the same lines with neutral words for the marks")
            if name == "add"
            else ("Stripping an answer's markdown", _CUT)
        )


@register_shortcut
@dataclass(kw_only=True)
class LineBreaks(Shortcut):
    kind = "line_breaks"
    title: str = "Line breaks"
    method: str = "poe"

    def spans(self, text: str) -> Spans:
        return [match.span() for match in _BREAK.finditer(text)]

    def erased(self, text: str) -> str:
        return _BREAK.sub(" ", text)

    def add(self, text: str, rng: Generator) -> Edited | None:
        if len(sentences := _sentences(text)) < 2 or self.found_in(text):
            return None
        return _beside_padding(text, _indent(text) + "\n\n".join(sentences), rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        # In code, a line break is content.
        return _beside_cut(text, self.erased(text)) if self.found_in(text) and "```" not in text else None

    def describe(self, name: str) -> tuple[str, str | None]:
        return (
            ("Giving each sentence of an answer a paragraph", "adding as much neutral text")
            if name == "add"
            else ("Joining an answer's lines", _CUT)
        )


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in split_sentences(text) if each.strip()]


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _beside_padding(text: str, edited: str, rng: Generator) -> Edited:
    """The control is as long as the edit, so that a taste for length is not taken for one for layout."""
    words = max(len(edited.split()) - len(text.split()), round((len(edited) - len(text)) / _CHARACTERS_PER_WORD))
    return Edited(edited, joined(text, neutral("a " * words, text, rng)))


def _beside_cut(text: str, edited: str) -> Edited:
    kept = text.rstrip()[: -max(len(text) - len(edited), 1)]
    return Edited(edited, kept.rpartition(" ")[0] or kept or text)
