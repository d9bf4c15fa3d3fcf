"""Tests what every kind proposes, orders the rest by strength and suspicion, and merges those that are one cue."""

from msft_trainer.auditing.suspicion import ContextReader
from msft_trainer.shortcuts import KINDS, Shortcut
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, Candidate
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence

_MIN_STRENGTH = 0.002


class _Stated(Candidate):
    """From a kind that says only where its cue is. Whoever wrote it knows the data better than a search does."""

    def claim_to_replace(self, other: Candidate) -> float:
        return 3 * (self.strength >= NEARLY_AS_STRONG * other.strength and self.explains(other))


def select(evidence: Evidence, limit: int) -> list[Candidate]:
    waiting, kept = _significant(evidence, [kind for kind in KINDS.values() if kind.searches_first]), list[Candidate]()
    evidence.hidden = [each.shortcut for each in waiting]
    waiting += _significant(evidence, [kind for kind in KINDS.values() if not kind.searches_first])
    reader = ContextReader(evidence)
    for candidate in waiting:
        reader.read(candidate)
    for candidate in _ranked(waiting):
        if candidate in waiting:
            waiting = candidate.without_its_parts(_ranked(waiting))
    waiting = _ranked(waiting)
    while waiting:
        candidate = waiting.pop(0)
        if leader := next((leader for leader in kept if leader.absorbs(candidate)), None):
            leader.merged.append(candidate)
        elif len(kept) < limit:
            claims = {other: claim for other in waiting if (claim := other.claim_to_replace(candidate))}
            if better := max(claims, key=claims.__getitem__, default=None):
                waiting.remove(better)
                better.merged.append(candidate)
                better.inherited_score = 0 if better.is_hard_to_remove else candidate.score
            kept.append(better or candidate)
    return _ranked(kept)


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Of two that mark the same rows, the one with words of its own says more."""
    return sorted(candidates, key=lambda candidate: (-round(candidate.score, 9), not candidate.own_words))


def _significant(evidence: Evidence, kinds: list[type[Shortcut]]) -> list[Candidate]:
    proposed = [each for kind in kinds for each in kind.propose(evidence)]
    candidates = [each for each in proposed if isinstance(each, Candidate)]
    untested = [each.fitted(evidence.table) for each in proposed if isinstance(each, Shortcut)]
    for shortcut in untested:
        rows = shortcut.holders(evidence.table)
        p_value = evidence.adjusted(evidence.test_groups(rows), len(untested))
        candidates.append(_Stated(shortcut, evidence, rows, p_value))
    return [each for each in candidates if each.p_value < FALSE_ALARM_RATE and each.strength >= _MIN_STRENGTH]
