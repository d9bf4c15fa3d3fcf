"""What a fix may treat: the words that the user named, and the audit's findings."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from msft_trainer.auditing.production import Comparison, can_break, verdict_of
from msft_trainer.auditing.results import BREAKS, HOLDS, Finding
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.fixing.results import Suspect
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts import Wording
from msft_trainer.shortcuts.audit_file import chosen
from msft_trainer.shortcuts.candidate import SHORTCUT
from msft_trainer.shortcuts.pattern import named_patterns
from msft_trainer.shortcuts.word_lists import WordList, word_list

_MOST_BROKEN = 3


def suspects_of(
    findings: list[Finding], picked: Sequence[int], left: Sequence[int], named: ChosenMethods
) -> list[Suspect]:
    chosen(findings, [*picked, *left], "The audit")
    if both := {*picked} & {*left}:
        raise UsageError(f"Cue {min(both)} is in both --findings and --leave. Keep it in one.")
    lists: list[Wording] = [word_list(name) for name in named.word_lists or []]
    if typed := [phrase for phrase in named.shortcuts or [] if not any(phrase in each.phrases for each in lists)]:
        lists.insert(0, Wording(phrases=typed, method=WordList.method, place="anywhere"))
    given = [*lists, *named_patterns(named.patterns)]
    suspects = [Suspect(each.title, each.kind, each.words, "named", None, each.method, True, each) for each in given]
    for each in findings:
        own = Suspect(
            each.title, each.kind, each.words, each.verdict, each.number, each.shortcut.method, False, each.shortcut
        )
        suspects.append(replace(own, is_named=each.number in picked, production=each.production))
    return suspects


def is_shortcut_in_training(suspect: Suspect) -> bool:
    """Whether the training rows alone make it one, and production does not speak for it."""
    if suspect.production is None:
        return suspect.verdict == SHORTCUT
    return suspect.production.verdict_before == SHORTCUT and suspect.production.verdict != HOLDS


def breaking(
    suspects: Sequence[Suspect], findings: Sequence[Finding], splits: Splits, labelled: Table
) -> Callable[[np.ndarray], list[Suspect]]:
    """Tells from some of the labelled rows which suspects break, the strongest first."""
    strongest = sorted(filter(can_break, findings), key=lambda finding: -finding.strength)
    compared = {
        suspect: Comparison(suspect.shortcut, splits.tables["train"], labelled, splits.target)
        for finding in strongest
        for suspect in suspects
        if suspect.finding == finding.number
    }
    return lambda rows: [each for each, cue in compared.items() if verdict_of(cue.kept(rows)) == BREAKS][:_MOST_BROKEN]
