"""Presents the pairs of TRL's `RewardTrainer` as single responses, so that plans and methods see each as a row."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from msft_trainer.data.preferences import CHOSEN, MARGIN, PROMPT, REJECTED
from msft_trainer.data.responses import as_pair
from msft_trainer.errors import UsageError
from msft_trainer.methods.context import Source
from msft_trainer.plan.dataset_rows import Collate, column_values, fetch
from msft_trainer.plan.texts import boundaries_of, decode
from msft_trainer.plan.token_rows import TokenRows
from msft_trainer.text.edits import shared_length

_SIDES = ("chosen_ids", "rejected_ids")


def holds_pairs(dataset: Any) -> bool:
    first = dataset[0] if len(dataset) else None
    return isinstance(first, Mapping) and all(key in first for key in _SIDES)


def batch_rows(pairs: list[int]) -> list[int]:
    """A batch holds all its chosen responses, and then all its rejected ones."""
    return [2 * pair + side for side in range(2) for pair in pairs]


def with_like_margins(own: Any, added: Any) -> tuple[Any, Any]:
    """TRL's collator looks for a margin in a batch's first pair alone."""
    if (MARGIN in own.column_names) == (MARGIN in added.column_names):
        return own, added
    first, second = (
        each if MARGIN in each.column_names else each.add_column(MARGIN, [0.0] * len(each)) for each in (own, added)
    )
    return first, second


class Responses(Dataset[dict[str, Any]]):
    """Row 2i is the chosen response of pair i, and row 2i + 1 its rejected one."""

    def __init__(self, pairs: Any) -> None:
        self._pairs = pairs

    def __len__(self) -> int:
        return 2 * len(self._pairs)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.__getitems__([row])[0]

    def __getitems__(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        pairs = fetch(self._pairs, [row // 2 for row in rows])
        return [
            {"input_ids": pair[_SIDES[row % 2]], "labels": 1 - row % 2} for row, pair in zip(rows, pairs, strict=True)
        ]


def by_response(source: Source, model: Any) -> Source:
    batch = source.batch([0])
    if getattr(getattr(model, "config", None), "num_labels", 1) != 1 or len(batch.get("input_ids", ())) != 2:
        raise UsageError(
            "Preference pairs need a model with one output, and batches like those of TRL's RewardTrainer: all the "
            "chosen responses, and then all the rejected ones."
        )
    return Source(Responses(source.dataset), partial(_padded, source.collate))


def _padded(collate: Collate, responses: list[Any]) -> dict[str, Any]:
    batch = collate([dict.fromkeys(_SIDES, each["input_ids"]) for each in responses])
    return {key: value[: len(responses)] for key, value in batch.items() if torch.is_tensor(value)}


def read_answers(dataset: Any, rows: TokenRows, tokenizer: Any) -> tuple[list[list[str]], np.ndarray]:
    """Each response's text without its prompt, and where its tokens start and end.

    It is the text as written wherever that gives these very tokens, and otherwise all that follows the tokens which
    the pair shares.
    """
    boundaries, tokens = boundaries_of(tokenizer), [each.tolist() for each in rows]
    texts, spans = [], []
    for row, written in enumerate(_written(dataset, tokenizer.eos_token or "")):
        own, end = tokens[row], len(tokens[row])
        for run in (list(run)[::-1] for _, run in groupby(reversed(own), boundaries.__contains__)):
            if run[0] not in boundaries and decode(tokenizer, run).strip():
                break
            end -= len(run)
        for text in () if written is None else (written, written.strip()):
            encoded = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
            if own[(start := max(end - len(encoded), 0)) : end] == encoded:
                break
        else:
            start = min(shared_length(own, tokens[row ^ 1]), end)
            text = decode(tokenizer, own[start:end])
        texts.append([text])
        spans.append((start, end))
    return texts, np.array(spans)


def _written(dataset: Any, end_of_text: str) -> list[str | None]:
    def column(name: str) -> list[Any]:
        with suppress(UsageError):
            return column_values(dataset, name)
        return [None] * len(dataset)

    texts: list[str | None] = []
    for prompt, *answers in zip(*map(column, (PROMPT, CHOSEN, REJECTED)), strict=True):
        if all(isinstance(each, str) for each in answers):
            # TRL may have put the prompt before each, and the end-of-text token after it.
            joined = prompt if isinstance(prompt, str) and all(each.startswith(prompt) for each in answers) else ""
            answers = [each.removeprefix(joined).removesuffix(end_of_text) for each in answers]
        try:
            texts += [each.text or None for each in as_pair(prompt, *answers)]
        except ValueError:
            texts += [None, None]
    return texts
