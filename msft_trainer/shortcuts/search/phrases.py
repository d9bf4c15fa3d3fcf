"""Words, phrases and families of interchangeable phrases."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.families import Pool, rival_sets
from msft_trainer.shortcuts.search.ngrams import MAX_WORDS, Ngrams, find_ngrams
from msft_trainer.shortcuts.search.seams import Seams
from msft_trainer.shortcuts.search.text_column import TextColumn, holders, incidence

_PHRASES_RANKED = 80
_POOL_SIZE = 400
_POOL_P_VALUE = 1e-3
_RIVAL_POOL_SIZE = 800
_RIVAL_SAMPLE_ROWS = 10_000
_MAX_RIVAL_SHARE = 0.35
_MOST_OF_A_FAMILY = 0.9
_MIN_ASIDE_ROWS = 3
_ASIDE_TESTS = 3 * 3

Tokens = tuple[int, ...]


class Family(NamedTuple):
    """One phrase, or several that stand for one another."""

    phrases: list[Tokens]
    rows: np.ndarray
    p_value: float
    removability: float


def find_families(evidence: Evidence, text_column: TextColumn) -> Iterator[Family]:
    ngrams, seams = evidence.shared(find_ngrams, text_column), Seams(text_column, evidence.rng())
    for found, p_value in (*_phrases(evidence, ngrams), *_rivals(evidence, ngrams)):
        if p_value < FALSE_ALARM_RATE:
            members = list(dict.fromkeys(map(ngrams.widened, found))) if len(found) > 1 else list(found)
            phrases, rows = [ngrams.tokens(member) for member in members], holders(ngrams.matrix, members)
            if not _is_one_word(text_column, phrases, rows):
                yield Family(phrases, rows, p_value, seams.removability(phrases))
    yield from _asides(evidence, text_column)


def _is_one_word(text_column: TextColumn, phrases: list[Tokens], rows: np.ndarray) -> bool:
    """Whether a family, such as "so good" and "very good", is only the uses of the word that they share."""
    shared = list(set.intersection(*map(set, phrases))) if len(phrases) > 1 else []
    return bool(shared) and text_column.words[:, shared].sum(axis=0).min() < 2 * rows.sum()


def _phrases(evidence: Evidence, ngrams: Ngrams) -> Iterator[tuple[np.ndarray, float]]:
    """Phrases that stand out one by one, and the families that grow from them."""
    p_values, information = evidence.test_features(ngrams.matrix)
    order = np.argsort(-information * (1 + ngrams.apart), kind="stable")
    plausible = order[p_values[order] < _POOL_P_VALUE][:_POOL_SIZE]
    adjusted = np.array([evidence.adjusted(p_values[index], len(p_values)) for index in plausible])
    passed = np.flatnonzero(adjusted < FALSE_ALARM_RATE)
    yield from ((plausible[[index]], adjusted[index]) for index in passed[:_PHRASES_RANKED])
    # Anywhere in a sentence, only avoiding each other tells a family from a list of real signals.
    eligible = _may_be_members(evidence, ngrams, plausible)
    plausible, adjusted = plausible[eligible], adjusted[eligible]
    pool = Pool(evidence, ngrams.matrix[:, plausible])
    for family in pool.families(np.flatnonzero(adjusted < FALSE_ALARM_RATE), exclusive=True):
        if pool.avoid_each_other(family):
            yield plausible[family], adjusted[family].min()


def _rivals(evidence: Evidence, ngrams: Ngrams) -> Iterator[tuple[np.ndarray, float]]:
    """Families whose members are too weak to stand out, but common enough to be seen avoiding each other."""
    rows = np.diff(ngrams.matrix.indptr)
    common = np.flatnonzero(rows < _MAX_RIVAL_SHARE * len(evidence))
    common = common[np.argsort(-rows[common], kind="stable")[:_RIVAL_POOL_SIZE]]
    common = common[_may_be_members(evidence, ngrams, common)]
    if len(common) < 3:
        return
    sample = evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_RIVAL_SAMPLE_ROWS]
    sets = rival_sets(ngrams.matrix[:, common].tocsr()[sample])
    for members in (common[members] for members in sets):
        p_value = evidence.adjusted(evidence.test_groups(holders(ngrams.matrix, members)), len(sets))
        family = Pool(evidence, ngrams.matrix[:, members]).pruned(list(range(len(members))), exclusive=True)
        if len(family) > 2:
            yield members[family], p_value


def _may_be_members(evidence: Evidence, ngrams: Ngrams, indices: np.ndarray) -> np.ndarray:
    """Rules out the likes of "the" and "for the", which stand in for the phrases that hold them."""
    spelt = (ngrams.text_column.vocabulary.spell(ngrams.tokens(index)).split() for index in indices)
    return np.array(
        [any(len(word) > 3 or word not in evidence.function_words for word in words) for words in spelt], bool
    )


def _asides(evidence: Evidence, text_column: TextColumn) -> Iterator[Family]:
    """Families of whole clauses that open a sentence, follow within one, or are one.

    The clauses in one such place are tested together, so a family is found even if each member is too rare to be.
    """
    starts, ends = text_column.clauses
    sentences = text_column.token_sentences[starts]
    first, last = np.diff(sentences, prepend=-1) > 0, np.diff(sentences, append=-1) != 0
    short = ends - starts <= MAX_WORDS
    phrases, ids = text_column.number_runs(starts[short], ends[short])
    clause_rows = text_column.token_rows[starts[short]]
    # The place picks the candidates. Their rows are counted in any place, or the place itself would be the cue.
    anywhere = incidence(clause_rows, ids, len(evidence), len(phrases)).tocsc()
    for place in (first & ~last, ~first, first & last):
        rows = incidence(clause_rows[place[short]], ids[place[short]], len(evidence), len(phrases)).T @ evidence.counted
        pooled = np.argsort(-rows, kind="stable")[: min(_POOL_SIZE, (rows >= _MIN_ASIDE_ROWS).sum())]
        if not len(pooled):
            continue
        matrix = anywhere[:, pooled]
        p_values, information = evidence.test_features(matrix)
        commonest = np.zeros(len(evidence), dtype=np.intp)
        for column in reversed(range(len(pooled))):
            commonest[matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]] = column + 1
        gate = min(evidence.test_groups(commonest), evidence.test_groups(commonest > 0), p_values.min() * len(pooled))
        if (p_value := evidence.adjusted(gate, _ASIDE_TESTS)) >= FALSE_ALARM_RATE:
            continue
        pool, seeds = Pool(evidence, matrix), np.argsort(-information, kind="stable")
        for family in pool.families(seeds, exclusive=True) or pool.families(seeds, exclusive=False):
            held = holders(matrix, family)
            # Another family may have opened the gate, so this one must also stand out among all of its size.
            own = evidence.adjusted(evidence.test_groups(held), len(pooled) ** min(len(family), 3))
            # Where one phrase is nearly all of it, the others are real signals that happen to lean the same way.
            if own < FALSE_ALARM_RATE and matrix[:, family].sum(axis=0).max() < _MOST_OF_A_FAMILY * held.sum():
                yield Family([phrases[pooled[member]] for member in family], held, max(p_value, own), 1.0)
