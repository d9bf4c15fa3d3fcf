"""Whether a phrase lifts out of its sentences cleanly, as one that was added to them does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from msft_trainer.shortcuts.search.text_column import TextColumn, Tokens

_SAMPLED_PAIRS = 100_000  # Bounds the time, and leaves the means all but exact.
_BENEFIT_OF_DOUBT = 0.1  # Where no seam could show, this makes the phrase count as removable.
_ENOUGH_LEFT = 0.4  # With this share of its words left, a text still says something.
_ADDED_COUNT = 0.5  # Keeps the logarithm finite for a pair that never occurs.
_MAX_FAMILIARITY = 2  # So that a few set phrases do not decide a mean.


def room_to_remove(column: TextColumn, rows: np.ndarray, words: float) -> float:
    """Returns 1 where a cue of this many words leaves a text behind, falling to 0 where it is the whole text."""
    share_left = 1 - words / column.lengths[rows].mean()
    return float(np.clip(share_left / _ENOUGH_LEFT, 0, 1))


class Seams:
    """Measures how well the two sides of a phrase fit together without it.

    Taking "very thin and" down to "very and" leaves a seam: two tokens that seldom meet elsewhere. The familiarity of
    two tokens is how much more often they are neighbours than chance would make them.
    """

    def __init__(self, column: TextColumn, rng: np.random.Generator) -> None:
        self._column = column
        tokens = column.tokens
        # One more token stands for the edge of a sentence.
        edge = len(column.vocabulary)
        self._num_tokens = edge + 1

        opens_sentence = np.diff(column.token_sentences, prepend=-1) > 0
        closes_sentence = np.roll(opens_sentence, -1)
        self._before = np.where(opens_sentence, edge, np.roll(tokens, 1))
        self._after = np.where(closes_sentence, edge, np.roll(tokens, -1))

        # All pairs of neighbours: each token with the one before it, and each last token with the edge.
        last_tokens = tokens[closes_sentence]
        left = np.concatenate([self._before, last_tokens])
        right = np.concatenate([tokens, np.full(len(last_tokens), edge)])
        self._num_pairs = len(left)
        self._token_shares = np.bincount(left, minlength=self._num_tokens) / max(self._num_pairs, 1)
        self._pair_counts = pd.Series(self._pair_keys(left, right)).value_counts(sort=False)

        sample, strangers = rng.integers(self._num_pairs, size=(2, _SAMPLED_PAIRS))
        self._chance_familiarity = self._familiarity(left[sample], right[strangers]).mean()
        self._usual_familiarity = self._familiarity_of_successors(left[sample], right[sample])

        # An index of the positions of each token.
        self._positions = np.argsort(tokens, kind="stable")
        uses = np.bincount(tokens, minlength=edge)
        self._offsets = np.concatenate([[0], np.cumsum(uses)])

    def removability(self, phrases: Sequence[Tokens]) -> float:
        """Returns from 0, where the sides of the gap meet as if by chance, to 1, where they meet as neighbours do."""
        firsts, lasts = self._uses(phrases)
        # A clause of its own leaves no seam.
        leaves_seam = ~self._column.opens_clause[firsts] | self._column.continues[lasts]
        if not leaves_seam.any():
            return 1.0
        before = self._before[firsts[leaves_seam]]
        after = self._after[lasts[leaves_seam]]
        at_seam = self._above_chance(self._familiarity(before, after))
        usual = self._above_chance(np.maximum(self._usual_familiarity[before], self._chance_familiarity))
        shortfall = max(1 - at_seam / usual, 0)
        return float(1 - leaves_seam.mean() * shortfall)

    def _above_chance(self, familiarities: np.ndarray) -> float:
        return max(familiarities.mean() - self._chance_familiarity + _BENEFIT_OF_DOUBT, 1e-9)

    def _uses(self, phrases: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the positions of the first and of the last token of each use of the phrases."""
        firsts = []
        lasts = []
        for phrase in phrases:
            token = phrase[0]
            starts = self._positions[self._offsets[token] : self._offsets[token + 1]]
            for offset, next_token in enumerate(phrase[1:]):
                starts = starts[self._after[starts + offset] == next_token]
            firsts.append(starts)
            lasts.append(starts + len(phrase) - 1)
        return np.concatenate(firsts), np.concatenate(lasts)

    def _pair_keys(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left.astype(np.int64) * self._num_tokens + right

    def _familiarity(self, left: np.ndarray, right: np.ndarray, left_out: int = 0) -> np.ndarray:
        """Returns the pointwise mutual information of each pair of tokens, without `left_out` of its uses."""
        counts = self._pair_counts.reindex(self._pair_keys(left, right), fill_value=0)
        seen = counts.to_numpy() - left_out
        expected = self._token_shares[left] * self._token_shares[right] * self._num_pairs
        familiarity = np.log((seen + _ADDED_COUNT) / (expected + _ADDED_COUNT))
        return np.clip(familiarity, -_MAX_FAMILIARITY, _MAX_FAMILIARITY)

    def _familiarity_of_successors(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Returns how familiar each token's successor usually is. After some anything goes, and no seam can show."""
        # A real pair must not vouch for itself, since a seam cannot.
        familiarity = self._familiarity(left, right, left_out=1)
        sums = np.bincount(left, weights=familiarity, minlength=self._num_tokens)
        counts = np.bincount(left, minlength=self._num_tokens)
        return (sums + familiarity.mean()) / (counts + 1)
