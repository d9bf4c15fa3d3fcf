"""Does a cue mean the label? A model fitted without its words is asked whether it expects them to point that way."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sklearn.preprocessing import normalize

from msft_trainer.errors import UsageError
from msft_trainer.models.languages import DEFAULT_MODEL, MULTILINGUAL_MODEL, CannotReadError
from msft_trainer.models.word_cache import cached_vectors
from msft_trainer.shortcuts.candidate import SHORTCUT, Candidate
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.phrases import words_of

_ROWS, _VOCABULARY, _REFERENCE_ROWS = 8_000, 3_000, 5
_ROWS_READ = 500
_ROWS_PER_UNIT_OF_RIDGE = 300
_LEAST_VARIANCE_LEFT = 0.1


def word_vectors(encoder: str, words: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    return cached_vectors(encoder, words, texts, _encode)


def _encode(encoder: str, words: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    from msft_trainer.models.word_encoder import encode_words  # Brings in torch, which nothing else here needs.

    return encode_words(encoder, words, texts)


def judge_meanings(evidence: Evidence, cues: Sequence[Candidate], encoder: str) -> list[str]:
    """Sets the `meaning` of each cue that needs one. Returns what the user should know about the encoder."""
    if not (cues := [cue for cue in cues if cue.needs_meaning]):
        return []
    unjudged = "Without an encoder no verdict rests on meaning, so words and styles are all left unclear."
    if encoder == "none":
        return [unjudged]
    try:
        meaning = _Meaning(evidence, cues, encoder)
    except CannotReadError as error:
        if encoder != DEFAULT_MODEL:
            return [f"{error} Give a multilingual --encoder, such as {MULTILINGUAL_MODEL}.", unjudged]
        return [f"{error} The encoder is {MULTILINGUAL_MODEL}.", *judge_meanings(evidence, cues, MULTILINGUAL_MODEL)]
    except UsageError as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        return [f"The encoder {encoder} could not be loaded ({cause:.120}).", unjudged]
    for cue in cues:
        cue.meaning = meaning.z(cue)
        if cue.is_wording and cue.judge()[0] == SHORTCUT:
            meaning.hide(cue)
    return []


class _Meaning:
    def __init__(self, evidence: Evidence, cues: Sequence[Candidate], encoder: str) -> None:
        self._evidence = evidence
        self._rows = evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_ROWS]
        words = evidence.words[self._rows]
        holders = words.sum(axis=0)
        commonest = np.argsort(-holders, kind="stable")[: min(_VOCABULARY, (holders > 1).sum())]
        self._tokens = np.sort(commonest)
        known = [evidence.vocabulary.tokens[token] for token in self._tokens]
        self._words = {word: n for n, word in enumerate(dict.fromkeys([*known, *chain(*map(_judged, cues))]))}
        vectors = word_vectors(encoder, list(self._words), [*chain(*evidence.table.sample(_ROWS_READ).texts)])
        self._vectors, self._holders = normalize(vectors - vectors.mean(axis=0)), holders[self._tokens]
        self._is_visible = np.ones(len(self._tokens), dtype=bool)
        self._weights = words[:, self._tokens].multiply(np.log((len(self._rows) + 1) / (self._holders + 1))).tocsr()

    def hide(self, cue: Candidate) -> None:
        """A known shortcut's words would otherwise dwarf the real signal."""
        self._is_visible &= ~np.isin(self._tokens, np.asarray(cue.own_words))

    def z(self, cue: Candidate) -> float | None:
        """The expected lean of its words, in standard deviations of all words'. None if it has no words to judge."""
        judged = [self._words[word] for word in dict.fromkeys(_judged(cue))]
        is_common = (self._holders >= _REFERENCE_ROWS) & self._is_visible
        has_cue, labels = cue.rows[self._rows], self._evidence.labels[self._rows]
        if not judged or is_common.sum() < 2 or has_cue.all() or not has_cue.any():
            return None
        one_hot = labels[:, None] == np.arange(labels.max() + 1)
        lean = one_hot @ (one_hot[has_cue].mean(axis=0) - one_hot[~has_cue].mean(axis=0))
        visible = self._is_visible & ~np.isin(self._tokens, np.asarray(cue.own_words))
        rows = normalize(self._weights @ (self._vectors[: len(visible)] * visible[:, None]))
        # Words that merely come with the cue must earn no weight. Where it all but equals the label, they have to.
        sides = (has_cue, ~has_cue)
        left = sum(lean[side].var() * side.mean() for side in sides) / max(lean.var(), 1e-12)
        for side in sides if left >= _LEAST_VARIANCE_LEFT else (slice(None),):
            rows[side] -= rows[side].mean(axis=0)
        ridge = len(rows) / _ROWS_PER_UNIT_OF_RIDGE * np.eye(rows.shape[1])
        scores = self._vectors @ np.linalg.solve(rows.T @ rows + ridge, rows.T @ lean)
        holders = np.pad(self._holders, (0, len(scores) - len(self._holders)))
        own, usual = np.average(scores[judged], weights=np.sqrt(holders[judged] + 1)), scores[np.flatnonzero(is_common)]
        return float((own - usual.mean()) / max(usual.std(), 1e-12))


def _judged(cue: Candidate) -> list[str]:
    """Of "a great deal", only "great" and "deal" could mean anything. Without spaces, a letter alone means little."""
    words = [word for phrase in cue.words for word in (words_of(phrase) if " " in phrase else [phrase.lower()])]
    return [word for word in words if word not in cue.evidence.function_words] or words
