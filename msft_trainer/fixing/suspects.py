"""What a fix may treat: the words that the user named, and the audit's findings."""

from collections.abc import Sequence

import numpy as np

from msft_trainer.auditing.production import Comparison, can_break, verdict_of
from msft_trainer.auditing.results import BREAKS, HOLDS, AuditSummary, Finding
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.fixing.results import Suspect
from msft_trainer.labelling.evidence import Evidence
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.recipe import Recipe
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import chosen
from msft_trainer.shortcuts.candidate import SHORTCUT
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import scattered_words

_MOST_BROKEN = 3


def suspects_of(
    findings: list[Finding], picked: Sequence[int], left: Sequence[int], named: ChosenMethods
) -> list[Suspect]:
    """Returns the cues that the user named, and then the audit's. `picked` and `left` are numbers of findings."""
    chosen(findings, [*picked, *left], "The audit")
    if both := {*picked} & {*left}:
        raise UsageError(f"Cue {min(both)} is in both --findings and --leave. Keep it in one.")
    typed = [*scattered_words(named.shortcuts or [], named.word_lists or []), *named_patterns(named.patterns)]
    return [*map(_named_suspect, typed), *(_found_suspect(each, each.number in picked) for each in findings)]


def _named_suspect(cue: Shortcut) -> Suspect:
    return Suspect(cue.title, cue.kind, cue.words, "named", None, cue.method, is_named=True, shortcut=cue)


def _found_suspect(finding: Finding, is_named: bool) -> Suspect:
    return Suspect(
        title=finding.title,
        kind=finding.kind,
        words=finding.words,
        verdict=finding.verdict,
        finding=finding.number,
        method=finding.shortcut.method,
        is_named=is_named,
        shortcut=finding.shortcut,
        production=finding.production,
    )


def named_twice(suspects: list[Suspect]) -> list[int]:
    """Returns the numbers of the findings whose words the user has typed too. Only the typed ones are treated."""
    typed = {word.casefold() for each in suspects if each.finding is None for word in each.words}
    found = [each for each in suspects if each.words and not each.is_named]
    return [each.finding for each in found if each.finding and typed.issuperset(map(str.casefold, each.words))]


def is_shortcut_in_training(suspect: Suspect) -> bool:
    """Returns whether the training rows alone make it a shortcut, and production does not speak for it."""
    if suspect.production is None:
        return suspect.verdict == SHORTCUT
    return suspect.production.verdict_before == SHORTCUT and suspect.production.verdict != HOLDS


def note_methods(suspects: list[Suspect], recipe: Recipe, *, is_users_choice: bool) -> None:
    """Sets each suspect's `method` to the one that this recipe treats it with."""
    used = "+".join(name for name in recipe.method.method or [] if name != "adapt")
    own = {each.title: each.method for each in recipe.method.treated}
    for suspect in suspects:
        suspect.method = used if is_users_choice else own[suspect.shortcut.title]


class BreakingCues:
    """Tells from some of the labelled rows which cues to treat. A fold may not use the labels that will score it."""

    def __init__(
        self,
        wanted: list[Suspect],
        others: list[Suspect],
        audit: AuditSummary | None,
        train: Table | None,
        evidence: Evidence,
    ) -> None:
        """`wanted` are treated in any case, and the `others` if they break."""
        self._wanted = wanted
        self._weights = evidence.weights
        # Separate sources differ in so many ways that treating a few cues adds nothing to the rows themselves.
        self._has_sources = audit is not None and bool(audit.source_cues)
        self._comparisons: dict[Suspect, Comparison] = {}
        if audit is None or train is None:
            return
        by_number = {each.finding: each for each in (*wanted, *others)}
        for finding in sorted(filter(can_break, audit.findings), key=lambda each: -each.strength):
            if suspect := by_number.get(finding.number):
                self._comparisons[suspect] = Comparison(suspect.shortcut, train, evidence.table, evidence.task.target)

    def breaking(self, seen: np.ndarray) -> list[Suspect]:
        """Returns the strongest cues that break, given the indices of the labelled rows that may be used."""
        rows = seen[self._weights[seen] > 0]
        weights = self._weights[rows]
        broken = [each for each, cue in self._comparisons.items() if verdict_of(cue.kept(rows, weights)) == BREAKS]
        return broken[:_MOST_BROKEN]

    def to_treat(self, seen: np.ndarray) -> list[Suspect]:
        """Returns the cues to treat, given the indices of the labelled rows that may be used."""
        if self._has_sources:
            return self._wanted
        return list(dict.fromkeys([*self._wanted, *self.breaking(seen)]))
