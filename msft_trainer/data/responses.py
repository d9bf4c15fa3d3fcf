"""One preference pair: two responses, each a prompt and an answer, read from a row's cells."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from msft_trainer.data.table import MAX_TEXT_CHARACTERS
from msft_trainer.text.edits import shared_length

TOOLS, TEMPLATE_ARGUMENTS = "tools", "chat_template_kwargs"
Messages = list[dict[str, Any]]

_MESSAGES_AS_TEXT = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content|from)["']""")
_LAST_ASSISTANT_TURN = regex.compile(
    r"(?r)(?m:^)(?:#{2,3} ?)?(?i:assistant):|(?<=\s)ASSISTANT:|<\|im_start\|>assistant\n?|<\|assistant\|>\n?"
    r"|assistant<\|end_header_id\|>\n*|<start_of_turn>model\n?|\[/INST\]"
)
_LAST_LIKELY_TURN = regex.compile(r"(?rim)^(?:#{2,3} ?)?(?:response|answer|reply|a|ai|bot|chatbot|gpt|model|agent):")
"""An answer may hold these too, so they count only in the opening that two transcripts share."""
_FEW_WORDS_AFTER_A_QUESTION = regex.compile(r"(?r)(?<=[?\uff1f\n])(?:[^\S\n]*+[^\s?\uff1f]++){1,8}\Z")
_LAST_WORD = regex.compile(r"(?r)\s*\S*\Z")
_NOT_TURNS = (
    'a cell is neither a string nor a list of messages such as {"role": "user", "content": "Hi"}. In prompt, chosen '
    "and rejected, rename any keys such as from and value to role and content, and put a single message in a list"
)


class _PromptAndText(NamedTuple):
    prompt: str | Messages
    text: str


class Response(_PromptAndText):
    """A prompt and its answer, as the tuple that a user's function is given.

    Attributes:
        last_turn: The answer's own message, with any tool calls and reasoning. None if it is only a text.
        template_arguments: The row's `tools` and `chat_template_kwargs`, as a chat template takes them.
    """

    last_turn: Mapping[str, Any] | None = None
    template_arguments: Mapping[str, Any] = {}

    def saying(self, text: str) -> "Response":
        """Returns the response with another text, and all else as it is."""
        response = Response(self.prompt, text)
        vars(response).update(vars(self))
        return response

    @property
    def whole(self) -> str | Messages:
        """The prompt and then the answer."""
        if isinstance(self.prompt, str):
            return self.prompt + self.text
        turn = dict(self.last_turn or {"role": "assistant"})
        if self.text or self.last_turn is None:
            turn["content"] = self.text
        return [*self.prompt, turn]

    @property
    def is_empty(self) -> bool:
        """Whether the answer has neither a text nor a tool call."""
        return not self.text.strip() and not (self.last_turn or {}).get("tool_calls")

    @property
    def context(self) -> str:
        """All the text that comes before the answer's own."""
        if isinstance(self.prompt, str):
            return self.prompt
        parts = [self.template_arguments.get(TOOLS)]
        for turn in self.prompt:
            parts += [value for key, value in turn.items() if key != "role"]
        parts += [value for key, value in (self.last_turn or {}).items() if key not in ("role", "content")]
        return "\n".join(str(part) for part in parts if part)

    @property
    def question(self) -> str:
        """The prompt as a text, without a system message."""
        if isinstance(self.prompt, str):
            return self.prompt
        return "\n".join(turn.get("content") or "" for turn in self.prompt if turn["role"] != "system")


Pair = tuple[Response, Response]


def as_pair(prompt: Any, chosen: Any, rejected: Any) -> Pair:
    """Returns the responses in these cells. Raises a `ValueError` that says what is wrong with them."""
    prompt, chosen, rejected = (text_or_turns(cell) for cell in (prompt, chosen, rejected))
    if isinstance(chosen, str) and isinstance(rejected, str):
        if not prompt:
            return _split_transcripts(chosen, rejected)
        return Response(copy(prompt), chosen), Response(copy(prompt), rejected)
    if isinstance(chosen, str) or isinstance(rejected, str):
        raise ValueError("one answer is a string, and the other a list of messages")
    return _split_conversation(prompt, chosen), _split_conversation(prompt, rejected)


