"""Reads preference pairs in TRL's formats: strings or messages, with the prompt explicit or implicit."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from msft_trainer.data.columns import CHOSEN, REJECTED, are_preference_columns
from msft_trainer.data.formats import may_hold_words, numbered, read_cells
from msft_trainer.data.table import MAX_TEXT_CHARACTERS, ReadOptions, Table, dataset_frame
from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

PROMPT, MARGIN = "prompt", "margin"
_HEADER_BYTES = 4 * MAX_TEXT_CHARACTERS
_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'](?:role|content)["']""")
Messages = list[dict[str, Any]]


class Response(NamedTuple):
    prompt: str | Messages
    text: str

    def saying(self, text: str) -> "Response":
        """Returns the response with another text."""
        return self._replace(text=text)

    @property
    def whole(self) -> str | Messages:
        if isinstance(self.prompt, str):
            return self.prompt + self.text
        return [*self.prompt, {"role": "assistant", "content": self.text}]

    @property
    def context(self) -> str:
        """All the text that comes before the answer."""
        if isinstance(self.prompt, str):
            return self.prompt
        return "\n".join(turn["content"] for turn in self.prompt)

    @property
    def question(self) -> str:
        if isinstance(self.prompt, str):
            return self.prompt
        return "\n".join(turn["content"] for turn in self.prompt if turn["role"] != "system")


Pair = tuple[Response, Response]


@dataclass
class Preferences:
    pairs: list[Pair]
    """The chosen response, and then the rejected one."""
    others: pd.DataFrame
    """The file's other columns."""
    source: str

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def prompts(self) -> np.ndarray:
        """Spelt alike where they differ only in case and spacing."""
        return np.array([" ".join(chosen.question.casefold().split()) for chosen, _ in self.pairs], dtype=object)

    @cached_property
    def prompt_ids(self) -> np.ndarray:
        """Pairs without a prompt have nothing in common."""
        return pd.factorize(np.where(self.prompts == "", np.arange(len(self)), self.prompts))[0]

    @cached_property
    def responses(self) -> Table:
        """Two rows a pair, the chosen first. Columns such as `chosen_model` and `rejected_model` become one."""
        frame = pd.DataFrame({"response": [each.text for pair in self.pairs for each in pair]}, dtype=object)
        for name in self.others:
            if CHOSEN in name and (other := name.replace(CHOSEN, REJECTED)) in self.others:
                frame[f"{name} and {other}"] = self.others[[name, other]].to_numpy(object).ravel()
        return Table(frame.assign(label=[CHOSEN, REJECTED] * len(self)), ["response"], "label", self.source)

    @property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.records())

    def take(self, rows: np.ndarray) -> "Preferences":
        return replace(self, pairs=[self.pairs[row] for row in rows], others=self.others.iloc[rows])

    def with_answers(self, answers: Sequence[tuple[str, str]]) -> "Preferences":
        """Returns the pairs with other texts for each one's chosen and rejected answer."""
        pairs = [
            (chosen.saying(texts[0]), rejected.saying(texts[1]))
            for (chosen, rejected), texts in zip(self.pairs, answers, strict=True)
        ]
        return replace(self, pairs=pairs)

    @classmethod
    def of_answers(cls, texts: Sequence[str], source: str) -> "Preferences":
        """Returns pairs without prompts, from texts in which each chosen answer is followed by its rejected one."""
        responses = [Response("", text) for text in texts]
        pairs = list(zip(responses[0::2], responses[1::2], strict=True))
        return cls(pairs, pd.DataFrame(index=range(len(pairs))), source)

    def sample(self, size: int | None, seed: int = 0) -> "Preferences":
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:size]))

    def without_prompts_of(self, other: "Preferences") -> "Preferences":
        is_shared = pd.Series(self.prompts).isin({*other.prompts} - {""}).to_numpy()
        if is_shared.all():
            raise UsageError(f"Every prompt of {self.source} is in {other.source} too. Split the pairs by prompt.")
        if is_shared.any():
            message = "%s: left out %d of %d pairs, whose prompts are in %s too."
            logger.warning(message, self.source, is_shared.sum(), len(self), other.source)
        return self.take(np.flatnonzero(~is_shared))

    def records(self) -> list[dict[str, Any]]:
        """As TRL takes them, with the other columns."""
        others = self.others.to_dict("records") or [{}] * len(self)
        return [
            {PROMPT: chosen.prompt, CHOSEN: chosen.text, REJECTED: rejected.text, **rest}
            if isinstance(chosen.prompt, str)
            else {CHOSEN: chosen.whole, REJECTED: rejected.whole, **rest}
            for (chosen, rejected), rest in zip(self.pairs, others, strict=True)
        ]


def preferences_in(data: Any, options: ReadOptions, source: str) -> Preferences | None:
    """None for anything else. Rows with a label column, or whose columns the user names, are a classifier's."""
    if isinstance(data, Preferences):
        return data
    if options.text_column_names or options.label_column_name or getattr(options, "problem_type", None):
        return None
    if isinstance(data, str | os.PathLike):
        source, path = str(data), Path(data).expanduser()
        if not _may_name_the_columns(path, options):
            return None
        cells = read_cells(
            path, (PROMPT, CHOSEN, REJECTED), options.encoding, options.encoding_errors, options.column_names
        )
    elif isinstance(data, list) and data and all(isinstance(item, Mapping) for item in data):
        cells = numbered(pd.DataFrame(data))
    elif isinstance(data, pd.DataFrame):
        cells = numbered(data)
    elif are_preference_columns(getattr(data, "column_names", None) or ()):
        cells = numbered(dataset_frame(data, source))
    else:
        return None
    return _checked(cells, source) if are_preference_columns(cells.columns) else None


