"""Finds the text behind each training row's tokens."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.plan.dataset_rows import column_values
from msft_trainer.plan.embedders import require_tokens
from msft_trainer.plan.token_rows import TokenRows

_ROWS_TRIED = 50
_CHUNK_ROWS = 10_000
_SPACED_APOSTROPHE = re.compile(r"(?<=\w) (['\u2019]) (?=(?:t|s|m|d|re|ve|ll)\b)")


def decode(tokenizer: Any, tokens: Sequence[int] | np.ndarray) -> str:
    return tokenizer.decode(np.asarray(tokens).tolist(), clean_up_tokenization_spaces=False)


def table_of(rows: list[list[str]]) -> Table:
    width = min(Counter(map(len, rows)).most_common(1)[0][0], 2)
    sides = {
        name: ["".join(row[side : side + 1]) for row in rows] for side, name in enumerate(("first", "second")[:width])
    }
    return Table(pd.DataFrame(sides, dtype=object), list(sides), None, "the training data")


def boundaries_of(tokenizer: Any) -> frozenset[int]:
    structural = {tokenizer.bos_token_id, tokenizer.eos_token_id}  # GPT-2's unknown token is both.
    return frozenset(tokenizer.all_special_ids) - ({tokenizer.unk_token_id} - structural)


def read_texts(dataset: Any, rows: TokenRows, tokenizer: Any, user: str) -> list[list[str]]:
    """For each row, the text of each run of tokens between special ones.

    Decoding loses case, accents and the spacing of marks, so a column of the data set is used wherever it gives those
    very tokens.
    """
    require_tokens(rows, user)
    if tokenizer is None:
        raise UsageError(f"{user} needs the tokenizer. Pass it to the Trainer as processing_class.")
    boundaries = boundaries_of(tokenizer)

    def runs_of(row: int) -> list[list[int]]:
        tokens = rows.tokens[rows.offsets[row] : rows.offsets[row + 1]].tolist()
        return [list(run) for is_boundary, run in groupby(tokens, boundaries.__contains__) if not is_boundary]

    def matches(cells: Sequence[Any], start: int) -> list[tuple[int, int, str]]:
        """The row, the run and the text of each cell whose tokens begin with a run of its row."""
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
        encoded = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        return [
            (row, number, text)
            for row, (text, tokens) in enumerate(zip(texts, encoded, strict=True), start)
            for number, run in enumerate(runs_of(row))
            if tokens[: len(run)] == run
        ]

    written: dict[tuple[int, int], str] = {}
    for cells in (column_values(dataset, name) for name in _text_columns(dataset, len(rows))):
        if tried := [number for _, number, _ in matches(cells[:_ROWS_TRIED], 0)]:
            own = max(set(tried), key=tried.count)
            for start in range(0, len(rows), _CHUNK_ROWS):
                found = matches(cells[start : start + _CHUNK_ROWS], start)
                written |= {
                    (row, own): text for row, number, text in found if number == own and (row, own) not in written
                }
    return [
        [
            written.get((row, number)) or _SPACED_APOSTROPHE.sub(r"\1", decode(tokenizer, run))
            for number, run in enumerate(runs_of(row))
        ]
        for row in range(len(rows))
    ]


def _text_columns(dataset: Any, count: int) -> list[str]:
    if dataset is None or len(dataset) != count:
        return []
    first = (dataset.with_format(None) if hasattr(dataset, "with_format") else dataset)[0]
    return [name for name, cell in first.items() if isinstance(cell, str)] if isinstance(first, Mapping) else []
