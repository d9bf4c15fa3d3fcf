"""Gathers interchangeable phrases: they lean to the same labels, and a row that has one rarely has another.

The avoidance of two phrases is the log-likelihood ratio that they are interchangeable, going by how seldom they meet.
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from msft_trainer.evaluation.contingency import g_statistic
from msft_trainer.shortcuts.search.evidence import Evidence

MIN_RIVALS = 3
"""The size of the smallest set of rivals. Two phrases often avoid each other for reasons of grammar."""
_SEEDS = 32  # Bounds the time. Any member of a family can seed it.
_MEETING_RATE = 0.1  # How often interchangeable phrases share a row, as a share of what chance would give.
_ROWS_ADDED_PER_LABEL = 0.5  # So that no label has a share of 0.
_PRIOR_ROWS = 2  # Draws a small family's shares of the labels towards those of all rows.
_MISFIT_P_VALUE = 1e-3  # A candidate whose labels differ this clearly from the family's is no member.
_MIN_AVOIDANCE = -2  # Leaves a little room for a member that meets the others by accident.


def rival_sets(matrix: sparse.csr_array) -> list[list[int]]:
    """Returns sets of columns that hardly ever share a row. Labels play no part, so each can be tested as one cue."""
    num_rows, num_phrases = matrix.shape
    rows_per_phrase = matrix.sum(axis=0)
    chance_meetings = np.outer(rows_per_phrase, rows_per_phrase) / num_rows
    avoidance = _avoidance(matrix, chance_meetings)
    bar = _bar(num_phrases)

    closest_rivals = np.sort(avoidance, axis=1)[:, -MIN_RIVALS:]
    seeds = np.argsort(-closest_rivals.sum(axis=1), kind="stable")[:_SEEDS]
    found: list[list[int]] = []
    for seed in seeds.tolist():
        if any(seed in members for members in found):
            continue
        members = _grow_rivals(seed, avoidance, bar)
        weakest_fit = avoidance[members][:, members].sum(axis=1).min()
        if len(members) >= MIN_RIVALS and weakest_fit > bar:
            found.append(members)
    return found


def _grow_rivals(seed: int, avoidance: np.ndarray, bar: float) -> list[int]:
    """Returns the seed and the phrases that join it, each the one that best avoids all those before."""
    members = [seed]
    while True:
        fits = avoidance[members].sum(axis=0)
        fits[members] = -np.inf
        # One pair alone seldom clears the bar, so the first members are taken on trust.
        needed = bar if len(members) >= MIN_RIVALS else 0
        if fits.max() <= needed:
            return members
        members.append(int(fits.argmax()))


def _avoidance(matrix: sparse.csr_array, chance_meetings: np.ndarray) -> np.ndarray:
    """Returns the avoidance of each pair of columns, under a Poisson count of the rows that they share."""
    meetings = (matrix.T @ matrix).toarray()
    avoidance = meetings * np.log(_MEETING_RATE) + (1 - _MEETING_RATE) * chance_meetings
    np.fill_diagonal(avoidance, 0)
    return avoidance


def _bar(num_candidates: int) -> float:
    """Returns the log-likelihood ratio that a member needs. It rises with the candidates, or one would fit by luck."""
    return np.log(max(num_candidates, 1)) + 1


class Pool:
    """The phrases from which families are grown. Each is known by its column of `matrix`.

    In the methods, `exclusive` says whether members must avoid each other, as well as lean to the same labels.
    """

    def __init__(self, evidence: Evidence, matrix: sparse.csc_array) -> None:
        self._counts = evidence.counts(matrix)
        smoothed = evidence.label_counts + _ROWS_ADDED_PER_LABEL
        self._label_shares = smoothed / smoothed.sum()

        # Phrases that lean to one label meet more often by chance, so meetings are counted label by label.
        rates = self._counts / np.maximum(evidence.label_counts, 1)
        chance_meetings = rates @ self._counts.T
        self._avoidance = _avoidance(matrix.tocsr()[evidence.counted], chance_meetings)
        self._bar = _bar(matrix.shape[1])

    def families(self, seeds: np.ndarray, *, exclusive: bool) -> list[list[int]]:
        """Returns the families that grow from the first seeds. A seed that is in one already is skipped."""
        found: list[list[int]] = []
        for seed in seeds[:_SEEDS].tolist():
            if any(seed in family for family in found):
                continue
            family = self._grow(seed, exclusive)
            if len(family) > 1:
                found.append(family)
        return found

    def avoid_each_other(self, members: list[int]) -> bool:
        """Whether their avoidance alone shows them to be a family."""
        each_pair_once = self._avoidance[np.ix_(members, members)].sum() / 2
        return bool(each_pair_once > self._bar * (len(members) - 1))

    def pruned(self, members: list[int], *, exclusive: bool) -> list[int]:
        """Returns the members that fit all the others, the commonest first. Early ones joined on little evidence."""
        kept = members
        for member in members:
            others = [other for other in kept if other != member]
            if not others:
                break
            (fit,) = self._fits(np.array([member]), others, exclusive)
            if fit < self._bar:
                kept = others
        return sorted(kept, key=lambda member: -self._counts[member].sum())

    def _grow(self, seed: int, exclusive: bool) -> list[int]:
        """Adds the best-fitting phrase to the seed for as long as one clears the bar."""
        members = [seed]
        candidates = np.arange(len(self._counts))
        while True:
            fits = self._fits(candidates, members, exclusive)
            fits[members] = -np.inf
            if fits.max() < self._bar:
                return self.pruned(members, exclusive=exclusive)
            members.append(int(fits.argmax()))

    def _fits(self, candidates: np.ndarray, members: list[int], exclusive: bool) -> np.ndarray:
        """Returns the log-likelihood ratio that each candidate is one more member, or -inf if it cannot be."""
        counts = self._counts[candidates]
        family_counts = self._counts[members].sum(axis=0)
        smoothed = family_counts + _PRIOR_ROWS * self._label_shares
        family_shares = smoothed / (family_counts.sum() + _PRIOR_ROWS)
        leaning = counts @ np.log(family_shares / self._label_shares)

        avoidance = np.zeros(len(candidates))
        if exclusive:
            avoidance = self._avoidance[:, members][candidates].sum(axis=1)

        tables = np.stack([counts, np.broadcast_to(family_counts, counts.shape)], axis=1)
        clear_misfit = chdtri(len(self._label_shares) - 1, _MISFIT_P_VALUE)
        # Natural uses of a planted phrase blur its leaning, so a misfit counts only once it outweighs the evidence.
        is_alike = g_statistic(tables) < np.maximum(clear_misfit, leaning)

        may_join = is_alike & (leaning > 0) & (avoidance > _MIN_AVOIDANCE)
        return np.where(may_join, leaning + avoidance, -np.inf)
