"""Runs an audit from the rows to the findings."""

import logging
from collections.abc import Sequence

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
from msft_trainer.targets import Target

logger = logging.getLogger(__name__)

MAX_FINDINGS = 10
_SPARE_CUES = 10
_FEW_ROWS = 200


def search(
    table: Table, target: Target, seed: int, encoder: str, limit: int = MAX_FINDINGS, production: Table | None = None
) -> AuditSummary:
    """Production rows change verdicts and never the order, so that a finding keeps its number."""
    evidence = Evidence(table, target, seed)
    findings, sources, notes = _findings(evidence, encoder, limit)
    for finding in findings if production else ():
        assert production is not None
        judge_in_production(finding, table, production, target)
    clustering = evidence.shared(cluster_rows, evidence)
    return AuditSummary(
        source=table.source,
        rows=len(evidence),
        text_columns=table.text_columns,
        label_column=", ".join(table.label_columns),
        labels=label_counts(evidence),
        majority_accuracy=float(np.bincount(evidence.labels).max() / len(evidence)),
        model=None,
        notes=notes + _notes(evidence),
        findings=findings,
        cluster_map=None if clustering is None else cluster_map(evidence, clustering),
        source_cues=sources,
        production_rows=len(production.frame) if production else 0,
        labelled_production_rows=int(production.is_labelled.sum()) if production else 0,
    )


def findings_of(table: Table, target: Target, seed: int, encoder: str) -> list[Finding]:
    """For a caller that shows no audit. Any note on the encoder is logged."""
    findings, _, notes = _findings(Evidence(table, target, seed), encoder, MAX_FINDINGS)
    for note in notes:
        logger.warning(note)
    return findings


def _findings(evidence: Evidence, encoder: str, limit: int) -> tuple[list[Finding], list[str], list[str]]:
    cues = select(evidence, max(limit, MAX_FINDINGS) + _SPARE_CUES)
    notes = judge_meanings(evidence, cues, encoder)
    leading = _in_order(cues, [cue.judge()[0] for cue in cues])[: max(limit, MAX_FINDINGS)]
    cues = [cue for cue in cues if cue in leading]  # Still by score, since a recount can change a verdict.
    for cue in cues:
        cue.recount()
    cues = [cue for cue in cues if cue.rows.any() and cue.strength]
    sources = source_cues(evidence, cues)
    judged = judge(evidence, cues, has_sources=bool(sources))
    cues = _in_order(cues, [judged[cue][0] for cue in cues])[:limit]
    findings = [describe(cue, number, judged[cue]) for number, cue in enumerate(cues, start=1)]
    return findings, [cue.shortcut.title for cue in sorted(sources, key=lambda cue: -cue.strength)], notes


def _in_order(cues: Sequence[Candidate], verdicts: Sequence[str]) -> list[Candidate]:
    """Shortcuts, then what looks like one by itself, then lists of words that are each too rare to score high."""
    places = {
        cue: (verdict != SHORTCUT, cue.judge()[0] != SHORTCUT, not cue.is_word_list or cue.judge()[0] == SHORTCUT)
        for cue, verdict in zip(cues, verdicts, strict=True)
    }
    return sorted(cues, key=places.__getitem__)


def _notes(evidence: Evidence) -> list[str]:
    notes = [f"Rows skipped for having {reason}: {count:,}." for reason, count in evidence.table.skipped.items()]
    if repeats := int((~evidence.counted).sum()):
        notes.append(f"Rows that repeat an earlier text and were not counted as evidence: {repeats:,}.")
    if evidence.counted.sum() > evidence.text_ids.max() + 1:
        notes.append("Most rows repeat a text. If they are copies, weak cues may be chance.")
    if not evidence.is_english:
        notes.append(
            "The built-in lists of identity terms, countries and names are English, and were not tried. To test such "
            "words, give `msft check` a list of your own as --word_lists."
        )
    if evidence.counted.sum() < _FEW_ROWS:
        notes.append("With so few distinct rows, only a very strong shortcut can be told from chance.")
    return notes
