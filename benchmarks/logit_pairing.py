"""Logit pairing (Garg et al. 2019), as a method from outside the package: `python -m benchmarks.logit_pairing`.

It takes the flags of `msft train`. docs/explanation/training-results.md compares it with `scatter`.
"""

import sys

import numpy as np
import torch

from msft_trainer import Method, register_method
from msft_trainer.cli import main
from msft_trainer.methods.base import Forward
from msft_trainer.methods.context import Context
from msft_trainer.models.parts import evaluating
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.edits import insert, pick
from msft_trainer.text.phrases import Phrases

ADDED_SHARE = 0.25


@register_method
class Pairing(Method):
    """A row with an identity term must score as it does without the term. Some other rows get one."""

    name = "pairing"

    def prepare(self, context: Context) -> None:
        self._texts, self._terms = context.texts(), word_list("identity").phrases
        self._matcher, self._rng = Phrases(self._terms), np.random.default_rng(context.seed)

    def _edited(self, text: str) -> str | None:
        if self._matcher.found_in(text):
            return self._matcher.erase(text)
        is_drawn = self._rng.random() < ADDED_SHARE
        return insert(text, pick(self._terms, self._rng), "anywhere", self._rng.random()) if is_drawn else None

    def penalty(self, forward: Forward) -> torch.Tensor:
        edits = (self._edited(self._texts.rows[row][0]) for row in forward.rows.tolist())
        pairs = {place: text for place, text in enumerate(edits) if text}
        if not pairs:
            return forward.logits.new_zeros(())
        length = forward.inputs["input_ids"].shape[1]
        batch = self._texts.tokenizer(
            list(pairs.values()), padding=True, truncation=True, max_length=length, return_tensors="pt"
        )
        with evaluating(self.context.model):
            edited = self.context.model(**batch.to(forward.logits.device)).logits
        return (forward.logits[list(pairs)] - edited).diff(dim=1).abs().mean()


if __name__ == "__main__":
    main(["train", "--method", "pairing", *sys.argv[1:]])
