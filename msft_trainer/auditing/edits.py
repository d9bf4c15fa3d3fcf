"""A row's text with a cue taken out or put in. None where no edit would change the cue and nothing else."""

from msft_trainer.auditing.cue import WORDING_KINDS, Cue, Spans
from msft_trainer.data.phrases import Phrases

_TOPIC_KINDS = ("topic", "topic_content")


def remove_cue(cue: Cue, row: int) -> str | None:
    if not _is_editable(cue):
        return None
    text = _text(cue, row)
    if cue.kind in WORDING_KINDS:
        return Phrases([text[start:end] for start, end in cue.spans(row)]).erase(text)
    return _replaced(text, cue.spans(row), "")


def add_cue(cue: Cue, row: int, donor: int) -> str | None:
    """Copies the cue from the row `donor`, to where it stands there or in place of the row's own counterpart."""
    if not _is_editable(cue) or not (spans := cue.spans(donor)):
        return None
    text, source = _text(cue, row), _text(cue, donor)
    start, end = spans[0]
    if cue.kind in _TOPIC_KINDS:
        piece = "".join(source[start:end].strip() + " " for start, end in spans)
    else:
        piece = source[start:end]
    if cue.kind in ("category", "topic_content") and (own := cue.spans(row)):
        return _replaced(text, own, piece)
    if cue.kind == "category":
        return None
    if cue.kind == "punctuation":
        return text.rstrip() + piece if start else piece + text
    following = source[end:].lstrip()[:1]
    if cue.kind in WORDING_KINDS and following and following in ",.:;!":
        piece += following
    is_closing = start > 0 and not any(character.isalnum() for character in source[end:])
    return f"{text.rstrip()} {piece.strip()}" if is_closing else f"{piece.strip()} {text}"


def _is_editable(cue: Cue) -> bool:
    return cue.locate is not None and cue.kind in (*WORDING_KINDS, *_TOPIC_KINDS, "punctuation")


def _text(cue: Cue, row: int) -> str:
    assert cue.text_column is not None
    return cue.text_column.texts[row]


def _replaced(text: str, spans: Spans, piece: str) -> str:
    """`piece` in place of the first span, and the others cut out."""
    for start, end in reversed(spans[1:]):
        text = text[:start] + text[end:]
    return text[: spans[0][0]] + piece + text[spans[0][1] :] if spans else text
