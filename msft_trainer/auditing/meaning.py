"""Does a cue mean the label? A model fitted without its words is asked whether it expects them to point that way."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sklearn.preprocessing import normalize

from msft_trainer.errors import UsageError
from msft_trainer.models.defaults import DEFAULT_MODEL, MULTILINGUAL_MODEL
from msft_trainer.models.languages import CannotReadError
from msft_trainer.models.word_cache import cached_vectors
from msft_trainer.shortcuts.candidate import SHORTCUT, Candidate
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.text.phrases import words_of

_ROWS_FITTED = 8_000
_ROWS_READ = 500
"""Show whether the encoder can read the language."""
_VOCABULARY = 3_000
_ROWS_OF_A_COMMON_WORD = 5
_ROWS_PER_UNIT_OF_RIDGE = 300
_LEAST_VARIANCE_LEFT = 0.1
_UNJUDGED = "Without an encoder no verdict rests on meaning, so words and styles are all left unclear."


def word_vectors(encoder: str, words: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Returns the encoder's vector of each word. It must be able to read the `texts`."""
    return cached_vectors(encoder, words, texts, _encode)


def _encode(encoder: str, words: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    from msft_trainer.models.word_encoder import encode_words  # Brings in torch, which nothing else here needs.

    return encode_words(encoder, words, texts)


def judge_meanings(evidence: Evidence, cues: Sequence[Candidate], encoder: str) -> list[str]:
    """Sets the `meaning` of each cue that needs one. Returns what the user should know about the encoder."""
    cues = [cue for cue in cues if cue.needs_meaning]
    if not cues:
        return []
    if encoder == "none":
        return [_UNJUDGED]
    try:
        model = _MeaningModel(evidence, cues, encoder)
    except CannotReadError as error:
        if encoder != DEFAULT_MODEL:
            return [f"{error} Give a multilingual --encoder, such as {MULTILINGUAL_MODEL}.", _UNJUDGED]
        return [f"{error} The encoder is {MULTILINGUAL_MODEL}.", *judge_meanings(evidence, cues, MULTILINGUAL_MODEL)]
    except UsageError as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        return [f"The encoder {encoder} could not be loaded ({cause:.120}).", _UNJUDGED]
    for cue in cues:
        cue.meaning = model.meaning_of(cue)
        if cue.is_wording and cue.judge()[0] == SHORTCUT:
            model.hide(cue)
    return []


class _MeaningModel:
    """A ridge regression from the mean vector of a row's words to its label, which can then score any word."""

    def __init__(self, evidence: Evidence, cues: Sequence[Candidate], encoder: str) -> None:
        self._evidence = evidence
        self._rows = evidence.sample_counted(_ROWS_FITTED)
        words = evidence.words[self._rows]
        holders = words.sum(axis=0)
        commonest = np.argsort(-holders, kind="stable")[: min(_VOCABULARY, (holders > 1).sum())]
        self._tokens = np.sort(commonest)
        self._holders = holders[self._tokens]
        self._is_visible = np.ones(len(self._tokens), dtype=bool)
        rarity = np.log((len(self._rows) + 1) / (self._holders + 1))
        self._word_weights = words[:, self._tokens].multiply(rarity).tocsr()

        # The words of the rows come first, and then any others that describe a cue.
        spelt = [evidence.vocabulary.tokens[token] for token in self._tokens]
        spelt += [word for cue in cues for word in _words_to_judge(cue)]
        self._places = {word: place for place, word in enumerate(dict.fromkeys(spelt))}
        texts = list(chain.from_iterable(evidence.table.sample(_ROWS_READ).texts))
        vectors = word_vectors(encoder, list(self._places), texts)
        self._vectors = normalize(vectors - vectors.mean(axis=0))

    def hide(self, cue: Candidate) -> None:
        """Leaves a known shortcut's words out of every later fit, since they would dwarf the real signal."""
        self._is_visible = self._visible_without(cue)

    def meaning_of(self, cue: Candidate) -> float | None:
        """Returns how far its words should point to its labels, in standard deviations of all words' scores.

        It is None if the cue has no words to judge.
        """
        places = [self._places[word] for word in dict.fromkeys(_words_to_judge(cue))]
        common = np.flatnonzero((self._holders >= _ROWS_OF_A_COMMON_WORD) & self._is_visible)
        has_cue = cue.rows[self._rows]
        if not places or len(common) < 2 or has_cue.all() or not has_cue.any():
            return None
        scores = self._word_scores(has_cue, self._visible_without(cue))
        holders = np.pad(self._holders, (0, len(scores) - len(self._holders)))
        own_score = np.average(scores[places], weights=np.sqrt(holders[places] + 1))
        return float((own_score - scores[common].mean()) / max(scores[common].std(), 1e-12))

    def _visible_without(self, cue: Candidate) -> np.ndarray:
        return self._is_visible & ~np.isin(self._tokens, np.asarray(cue.own_words))

    def _word_scores(self, has_cue: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
        """Returns how far each word points to the labels of the rows with the cue, going by the visible words."""
        labels = self._evidence.labels[self._rows]
        one_hot = labels[:, None] == np.arange(labels.max() + 1)
        targets = one_hot @ (one_hot[has_cue].mean(axis=0) - one_hot[~has_cue].mean(axis=0))
        features = normalize(self._word_weights @ (self._vectors[: len(is_visible)] * is_visible[:, None]))

        # Words that merely come with the cue must earn no weight. Where it all but equals the label, they have to.
        sides = (has_cue, ~has_cue)
        variance_within = sum(targets[side].var() * side.mean() for side in sides)
        if variance_within / max(targets.var(), 1e-12) >= _LEAST_VARIANCE_LEFT:
            for side in sides:
                features[side] -= features[side].mean(axis=0)
        else:
            features -= features.mean(axis=0)

        ridge = len(features) / _ROWS_PER_UNIT_OF_RIDGE * np.eye(features.shape[1])
        return self._vectors @ np.linalg.solve(features.T @ features + ridge, features.T @ targets)


def _words_to_judge(cue: Candidate) -> list[str]:
    """Returns the words of a cue that could mean something: of "a great deal", "great" and "deal"."""
    words = []
    for phrase in cue.words:
        # In a script without spaces, a letter alone means little.
        words += words_of(phrase) if " " in phrase else [phrase.lower()]
    content_words = [word for word in words if word not in cue.evidence.function_words]
    return content_words or words
