"""Reads preference pairs in TRL's formats: strings or messages, with the prompt explicit or implicit."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from msft_trainer.data.columns import CHOSEN, REJECTED, are_preference_columns
from msft_trainer.data.formats import may_hold_words, numbered, read_cells
from msft_trainer.data.prompt_columns import SYSTEM_COLUMNS, refuse_unread_prompts
from msft_trainer.data.responses import (
    TEMPLATE_ARGUMENTS,
    TOOLS,
    Pair,
    Response,
    as_pair,
    ends_with_a_turn,
    template_arguments,
)
from msft_trainer.data.table import MAX_TEXT_CHARACTERS, ReadOptions, Table, dataset_frame
from msft_trainer.errors import UsageError
from msft_trainer.text.edits import shared_length

logger = logging.getLogger(__name__)

PROMPT, MARGIN = "prompt", "margin"
_READ_COLUMNS = [PROMPT, CHOSEN, REJECTED, TOOLS, TEMPLATE_ARGUMENTS]
_HEADER_BYTES = 4 * MAX_TEXT_CHARACTERS
_MOST_WORDS_ALIKE = 8
"""So many words at the end of a guessed prompt may be the opening of both its answers."""
_FEWEST_PROMPT_WORDS = 3


@dataclass
class Preferences:
    """The pairs of one file."""

    pairs: list[Pair]
    """The chosen response, and then the rejected one."""
    others: pd.DataFrame
    """The file's other columns."""
    source: str

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def prompts(self) -> np.ndarray:
        """The question that each pair's answers share, spelt alike where two differ only in case and spacing."""
        prompts = []
        for chosen, rejected in self.pairs:
            question = chosen.question
            if chosen.prompt != rejected.prompt:  # As when only one answer calls a tool first.
                question = question[: shared_length(question, rejected.question)]
            prompts.append(" ".join(question.casefold().split()))
        return np.array(prompts, dtype=object)

    @cached_property
    def prompt_ids(self) -> np.ndarray:
        """A number for each prompt. Pairs without a prompt have nothing in common."""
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
        """The pairs as rows of a file."""
        return pd.DataFrame(self.records())

    def take(self, rows: np.ndarray) -> "Preferences":
        """Returns these pairs."""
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
        """Returns at most so many random pairs, in their own order."""
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:size]))

    def without_prompts_of(self, other: "Preferences") -> "Preferences":
        """Returns the pairs whose prompts the other file lacks."""
        is_shared = pd.Series(self.prompts).isin({*other.prompts} - {""}).to_numpy()
        if is_shared.all():
            raise UsageError(f"Every prompt of {self.source} is in {other.source} too. Split the pairs by prompt.")
        if is_shared.any():
            message = "%s: left out %d of %d pairs, whose prompts are in %s too."
            logger.warning(message, self.source, is_shared.sum(), len(self), other.source)
        return self.take(np.flatnonzero(~is_shared))

    def records(self) -> list[dict[str, Any]]:
        """Returns the pairs as TRL takes them, with the other columns."""
        others = self.others.to_dict("records") or [{}] * len(self)
        return [record | rest for record, rest in zip(self.training_records(), others, strict=True)]

    def training_records(self) -> list[dict[str, Any]]:
        """Returns the pairs with just the columns that TRL reads. Its tokens for them are those for the file."""
        records = [_record(*pair) for pair in self.pairs]
        if any(chosen.template_arguments for chosen, _ in self.pairs):
            for record, (chosen, _) in zip(records, self.pairs, strict=True):
                arguments = dict(chosen.template_arguments)
                record[TOOLS] = json.dumps(arguments.pop(TOOLS, []))
                record[TEMPLATE_ARGUMENTS] = arguments
        if MARGIN in self.others:
            for record, margin in zip(records, self.others[MARGIN].tolist(), strict=True):
                record[MARGIN] = margin
        if not any(record.get(TEMPLATE_ARGUMENTS) for record in records):  # Arrow has no type for a dict without keys.
            for record in records:
                record.pop(TEMPLATE_ARGUMENTS, None)
        return records


def _record(chosen: Response, rejected: Response) -> dict[str, Any]:
    if not isinstance(chosen.prompt, str):
        return {CHOSEN: chosen.whole, REJECTED: rejected.whole}
    if chosen.prompt != rejected.prompt:
        return {PROMPT: "", CHOSEN: chosen.whole, REJECTED: rejected.whole}
    return {PROMPT: chosen.prompt, CHOSEN: chosen.text, REJECTED: rejected.text}


