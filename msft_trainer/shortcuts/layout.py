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
_CHARACTERS_PER_WORD = 7  # About the length of a neutral word, with its space.
_CUT_CONTROL = "cutting as much from its end"


@register_shortcut
@dataclass(kw_only=True)
class Markdown(Shortcut):
    """Headings, the marks of a list, bold type and code fences."""

    kind = "markdown"
    title: str = "Markdown"
    method: str = "poe"

    def spans(self, text: str) -> Spans:
        return [match.span() for match in _MARKDOWN.finditer(text)]

    def erased(self, text: str) -> str:
        return _MARKDOWN.sub("", text)

    def add(self, text: str, rng: Generator) -> Edited | None:
        """Returns the text as a list of its sentences, each with its first word in bold."""
        sentences = _sentences(self.erased(text))
        if not sentences or self.found_in(text):
            return None
        lines = []
        if len(sentences) > 2:
            heading = sentences.pop(0)
            lines.append(f"### {heading}")
        for sentence in sentences:
            lines.append("- " + _FIRST_WORD.sub(r"**\g<0>**", sentence))
        edited = _indent(text) + "\n".join(lines)
        return _with_padded_control(self.erased(edited), edited, rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        if not self.found_in(text):
            return None
        return _with_cut_control(text, self.erased(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        if name == "add":
            return "Setting an answer as a markdown list", "using the same lines with neutral words for the marks"
        return "Stripping an answer's markdown", _CUT_CONTROL


@register_shortcut
@dataclass(kw_only=True)
class LineBreaks(Shortcut):
    """Line breaks between the words of a text."""

    kind = "line_breaks"
    title: str = "Line breaks"
    method: str = "poe"

    def spans(self, text: str) -> Spans:
        return [match.span() for match in _BREAK.finditer(text)]

    def erased(self, text: str) -> str:
        return _BREAK.sub(" ", text)

    def add(self, text: str, rng: Generator) -> Edited | None:
        sentences = _sentences(text)
        if len(sentences) < 2 or self.found_in(text):
            return None
        edited = _indent(text) + "\n\n".join(sentences)
        return _with_padded_control(text, edited, rng)

    def remove(self, text: str, rng: Generator) -> Edited | None:
        # In code, a line break is content.
        if "```" in text or not self.found_in(text):
            return None
        return _with_cut_control(text, self.erased(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        if name == "add":
            return "Giving each sentence of an answer a paragraph", "adding as much neutral text"
        return "Joining an answer's lines", _CUT_CONTROL


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in split_sentences(text) if sentence.strip()]


def _indent(text: str) -> str:
    """Returns the white space that the text starts with."""
    return text.removesuffix(text.lstrip())


def _with_padded_control(text: str, edited: str, rng: Generator) -> Edited:
    """Returns the edit with a control as long as it, so that a taste for length is not taken for one for layout."""
    added_words = len(edited.split()) - len(text.split())
    added_characters = len(edited) - len(text)
    num_words = max(added_words, round(added_characters / _CHARACTERS_PER_WORD))
    padding = neutral("a " * num_words, text, rng)
    return Edited(edited, control=joined(text, padding))


def _with_cut_control(text: str, edited: str) -> Edited:
    """Returns the edit with a control that loses as much from its end, in whole words where it can."""
    removed_characters = max(len(text) - len(edited), 1)
    cut = text.rstrip()[:-removed_characters]
    whole_words, _, _ = cut.rpartition(" ")
    return Edited(edited, control=whole_words or cut or text)
