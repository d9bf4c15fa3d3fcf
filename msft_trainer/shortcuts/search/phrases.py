"""Words, phrases and families of interchangeable phrases."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.shortcuts.search.families import MIN_RIVALS, Pool, rival_sets
from msft_trainer.shortcuts.search.ngrams import MAX_WORDS, Ngrams, find_ngrams
from msft_trainer.shortcuts.search.seams import Seams
from msft_trainer.shortcuts.search.text_column import TextColumn, Tokens, holders, incidence, rows_holding

_PHRASES_RANKED = 80  # Real signals fill the top of the list, so it is several times as long as a report.
_POOL_SIZE = 400  # Every pair in a pool is compared, so its size bounds the time.
_POOL_P_VALUE = 1e-3  # A member of a family need not be significant alone.
_RIVAL_POOL_SIZE = 800  # Larger, since no label helps to narrow it.
_RIVAL_SAMPLE_ROWS = 10_000  # Bounds the time.
_MAX_RIVAL_SHARE = 0.35  # Three rivals that are equally common fill a third of the rows each.
_MAX_FUNCTION_WORD_LETTERS = 3  # A longer one, such as "anyway", can be a member.
_SHARED_WORD_ROWS = 2  # A word with under this many times a family's rows is seldom used outside it.

_MIN_ASIDE_ROWS = 3  # Low, since asides are tested together.
_ASIDE_TESTS = 3 * 3  # Three places in a sentence, and three tests of each.
_FREELY_CHOSEN_MEMBERS = 3  # An aside's family is charged for the choice of this many, since the rest follow.
_MOST_OF_A_FAMILY = 0.9  # A phrase with this share of a family's rows is the cue by itself.

_Tested = tuple[np.ndarray, float]
"""The indices of some phrases in their `Ngrams`, and their adjusted p-value as one cue."""


class Family(NamedTuple):
    """One phrase, or several that stand for one another."""

    phrases: list[Tokens]
    rows: np.ndarray
    p_value: float
    removability: float


def find_families(evidence: Evidence, column: TextColumn) -> Iterator[Family]:
    """Yields the phrases, and the families of phrases, that go with the label by more than chance."""
    ngrams = evidence.shared(find_ngrams, column)
    seams = Seams(column, evidence.rng())
    tested = [*_telling_phrases(evidence, ngrams), *_rivals(evidence, ngrams)]
    for indices, p_value in tested:
        if p_value >= FALSE_ALARM_RATE:
            continue
        members = list(indices)
        if len(members) > 1:
            widened = [ngrams.widened(member) for member in members]
            members = list(dict.fromkeys(widened))
        phrases = [ngrams.tokens(member) for member in members]
        rows = holders(ngrams.matrix, members)
        if not _is_one_word(column, phrases, rows):
            yield Family(phrases, rows, p_value, seams.removability(phrases))
    yield from _asides(evidence, column)


def _is_one_word(column: TextColumn, phrases: list[Tokens], rows: np.ndarray) -> bool:
    """Whether a family, such as "so good" and "very good", is only the uses of the word that they share."""
    if len(phrases) < 2:
        return False
    shared = set(phrases[0]).intersection(*phrases[1:])
    if not shared:
        return False
    rows_per_word = column.words[:, list(shared)].sum(axis=0)
    return rows_per_word.min() < _SHARED_WORD_ROWS * rows.sum()


def _telling_phrases(evidence: Evidence, ngrams: Ngrams) -> Iterator[_Tested]:
    """Yields the phrases that stand out one by one, and then the families that grow from them."""
    p_values, information = evidence.test_features(ngrams.matrix)
    # A phrase that is a clause of its own counts up to double, since it is more likely to have been added.
    priority = information * (1 + ngrams.whole_clause_shares)
    order = np.argsort(-priority, kind="stable")
    plausible = order[p_values[order] < _POOL_P_VALUE][:_POOL_SIZE]
    adjusted = np.array([evidence.adjusted(p_values[index], len(p_values)) for index in plausible])
    significant = np.flatnonzero(adjusted < FALSE_ALARM_RATE)
    for index in significant[:_PHRASES_RANKED]:
        yield plausible[[index]], adjusted[index]

    is_eligible = _may_be_members(evidence, ngrams, plausible)
    plausible = plausible[is_eligible]
    adjusted = adjusted[is_eligible]
    pool = Pool(evidence, ngrams.matrix[:, plausible])
    seeds = np.flatnonzero(adjusted < FALSE_ALARM_RATE)
    for family in pool.families(seeds, exclusive=True):
        # Anywhere in a sentence, only avoiding each other tells a family from a list of real signals.
        if pool.avoid_each_other(family):
            yield plausible[family], adjusted[family].min()


def _rivals(evidence: Evidence, ngrams: Ngrams) -> Iterator[_Tested]:
    """Yields families whose members are too weak to stand out, but common enough to be seen avoiding each other."""
    possible = np.flatnonzero(ngrams.row_counts < _MAX_RIVAL_SHARE * len(evidence))
    order = np.argsort(-ngrams.row_counts[possible], kind="stable")
    common = possible[order[:_RIVAL_POOL_SIZE]]
    common = common[_may_be_members(evidence, ngrams, common)]
    if len(common) < MIN_RIVALS:
        return

    sample = evidence.sample_counted(_RIVAL_SAMPLE_ROWS)
    sets = rival_sets(ngrams.matrix[:, common].tocsr()[sample])
    for rivals in sets:
        members = common[rivals]
        rows = holders(ngrams.matrix, members)
        p_value = evidence.adjusted(evidence.test_groups(rows), len(sets))
        pool = Pool(evidence, ngrams.matrix[:, members])
        kept = pool.pruned(list(range(len(members))), exclusive=True)
        if len(kept) >= MIN_RIVALS:
            yield members[kept], p_value


def _may_be_members(evidence: Evidence, ngrams: Ngrams, indices: np.ndarray) -> np.ndarray:
    """Returns whether each phrase may join a family. "The" and "for the" only stand in for longer phrases."""

    def has_content(word: str) -> bool:
        return len(word) > _MAX_FUNCTION_WORD_LETTERS or word not in evidence.function_words

    allowed = []
    for index in indices:
        words = evidence.vocabulary.spell(ngrams.tokens(index)).split()
        allowed.append(any(has_content(word) for word in words))
    return np.array(allowed, dtype=bool)


def _asides(evidence: Evidence, column: TextColumn) -> Iterator[Family]:
    """Yields families of whole clauses that open a sentence, follow within one, or are one.

    The clauses in one such place are tested together, so a family is found even if each member is too rare to be.
    """
    starts, ends = column.clauses
    sentences = column.token_sentences[starts]
    is_first = np.diff(sentences, prepend=-1) > 0
    is_last = np.diff(sentences, append=-1) != 0
    places = (is_first & ~is_last, ~is_first, is_first & is_last)

    is_short = ends - starts <= MAX_WORDS
    phrases, ids = column.number_runs(starts[is_short], ends[is_short])
    clause_rows = column.token_rows[starts[is_short]]
    # The place picks the candidates. Their rows are counted in any place, or the place itself would be the cue.
    anywhere = incidence(clause_rows, ids, len(evidence), len(phrases)).tocsc()
    for place in places:
        is_here = place[is_short]
        here = incidence(clause_rows[is_here], ids[is_here], len(evidence), len(phrases))
        row_counts = here.T @ evidence.counted
        pool_size = min(_POOL_SIZE, (row_counts >= _MIN_ASIDE_ROWS).sum())
        if pool_size == 0:
            continue
        commonest = np.argsort(-row_counts, kind="stable")[:pool_size]
        clauses = [phrases[index] for index in commonest]
        yield from _clause_families(evidence, clauses, anywhere[:, commonest])


def _clause_families(evidence: Evidence, clauses: list[Tokens], matrix: sparse.csc_array) -> Iterator[Family]:
    """Yields the families among these clauses, which are the columns of `matrix`, the commonest first."""
    p_values, information = evidence.test_features(matrix)
    clause_of_row = _first_column_held(matrix)
    which_clause = evidence.test_groups(clause_of_row)
    any_clause = evidence.test_groups(clause_of_row > 0)
    best_clause = p_values.min() * len(clauses)
    place_p_value = evidence.adjusted(min(which_clause, any_clause, best_clause), _ASIDE_TESTS)
    if place_p_value >= FALSE_ALARM_RATE:
        return

    pool = Pool(evidence, matrix)
    seeds = np.argsort(-information, kind="stable")
    families = pool.families(seeds, exclusive=True)
    if not families:
        families = pool.families(seeds, exclusive=False)
    for family in families:
        rows = holders(matrix, family)
        # Another family may be why the place passed, so this one must also stand out among all of its size.
        possible_families = len(clauses) ** min(len(family), _FREELY_CHOSEN_MEMBERS)
        p_value = evidence.adjusted(evidence.test_groups(rows), possible_families)
        # Where one phrase is nearly all of it, the others are real signals that happen to lean the same way.
        is_one_phrase = matrix[:, family].sum(axis=0).max() >= _MOST_OF_A_FAMILY * rows.sum()
        if p_value < FALSE_ALARM_RATE and not is_one_phrase:
            phrases = [clauses[member] for member in family]
            yield Family(phrases, rows, max(place_p_value, p_value), removability=1.0)


def _first_column_held(matrix: sparse.csc_array) -> np.ndarray:
    """Returns the first column that each row holds, counted from 1, or 0 if it holds none."""
    first = np.zeros(matrix.shape[0], dtype=np.intp)
    for column in reversed(range(matrix.shape[1])):
        first[rows_holding(matrix, column)] = column + 1
    return first
