"""Whether a phrase lifts out of its sentences cleanly, as one that was added to them does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from msft_trainer.shortcuts.search.text_column import TextColumn

_SAMPLE = 100_000
_BENEFIT_OF_DOUBT = 0.1
_ENOUGH_LEFT = 0.4


def room_to_remove(text_column: TextColumn, rows: np.ndarray, words: float) -> float:
    """1 where a cue of this many words leaves a text behind, falling to 0 where it is the text."""
    return float(np.clip((1 - words / text_column.lengths[rows].mean()) / _ENOUGH_LEFT, 0, 1))


class Seams:
    """Taking "very thin and" down to "very and" leaves a seam: two tokens that seldom meet elsewhere."""

    def __init__(self, text_column: TextColumn, rng: np.random.Generator) -> None:
        self.text_column = text_column
        self.edge = len(text_column.vocabulary.ids)
        opens = np.diff(text_column.token_sentences, prepend=-1) > 0
        self.before = np.where(opens, self.edge, np.roll(text_column.tokens, 1))
        self.after = np.where(np.roll(opens, -1), self.edge, np.roll(text_column.tokens, -1))
        left = np.concatenate([self.before, text_column.tokens[self.after == self.edge]])
        right = np.concatenate([text_column.tokens, np.full(len(left) - len(text_column.tokens), self.edge)])
        self.shares = np.bincount(left, minlength=self.edge + 1) / max(len(left), 1)
        self.total = len(left)
        self.pair_counts = pd.Series(self._keys(left, right)).value_counts(sort=False)
        sample, others = rng.integers(len(left), size=(2, _SAMPLE))
        self.chance = self._familiarity(left[sample], right[others]).mean()
        # How familiar each token's successor usually is. After some tokens anything goes, and a seam cannot show.
        familiarity = self._familiarity(left[sample], right[sample], own=1)
        sums, counts = (np.bincount(left[sample], weights, self.edge + 1) for weights in (familiarity, None))
        self.usual = (sums + familiarity.mean()) / (counts + 1)
        self.order = np.argsort(text_column.tokens, kind="stable")
        self.offsets = np.concatenate([[0], np.cumsum(np.bincount(text_column.tokens, minlength=self.edge))])

    def removability(self, phrases: Sequence[tuple[int, ...]]) -> float:
        """From 0, where the two sides of the gap meet as if by chance, to 1, where they meet as neighbours do."""
        found = [self._find(phrase) for phrase in phrases]
        starts = np.concatenate(found)
        lasts = np.concatenate([first + len(phrase) - 1 for first, phrase in zip(found, phrases, strict=True)])
        # A clause of its own leaves no seam.
        within = ~self.text_column.opens_clause[starts] | self.text_column.continues[lasts]
        if not within.any():
            return 1.0
        before, after = self.before[starts[within]], self.after[lasts[within]]
        seam, usual = (
            max(values.mean() - self.chance + _BENEFIT_OF_DOUBT, 1e-9)
            for values in (self._familiarity(before, after), np.maximum(self.usual[before], self.chance))
        )
        return float(1 - within.mean() * max(1 - seam / usual, 0))

    def _find(self, phrase: tuple[int, ...]) -> np.ndarray:
        starts = self.order[self.offsets[phrase[0]] : self.offsets[phrase[0] + 1]]
        for offset, token in enumerate(phrase[1:], start=1):
            starts = starts[self.after[starts + offset - 1] == token]
        return starts

    def _keys(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left.astype(np.int64) * (self.edge + 1) + right

    def _familiarity(self, left: np.ndarray, right: np.ndarray, own: int = 0) -> np.ndarray:
        """Pointwise mutual information, smoothed, and capped so that a few set phrases do not decide the mean."""
        seen = self.pair_counts.reindex(self._keys(left, right), fill_value=0).to_numpy() - own
        return np.clip(np.log((seen + 0.5) / (self.shares[left] * self.shares[right] * self.total + 0.5)), -2, 2)