def template_arguments(tools: Any, others: Any) -> dict[str, Any]:
    """Returns what TRL passes to a chat template for these cells. Raises a `ValueError` if they hold no such thing."""
    tools = _from_json(tools, TOOLS) or []
    others = _from_json(others, TEMPLATE_ARGUMENTS) or {}
    if not isinstance(tools, list) or not isinstance(others, dict):
        raise ValueError(f"{TOOLS} must be a list, and {TEMPLATE_ARGUMENTS} a dict")
    return {TOOLS: tools, **others} if tools else others


def plain(value: Any) -> Any:
    """Returns a cell as lists, dicts and Python's own scalars, with None for a gap."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else value


def ends_with_a_turn(prompt: str) -> bool:
    """Returns whether a text ends with a mark such as "Assistant:", after which an answer starts."""
    marks = (pattern.search(prompt) for pattern in (_LAST_ASSISTANT_TURN, _LAST_LIKELY_TURN))
    return any(mark and mark.end() == len(prompt) for mark in marks)


def _split_transcripts(chosen: str, rejected: str) -> Pair:
    """Returns each text's whole last turn as its answer, and all that comes before as its prompt."""
    marks = [_LAST_ASSISTANT_TURN.search(text) for text in (chosen, rejected)]
    if all(marks):
        chosen_start, rejected_start = (mark.end() for mark in marks)
    else:
        chosen_start = rejected_start = _end_of_prompt(chosen[: shared_length(chosen, rejected)])
    return (
        Response(chosen[:chosen_start], chosen[chosen_start:]),
        Response(rejected[:rejected_start], rejected[rejected_start:]),
    )


def _end_of_prompt(shared: str) -> int:
    """Returns where the prompt ends in the opening that two texts share. Their answers may open alike too."""
    mark = _LAST_LIKELY_TURN.search(shared)
    if mark:
        return mark.end()
    whole_words = _LAST_WORD.sub("", shared, count=1)
    return len(_FEW_WORDS_AFTER_A_QUESTION.sub("", whole_words, count=1))


def _split_conversation(prompt: str | Messages, turns: Messages) -> Response:
    """Returns the last message as the answer, and the prompt with any earlier ones as its prompt."""
    *earlier, last = turns
    if last["role"] != "assistant":
        raise ValueError(f"an answer ends with a message of the role {last['role']!r}, and not 'assistant'")
    # Many data sets give the prompt both in its column and at the head of each answer.
    if isinstance(prompt, str):
        has_question = any(turn["role"] == "user" for turn in earlier)
        prompt = [{"role": "user", "content": prompt}] if prompt and not has_question else []
    elif turns[: len(prompt)] == prompt:
        prompt = []
    response = Response([*prompt, *earlier], last.get("content") or "")
    response.last_turn = last
    return response


def text_or_turns(cell: Any) -> str | Messages:
    """Returns a cell as a text, which is empty for a gap, or as messages with all their fields."""
    if isinstance(cell, str) and _MESSAGES_AS_TEXT.match(cell):
        try:
            cell = json.loads(cell)
        except json.JSONDecodeError as error:
            raise ValueError("a cell holds messages that are not JSON. Save them as JSON Lines or Parquet") from error
    if pd.api.types.is_scalar(cell):
        return "" if pd.isna(cell) else _checked_text(str(cell))
    if not isinstance(cell, Sequence | np.ndarray):
        raise ValueError(_NOT_TURNS)
    return [_checked_turn(turn) for turn in cell] or ""


def _checked_turn(turn: Any) -> dict[str, Any]:
    if isinstance(turn, str) and turn.startswith("{"):  # Parquet holds messages with unlike fields as JSON.
        turn = _from_json(turn, "a message")
    turn = plain(turn)
    if not isinstance(turn, dict) or not isinstance(turn.get("role"), str):
        raise ValueError(_NOT_TURNS)
    if isinstance(turn.get("content"), str):
        turn["content"] = _checked_text(turn["content"])
    elif turn.get("content") is not None or not (turn.get("tool_calls") or "content" in turn):
        raise ValueError(_NOT_TURNS)
    return turn


def _from_json(cell: Any, name: str) -> Any:
    if not isinstance(cell, str):
        return plain(cell)
    try:
        return json.loads(cell) if cell.strip() else None
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} is not JSON. Save the pairs as JSON Lines or Parquet") from error


def _checked_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"a text is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
