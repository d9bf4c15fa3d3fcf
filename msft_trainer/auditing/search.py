"""Runs an audit, from a task's rows or pairs to the findings."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from msft_trainer.auditing.findings import cluster_map, describe, label_counts
from msft_trainer.auditing.meaning import judge_meanings
from msft_trainer.auditing.production import judge_in_production
from msft_trainer.auditing.results import AuditSummary, Finding
from msft_trainer.auditing.selector import select
from msft_trainer.auditing.verdict import judge, source_cues
from msft_trainer.data.table import Table
from msft_trainer.shortcuts.candidate import SHORTCUT, Candidate
from msft_trainer.shortcuts.search.clusters import cluster_rows
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.tasks import Task

logger = logging.getLogger(__name__)

MAX_FINDINGS = 10
_SPARE_CUES = 10
_FEW_TEXTS = 200


class _Found(NamedTuple):
    findings: list[Finding]
    source_titles: list[str]
    encoder_notes: list[str]


def search(
    task: Task, seed: int, encoder: str, limit: int = MAX_FINDINGS, production: Table | None = None
) -> AuditSummary:
    """Returns the audit of a task.

    Args:
        task: Labelled rows, or preference pairs.
        seed: Seeds the clusters, the folds and the choice of examples.
        encoder: The model that judges what words mean, or "none".
        limit: The most findings to return.
        production: Rows like the task's `table`, from where the model is used. They change verdicts and never the
            order, so that a finding keeps its number.
    """
    evidence = task.evidence(seed)
    found = _find(task, evidence, encoder, limit)
    clustering = evidence.shared(cluster_rows, evidence)
    summary = AuditSummary(
        source=task.source,
        rows=len(task),
        text_columns=task.table.text_columns,
        label_column=", ".join(task.table.label_columns),
        labels=label_counts(evidence),
        majority_accuracy=float(np.bincount(evidence.labels).max() / len(evidence)),
        model=None,
        notes=found.encoder_notes + _notes(task, evidence),
        findings=found.findings,
        cluster_map=None if clustering is None else cluster_map(evidence, clustering),
        source_cues=found.source_titles,
        is_of_pairs=task.is_paired,
    )
    if production is not None:
        summary.production_rows = len(production.frame)
        summary.labelled_production_rows = int(production.is_labelled.sum())
        for finding in summary.findings:
            judge_in_production(finding, task.table, production, task.table_target)
    return summary


def findings_of(task: Task, seed: int, encoder: str) -> list[Finding]:
    """Returns the findings alone, for a caller that shows no audit. Any note on the encoder is logged."""
    found = _find(task, task.evidence(seed), encoder, MAX_FINDINGS)
    for note in found.encoder_notes:
        logger.warning(note)
    return found.findings


def _find(task: Task, evidence: Evidence, encoder: str, limit: int) -> _Found:
    # A lower limit must only shorten the list, and change no verdict.
    judged_count = max(limit, MAX_FINDINGS)
    cues = select(task, evidence, judged_count + _SPARE_CUES)
    encoder_notes = judge_meanings(evidence, cues, encoder)
    leading = _in_order(cues, {cue: cue.judge()[0] for cue in cues})[:judged_count]
    cues = [cue for cue in cues if cue in leading]  # Still by score, since a recount can change a verdict.
    for cue in cues:
        task.recount(cue)
    cues = [cue for cue in cues if cue.rows.any() and cue.strength]

    # The two answers of a pair often do come from different sources, and are set against each other all the same.
    sources = [] if task.is_paired else source_cues(evidence, cues)
    judgements = judge(evidence, cues, has_sources=bool(sources), is_paired=task.is_paired)
    shown = _in_order(cues, {cue: verdict for cue, (verdict, _) in judgements.items()})[:limit]
    findings = [describe(task, cue, number, judgements[cue]) for number, cue in enumerate(shown, start=1)]
    sources.sort(key=lambda cue: -cue.strength)
    return _Found(findings, [cue.shortcut.title for cue in sources], encoder_notes)


def _in_order(cues: Sequence[Candidate], verdicts: Mapping[Candidate, str]) -> list[Candidate]:
    """Returns shortcuts first, then what looks like one by itself, then lists of words too rare to score high."""

    def place(cue: Candidate) -> int:
        if verdicts[cue] == SHORTCUT:
            return 0
        if cue.judge()[0] == SHORTCUT:
            return 1
        return 2 if cue.is_word_list else 3

    return sorted(cues, key=place)


def _notes(task: Task, evidence: Evidence) -> list[str]:
    """Returns what a reader should know about the rows."""
    rows = "pairs" if task.is_paired else "rows"
    notes = [f"Rows skipped for having {reason}: {count:,}." for reason, count in evidence.table.skipped.items()]
    repeats = int((~evidence.counted).sum()) // task.texts_per_row
    if repeats:
        notes.append(f"{rows.capitalize()} that repeat an earlier text and were not counted as evidence: {repeats:,}.")
    counted = evidence.counted.sum()
    if task.is_paired:
        counted = 2 * len(np.unique(task.families))
    elif counted > evidence.text_ids.max() + 1:
        notes.append("Most rows repeat a text. If they are copies, weak cues may be chance.")
    if not evidence.is_english:
        notes.append(
            "The built-in lists of identity terms, countries and names are English, and were not tried. To test such "
            "words, give `msft check` a list of your own as --word_lists."
        )
    if counted < _FEW_TEXTS:
        few = "prompts" if task.is_paired else "distinct rows"
        notes.append(f"With so few {few}, only a very strong shortcut can be told from chance.")
    return notes
