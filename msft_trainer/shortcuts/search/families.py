"""Gathers interchangeable phrases: they lean to the same labels, and a row that has one rarely has another."""

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from msft_trainer.evaluation.contingency import g_statistic
from msft_trainer.shortcuts.search.evidence import Evidence

_SEEDS = 32
_MEETING_RATE = 0.1
"""How often interchangeable phrases share a row, as a share of what chance would give."""


def rival_sets(matrix: sparse.csr_array) -> list[list[int]]:
    """Sets of columns that all but never share a row. Labels play no part, so each set can be tested as one cue."""
    rows = matrix.sum(axis=0)
    avoidance = _avoidance(matrix, np.outer(rows, rows) / matrix.shape[0])
    bar = np.log(matrix.shape[1]) + 1
    found: list[list[int]] = []
    for seed in np.argsort(-np.sort(avoidance, axis=1)[:, -3:].sum(axis=1), kind="stable")[:_SEEDS].tolist():
        if any(seed in members for members in found):
            continue
        members = [seed]
        while True:
            fits = avoidance[members].sum(axis=0)
            fits[members] = -np.inf
            # One pair alone seldom clears the bar, so the first members are taken on trust.
            if fits.max() <= (bar if len(members) > 2 else 0):
                break
            members.append(int(fits.argmax()))
        if len(members) > 2 and avoidance[members][:, members].sum(axis=1).min() > bar:
            found.append(members)
    return found


def _avoidance(matrix: sparse.csr_array, chance_meetings: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio that each pair is interchangeable, under a Poisson count of shared rows."""
    avoidance = (matrix.T @ matrix).toarray() * np.log(_MEETING_RATE) + (1 - _MEETING_RATE) * chance_meetings
    np.fill_diagonal(avoidance, 0)
    return avoidance


class Pool:
    """Candidate phrases, as the columns of `matrix`."""

    def __init__(self, evidence: Evidence, matrix: sparse.csc_array) -> None:
        self.counts = evidence.counts(matrix)
        self.base = (evidence.label_counts + 0.5) / (evidence.label_counts + 0.5).sum()
        counted = matrix.tocsr()[evidence.counted]
        self.avoidance = _avoidance(counted, (self.counts / np.maximum(evidence.label_counts, 1)) @ self.counts.T)
        # Among many candidates, one fits by luck unless the bar rises with their number.
        self.bar = np.log(max(matrix.shape[1], 1)) + 1

    def families(self, seeds: np.ndarray, *, exclusive: bool) -> list[list[int]]:
        """Grow a family from each of the first seeds that is in none yet."""
        found: list[list[int]] = []
        for seed in seeds[:_SEEDS].tolist():
            if not any(seed in family for family in found) and len(family := self._grow(seed, exclusive)) > 1:
                found.append(family)
        return found

    def avoid_each_other(self, members: list[int]) -> bool:
        return bool(self.avoidance[np.ix_(members, members)].sum() / 2 > self.bar * (len(members) - 1))

    def _grow(self, seed: int, exclusive: bool) -> list[int]:
        members, everyone = [seed], np.arange(len(self.counts))
        while True:
            fits = self._fit(everyone, members, exclusive)
            fits[members] = -np.inf
            if fits.max() < self.bar:
                break
            members.append(int(fits.argmax()))
        return self.pruned(members, exclusive=exclusive)

    def pruned(self, members: list[int], *, exclusive: bool) -> list[int]:
        """Early members joined on little evidence, so each is judged again by all the others."""
        for member in members[:]:
            others = [other for other in members if other != member]
            if others and self._fit(np.array([member]), others, exclusive)[0] < self.bar:
                members = others
        return sorted(members, key=lambda member: -self.counts[member].sum())

    def _fit(self, candidates: np.ndarray, members: list[int], exclusive: bool) -> np.ndarray:
        """The log-likelihood ratio that each candidate is one more member."""
        counts, pooled = self.counts[candidates], self.counts[members].sum(axis=0)
        leaning = counts @ np.log((pooled + 2 * self.base) / (pooled.sum() + 2) / self.base)
        avoidance = self.avoidance[:, members][candidates].sum(axis=1) * exclusive
        misfit = g_statistic(np.stack([counts, np.broadcast_to(pooled, counts.shape)], axis=1))
        # Natural uses of a planted phrase blur its leaning, so a misfit counts only once it outweighs the evidence.
        alike = misfit < np.maximum(chdtri(len(self.base) - 1, 1e-3), leaning)
        return np.where(alike & (leaning > 0) & (avoidance > -2), leaning + avoidance, -np.inf)
