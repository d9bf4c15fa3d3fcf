"""Tests what every kind proposes, orders the rest by strength and suspicion, and merges those that are one cue."""

from collections.abc import Sequence

from msft_trainer.auditing.context import ContextReader
from msft_trainer.shortcuts import KINDS, Shortcut
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, Candidate
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.tasks import Task

_MIN_STRENGTH = 0.002
_CLAIM_OF_A_STATED_CUE = 3


class _Stated(Candidate):
    """From a kind that says only where its cue is. Whoever wrote it knows the data better than a search does."""

    def claim_to_replace(self, other: Candidate) -> float:
        if self.strength >= NEARLY_AS_STRONG * other.strength and self.explains(other):
            return _CLAIM_OF_A_STATED_CUE
        return 0


def select(task: Task, evidence: Evidence, limit: int) -> list[Candidate]:
    """Returns at most `limit` distinct cues that go with the label, from the highest score down."""
    kinds = task.searched_kinds(list(KINDS.values()))
    first_kinds = [kind for kind in kinds if kind.searches_first]
    other_kinds = [kind for kind in kinds if not kind.searches_first]
    candidates = _significant([*task.own_candidates(evidence), *_proposed(evidence, first_kinds)])
    evidence.hidden = [candidate.shortcut for candidate in candidates]
    candidates += _significant(_proposed(evidence, other_kinds))

    reader = ContextReader(evidence)
    for candidate in candidates:
        reader.read(candidate)
    for candidate in _ranked(candidates):
        if candidate in candidates:
            candidates = candidate.without_its_parts(_ranked(candidates))
    return _ranked(_merged(_ranked(candidates), limit))


def _proposed(evidence: Evidence, kinds: Sequence[type[Shortcut]]) -> list[Candidate]:
    """Returns the cues of these kinds, and tests those that their kind has left untested."""
    proposals = [proposal for kind in kinds for proposal in kind.propose(evidence)]
    candidates = [proposal for proposal in proposals if isinstance(proposal, Candidate)]
    untested = [proposal.fitted(evidence.table) for proposal in proposals if isinstance(proposal, Shortcut)]
    for shortcut in untested:
        rows = shortcut.holders(evidence.table)
        p_value = evidence.adjusted(evidence.test_groups(rows), len(untested))
        candidates.append(_Stated(shortcut, evidence, rows, p_value))
    return candidates


def _significant(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [each for each in candidates if each.p_value < FALSE_ALARM_RATE and each.strength >= _MIN_STRENGTH]


def _ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Returns them from the highest score down. Of two equals, the one with words of its own says more."""
    return sorted(candidates, key=lambda candidate: (-round(candidate.score, 9), not candidate.own_words))


def _merged(ranked: Sequence[Candidate], limit: int) -> list[Candidate]:
    """Returns at most `limit` of the candidates, each with the others that are the same cue in its `merged`."""
    waiting = list(ranked)
    kept: list[Candidate] = []
    while waiting:
        candidate = waiting.pop(0)
        leader = next((each for each in kept if each.absorbs(candidate)), None)
        if leader is not None:
            leader.merged.append(candidate)
            continue
        if len(kept) == limit:
            continue
        replacement = _replacement(candidate, waiting)
        if replacement is None:
            kept.append(candidate)
            continue
        waiting.remove(replacement)
        replacement.merged.append(candidate)
        replacement.inherited_score = 0 if replacement.is_hard_to_remove else candidate.score
        kept.append(replacement)
    return kept


def _replacement(candidate: Candidate, weaker: Sequence[Candidate]) -> Candidate | None:
    """Returns the weaker candidate that best names the cause of this one, if any does."""
    claims = {other: other.claim_to_replace(candidate) for other in weaker}
    return max((other for other in weaker if claims[other]), key=claims.__getitem__, default=None)
