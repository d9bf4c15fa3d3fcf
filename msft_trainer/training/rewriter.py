"""Applies a method's text edit to tokens, so that it works on any tokenized data set and with any collator."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import numpy as np
import torch

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import SidedEdits, TextEdit
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.plan import TokenRows
from msft_trainer.plan.texts import boundaries_of, decode

_Run = list[tuple[int, int]]
"""Tokens, each after its position."""


@dataclass
class Rewriter:
    """Edits the text between special tokens and encodes it again. No row outgrows the longest one."""

    edits: SidedEdits
    texts: list[list[str]]
    tokenizer: Any
    boundaries: frozenset[int]
    max_length: int
    spans: np.ndarray | None

    @classmethod
    def of(cls, edits: list[TextEdit], texts: TrainingTexts, rows: TokenRows) -> Self:
        return cls(
            SidedEdits([(None, edit) for edit in edits]),
            texts.rows,
            texts.tokenizer,
            boundaries_of(texts.tokenizer),
            int(rows.lengths.max()),
            texts.spans,
        )

    def edited(self, texts: list[str], row: int, epoch: int) -> list[str]:
        # A pair with no special token between its texts is one run, which every edit then gets.
        return [self.edits(text, row, epoch, side if len(texts) > 1 else None) for side, text in enumerate(texts)]

    def rewrite(self, tokens: list[int], row: int, epoch: int) -> tuple[list[int], list[int]]:
        """The new tokens and, for each, the old position that its token type comes from."""
        runs, texts = self._runs(tokens, row)
        # A collator that masks or drops words at random may leave other runs than those that were planned.
        is_planned = len(texts) == len(self.texts[row])
        written = self.texts[row] if is_planned else [decode(self.tokenizer, [t for _, t in run]) for run in texts]
        for run, text, edited in zip(texts, written, self.edited(written, row, epoch), strict=True):
            if edited != text:
                encoded = self.tokenizer(edited, add_special_tokens=False, verbose=False)["input_ids"]
                run[:] = [(run[0][0], token) for token in encoded[: self.max_length]]
        for _ in range(sum(map(len, runs)) - self.max_length):
            max(texts, key=len).pop()
        # A causal model cannot pool a row that has no tokens.
        pairs = [pair for run in runs for pair in run] or list(enumerate(tokens))
        return [token for _, token in pairs], [position for position, _ in pairs]

    def _runs(self, tokens: list[int], row: int) -> tuple[list[_Run], list[_Run]]:
        """All the row's runs, and those of them that may be edited."""
        numbered = list(enumerate(tokens))
        if self.spans is None:
            runs = [list(run) for _, run in groupby(numbered, lambda item: item[1] in self.boundaries)]
            return runs, [run for run in runs if run[0][1] not in self.boundaries]
        start, end = self.spans[row]
        runs = [numbered[:start], numbered[start:end], numbered[end:]]
        return runs, runs[1:2] if runs[1] else []

    def rewrite_rows(self, rows: TokenRows) -> TokenRows:
        rewritten = TokenRows.from_token_lists(
            [self.rewrite(tokens.tolist(), row, 0)[0] for row, tokens in enumerate(rows)]
        )
        rewritten.labels = rows.labels
        return rewritten

    def rewrite_batch(self, batch: Mapping[str, Any], rows: list[int], epoch: int) -> dict[str, Any]:
        if "position_ids" in batch:
            raise UsageError("Rewriting the text would break the batch's position_ids. Let the model make them.")
        ids = batch["input_ids"]
        mask = batch.get("attention_mask", torch.ones_like(ids)).bool()
        rewritten = [self.rewrite(ids[i, mask[i]].tolist(), row, epoch) for i, row in enumerate(rows)]
        pads_left = self.tokenizer.padding_side == "left" if mask.all() else not mask[:, 0].all()
        # Never narrower than it came, so that batches padded to one length keep it.
        width = max(ids.shape[1], *(len(tokens) for tokens, _ in rewritten))

        per_token = [key for key, value in batch.items() if torch.is_tensor(value) and value.shape == ids.shape]
        new = {key: batch[key].new_zeros(len(rows), width) for key in per_token}
        new["input_ids"].fill_(self.tokenizer.pad_token_id or 0)
        new["attention_mask"] = batch.get("attention_mask", ids).new_zeros(len(rows), width)
        for i, (tokens, origins) in enumerate(rewritten):
            span = slice(width - len(tokens), width) if pads_left else slice(len(tokens))
            for key in per_token:
                new[key][i, span] = batch[key][i, mask[i]][np.array(origins, dtype=np.int64)]
            new["input_ids"][i, span] = torch.tensor(tokens)
            new["attention_mask"][i, span] = 1
        return {**batch, **new}