def read_preferences(data: Any, options: ReadOptions, source: str) -> Preferences:
    if (found := preferences_in(data, options, source)) is None:
        name = data if isinstance(data, str | os.PathLike) else source
        raise UsageError(f"{name} must hold preference pairs too, in the columns {CHOSEN} and {REJECTED}.")
    return found


def as_pair(prompt: Any, chosen: Any, rejected: Any) -> Pair:
    """Raises a `ValueError` that says what is wrong with the cells."""
    prompt, chosen, rejected = map(_as_turns, (prompt, chosen, rejected))
    if isinstance(chosen, str) and isinstance(rejected, str):
        if not isinstance(prompt, str):
            return Response(prompt, chosen), Response(prompt, rejected)
        # An opening that the two share is the prompt, up to the last word that they have whole.
        shared = "" if prompt else regex.sub(r"(?r)\s*\S*\Z", "", chosen[: shared_length(chosen, rejected)], count=1)
        return Response(prompt or shared, chosen[len(shared) :]), Response(prompt or shared, rejected[len(shared) :])
    if isinstance(chosen, str) or isinstance(rejected, str):
        raise ValueError("one answer is a string, and the other a list of messages")
    return _last_turn(prompt, chosen), _last_turn(prompt, rejected)


def shared_length(first: Sequence[Any], second: Sequence[Any]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, first, second)))


def _last_turn(prompt: str | Messages, turns: Messages) -> Response:
    if turns[-1]["role"] != "assistant":
        raise ValueError(f"an answer ends with a message of the role {turns[-1]['role']!r}, and not 'assistant'")
    if isinstance(prompt, str):
        prompt = [{"role": "user", "content": prompt}] if prompt and len(turns) == 1 else []
    # Many data sets give the prompt both in its column and at the head of each answer.
    return Response([*(prompt if turns[: len(prompt)] != prompt else []), *turns[:-1]], turns[-1]["content"])


def _as_turns(cell: Any) -> str | Messages:
    if isinstance(cell, str) and _MESSAGES.match(cell):
        try:
            cell = json.loads(cell)
        except json.JSONDecodeError as error:
            raise ValueError("a cell holds messages that are not JSON. Save them as JSON Lines or Parquet") from error
    if pd.api.types.is_scalar(cell):
        return "" if pd.isna(cell) else _checked_text(str(cell))
    if not isinstance(cell, Sequence | np.ndarray) or not all(
        isinstance(turn, Mapping) and all(isinstance(turn.get(key), str) for key in ("role", "content"))
        for turn in cell
    ):
        raise ValueError('a cell is neither a string nor a list of messages such as {"role": "user", "content": "Hi"}')
    return [{"role": turn["role"], "content": _checked_text(turn["content"])} for turn in cell] or ""


def _checked_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"a text is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _may_name_the_columns(path: Path, options: ReadOptions) -> bool:
    """Spares a classifier's large file a second reading."""
    if options.column_names:
        return are_preference_columns(",".join(options.column_names).split(","))
    return may_hold_words(path, [CHOSEN, REJECTED], _HEADER_BYTES)


def _checked(cells: pd.DataFrame, source: str) -> Preferences:
    cells = cells.set_axis([str(name).strip().casefold() for name in cells.columns], axis=1)
    cells = cells.loc[:, [not re.fullmatch(r"(unnamed: \d+)?", name) for name in cells.columns]]
    if cells.columns.has_duplicates:
        raise UsageError(f"{source} has two columns named {cells.columns[cells.columns.duplicated()][0]}. Rename one.")
    if PROMPT not in cells and (found := sorted({"question", "instruction", "input", "query"} & {*cells})):
        raise UsageError(
            f"{source} has no column {PROMPT}. If {found[0]} holds the prompt, rename it. If not, drop it."
        )
    pairs = []
    for number, *row in cells.reindex(columns=[PROMPT, CHOSEN, REJECTED]).astype(object).itertuples():
        try:
            pairs.append(as_pair(*row))
        except ValueError as error:
            raise UsageError(f"{source}, {cells.index.name} {number}: {error}.") from error
    kept = np.flatnonzero(
        [first != second and first.text.strip() != "" != second.text.strip() for first, second in pairs]
    )
    if not len(kept):
        raise UsageError(f"No row of {source} has two different answers in {CHOSEN} and {REJECTED}.")
    if len(kept) < len(pairs):
        logger.warning(
            "%s: skipped %d of %d pairs with an empty answer or two alike.", source, len(pairs) - len(kept), len(pairs)
        )
    read = Preferences(pairs, cells.drop(columns=[PROMPT, CHOSEN, REJECTED], errors="ignore"), source).take(kept)
    if len({type(chosen.prompt) for chosen, _ in read.pairs}) > 1:
        raise UsageError(f"{source} has strings in some rows and messages in others. Give all in one form.")
    if MARGIN in read.others:
        margins = pd.to_numeric(read.others[MARGIN], errors="coerce").astype(float)
        if len(bad := margins.index[~np.isfinite(margins)]):
            raise UsageError(f"{source}, {cells.index.name} {bad[0]}: the {MARGIN} must be a number, such as 0 or 0.5.")
        read.others = read.others.assign(margin=margins)
    return read