def preferences_in(data: Any, options: ReadOptions, source: str) -> Preferences | None:
    """Returns the pairs in the data, or None. Rows with a label column, or named columns, are a classifier's."""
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
    """Returns the pairs of a further file, which must hold some."""
    if (found := preferences_in(data, options, source)) is None:
        name = data if isinstance(data, str | os.PathLike) else source
        raise UsageError(f"{name} must hold preference pairs too, in the columns {CHOSEN} and {REJECTED}.")
    return found


def _may_name_the_columns(path: Path, options: ReadOptions) -> bool:
    """Spares a classifier's large file a second reading."""
    if options.column_names:
        return are_preference_columns(",".join(options.column_names).split(","))
    return may_hold_words(path, [CHOSEN, REJECTED], _HEADER_BYTES)


def _checked(cells: pd.DataFrame, source: str) -> Preferences:
    """Returns the usable pairs among a file's cells."""
    cells = cells.set_axis([str(name).strip().casefold() for name in cells.columns], axis=1)
    cells = cells.loc[:, [not re.fullmatch(r"(unnamed: \d+)?", name) for name in cells.columns]]
    if cells.columns.has_duplicates:
        raise UsageError(f"{source} has two columns named {cells.columns[cells.columns.duplicated()][0]}. Rename one.")

    system = next((name for name in SYSTEM_COLUMNS if name in cells), SYSTEM_COLUMNS[0])
    pairs = []
    for number, *row in cells.reindex(columns=[*_READ_COLUMNS, system]).astype(object).itertuples():
        try:
            pairs.append(_read_pair(*row))
        except ValueError as error:
            raise UsageError(f"{source}, {cells.index.name} {number}: {error}.") from error
    if PROMPT not in cells:
        pairs = _with_shortest_prompts(pairs)

    read = _without_unusable(Preferences(pairs, cells.drop(columns=_READ_COLUMNS, errors="ignore"), source))
    if len({type(chosen.prompt) for chosen, _ in read.pairs}) > 1:
        raise UsageError(f"{source} has strings in some rows and messages in others. Give all in one form.")
    refuse_unread_prompts(read.pairs, read.others, source, has_prompt=PROMPT in cells)
    if MARGIN in read.others:
        margins = pd.to_numeric(read.others[MARGIN], errors="coerce").astype(float)
        faulty = margins.index[~np.isfinite(margins)]
        if len(faulty):
            where = f"{source}, {cells.index.name} {faulty[0]}"
            raise UsageError(f"{where}: the {MARGIN} must be a number, such as 0 or 0.5.")
        read.others = read.others.assign(margin=margins)
    return read


def _read_pair(prompt: Any, chosen: Any, rejected: Any, tools: Any, arguments: Any, system: Any) -> Pair:
    """Returns one row's pair. Messages get the row's system message, unless they have one, and its tools."""
    pair = as_pair(prompt, chosen, rejected)
    for response in pair:
        if isinstance(response.prompt, str):
            continue
        response.template_arguments = template_arguments(tools, arguments)
        has_system = any(turn["role"] == "system" for turn in response.prompt)
        if isinstance(system, str) and system.strip() and not has_system:
            response.prompt.insert(0, {"role": "system", "content": system})
    return pair


def _with_shortest_prompts(pairs: list[Pair]) -> list[Pair]:
    """Returns the pairs with each guessed prompt cut back to that of another pair, if it has only a few words more.

    Where nothing marks the turns, a prompt is what two texts share. That includes the words which open both answers.
    """
    known = {chosen.prompt for chosen, _ in pairs if isinstance(chosen.prompt, str)}

    def cut_back(pair: Pair) -> Pair:
        prompt = pair[0].prompt
        if not isinstance(prompt, str) or ends_with_a_turn(prompt):
            return pair
        word_ends = [word.end() for word in re.finditer(r"\S+", prompt)][_FEWEST_PROMPT_WORDS - 1 :]
        end = next((end for end in word_ends[-_MOST_WORDS_ALIKE - 1 :] if prompt[:end] in known), len(prompt))
        chosen, rejected = (Response(prompt[:end], prompt[end:] + response.text) for response in pair)
        return chosen, rejected

    return [cut_back(pair) for pair in pairs]


def _without_unusable(read: Preferences) -> Preferences:
    """Returns the pairs that have two different answers."""
    is_usable = [
        chosen.whole != rejected.whole and not (chosen.is_empty or rejected.is_empty) for chosen, rejected in read.pairs
    ]
    if not any(is_usable):
        raise UsageError(f"No row of {read.source} has two different answers in {CHOSEN} and {REJECTED}.")
    if not all(is_usable):
        message = "%s: skipped %d of %d pairs with an empty answer or two alike."
        logger.warning(message, read.source, is_usable.count(False), len(read))
    return read.take(np.flatnonzero(is_usable))
