"""Does a cue mean the label? A model fitted without its words is asked whether it expects them to point that way."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.text.english import FUNCTION_WORDS
from msft_trainer.text.phrases import words_of

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_ROWS, _VOCABULARY, _REFERENCE_ROWS = 8_000, 3_000, 5
_ROWS_PER_UNIT_OF_RIDGE = 300
_LEAST_VARIANCE_LEFT = 0.1


def word_vectors(encoder: str, words: Sequence[str]) -> np.ndarray:
    from msft_trainer.models.word_encoder import encode_words  # Brings in torch, which nothing else here needs.

    return encode_words(encoder, words)


class Meaning:
    def __init__(self, evidence: Evidence, cues: Sequence[Cue], encoder: str) -> None:
        self._evidence = evidence
        self._rows = evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_ROWS]
        words = evidence.words[self._rows]
        holders = words.sum(axis=0)
        commonest = np.argsort(-holders, kind="stable")[: min(_VOCABULARY, (holders > 1).sum())]
        self._tokens = np.union1d(commonest, [token for cue in cues for token in self._judged(cue)]).astype(np.intp)
        vectors = word_vectors(encoder, [evidence.vocabulary.tokens[token] for token in self._tokens])
        self._vectors, self._holders = normalize(vectors - vectors.mean(axis=0)), holders[self._tokens]
        self._is_visible = np.ones(len(self._tokens), dtype=bool)
        self._weights = words[:, self._tokens].multiply(np.log((len(self._rows) + 1) / (self._holders + 1))).tocsr()

    def hide(self, cue: Cue) -> None:
        """A known shortcut's words would otherwise dwarf the real signal."""
        self._is_visible &= ~np.isin(self._tokens, np.asarray(cue.own_words))

    def z(self, cue: Cue) -> float | None:
        """The expected lean of its words, in standard deviations of all words'. None if it has no words to judge."""
        judged, is_common = (
            np.isin(self._tokens, self._judged(cue)),
            (self._holders >= _REFERENCE_ROWS) & self._is_visible,
        )
        has_cue, labels = cue.rows[self._rows], self._evidence.labels[self._rows]
        if not judged.any() or is_common.sum() < 2 or has_cue.all() or not has_cue.any():
            return None
        one_hot = labels[:, None] == np.arange(labels.max() + 1)
        lean = one_hot @ (one_hot[has_cue].mean(axis=0) - one_hot[~has_cue].mean(axis=0))
        visible = self._is_visible & ~np.isin(self._tokens, np.asarray(cue.own_words))
        rows = normalize(self._weights @ (self._vectors * visible[:, None]))
        # Words that merely come with the cue must earn no weight. Where it all but equals the label, they have to.
        sides = (has_cue, ~has_cue)
        left = sum(lean[side].var() * side.mean() for side in sides) / max(lean.var(), 1e-12)
        for side in sides if left >= _LEAST_VARIANCE_LEFT else (slice(None),):
            rows[side] -= rows[side].mean(axis=0)
        ridge = len(rows) / _ROWS_PER_UNIT_OF_RIDGE * np.eye(rows.shape[1])
        scores = self._vectors @ np.linalg.solve(rows.T @ rows + ridge, rows.T @ lean)
        own = np.average(scores[judged], weights=np.sqrt(self._holders[judged] + 1))
        return float((own - scores[is_common].mean()) / max(scores[is_common].std(), 1e-12))

    def _judged(self, cue: Cue) -> list[int]:
        """Of "a great deal", only "great" and "deal" could mean anything."""
        vocabulary = self._evidence.vocabulary
        words = [word for phrase in cue.words for word in words_of(phrase) if word in vocabulary.ids]
        return [vocabulary.ids[word] for word in [word for word in words if word not in FUNCTION_WORDS] or words]
