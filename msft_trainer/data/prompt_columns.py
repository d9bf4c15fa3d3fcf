"""Finds columns beside preference pairs that belong to the prompt, so that none is dropped in silence."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from msft_trainer.data.columns import CHOSEN, REJECTED, is_prose
from msft_trainer.data.responses import Pair, plain, text_or_turns
from msft_trainer.errors import UsageError

SYSTEM_COLUMNS = ("system", "system_prompt", "system_message")
_PROMPT_COLUMNS = (
    *SYSTEM_COLUMNS,
    *("question", "instruction", "instructions", "input", "inputs", "query", "request", "task", "problem"),
    *("context", "document", "passage", "article", "post", "prompts", "user", "user_prompt"),
    *("history", "chat_history", "messages", "conversation", "conversations", "dialog", "dialogue", "chat", "turns"),
)
_ALSO_CATEGORIES = ("task", "problem", "user", "document", "post", "article", "turns", "chat")
"""These often hold a name or a number, and count only if they hold prose."""
_FEWEST_PROMPT_WORDS = 3
_KEYS_OF_SPEAKERS = ("role", "from")


def refuse_unread_prompts(pairs: Sequence[Pair], others: pd.DataFrame, source: str, *, has_prompt: bool) -> None:
    """Raises if another column plainly belongs to the prompt, and holds text that the model would not be given.

    That is plain from its name or, where the pairs have no prompts, from its being prose.
    """
    prompt_words = pd.Series([len(chosen.context.split()) for chosen, _ in pairs])
    lacks_prompts = not has_prompt and prompt_words.median() < _FEWEST_PROMPT_WORDS
    for name, column in others.items():
        if CHOSEN in name or REJECTED in name or not (name in _PROMPT_COLUMNS or lacks_prompts):
            continue
        if name not in _PROMPT_COLUMNS or name in _ALSO_CATEGORIES:
            texts = column.map(lambda cell: " ".join(_texts_in(plain(cell))))
            if not is_prose(texts):
                continue
        if all(_is_part_of(pair, cell) for pair, cell in zip(pairs, column, strict=True)):
            continue
        if has_prompt:
            raise UsageError(
                f"{source} has a column {name} beside prompt, and a model would not be given it. If it is part of the "
                "prompt, join it to that column. Then drop it."
            )
        raise UsageError(f"{source} has no column prompt. If {name} holds the prompt, rename it. If not, drop it.")


def _is_part_of(pair: Pair, cell: Any) -> bool:
    """Returns whether all the text of a cell is in the pair already, as when `messages` repeats the chosen answer."""
    with suppress(ValueError):  # A CSV file holds messages as JSON.
        cell = text_or_turns(cell)
    read = "".join(text for response in pair for text in _texts_in(response.whole))
    read = "".join(read.split())
    return all("".join(text.split()) in read for text in _texts_in(plain(cell)))


def _texts_in(cell: Any) -> Iterator[str]:
    """Yields the strings in a cell, without the names of any speakers."""
    if isinstance(cell, str):
        yield cell
    elif isinstance(cell, list):
        for item in cell:
            yield from _texts_in(item)
    elif isinstance(cell, dict):
        yield from _texts_in([value for key, value in cell.items() if key not in _KEYS_OF_SPEAKERS])
