"""The audit as plain text, for a terminal."""

import textwrap

from msft_trainer.auditing.results import (
    BREAKS,
    CAUTION,
    HOLDS,
    TOO_FEW_ROWS,
    VERDICTS,
    WEAKENS,
    AuditSummary,
    Finding,
    InProduction,
)
from msft_trainer.report.page import percent, terminal_text

_LABELS_SHOWN = 6
_WIDTH = 110
SOURCES = (
    "The labels seem to come from separate sources, since the look of a text all but tells its label. A model will "
    "learn the source, and a test from this file cannot show that. Editing these rows seldom helps, and labelling a "
    "few rows from where the model is used does. These cues tell the sources apart:"
)
_IN_PRODUCTION = {
    HOLDS: "It holds in production",
    WEAKENS: "It weakens in production",
    BREAKS: "It breaks in production",
    TOO_FEW_ROWS: "Too few production rows have a label to tell whether it holds",
}


def audit_summary(audit: AuditSummary) -> str:
    commonest = percent(audit.majority_accuracy)
    lines = [f"{audit.source}: {audit.rows:,} rows, {len(audit.labels)} labels; the commonest label is {commonest}."]
    if audit.source_cues:
        lines += [
            "",
            *textwrap.wrap(SOURCES, _WIDTH),
            *(f"   {each}" for each in audit.source_cues),
            "",
        ]
    lines += audit.notes
    if not audit.findings:
        lines.append("No findings: nothing that the audit looks for predicts the label better than chance would.")
    else:
        lines += textwrap.wrap(CAUTION, _WIDTH)
    for finding in audit.findings:
        lines += ["", *_finding_lines(finding)]
    return terminal_text(lines)


def production_verdict(seen: InProduction | None) -> str:
    if seen is None:
        return ""
    share = f"It is in {percent(seen.share)} of the production rows."
    if (kept := seen.kept) is None:
        return share
    part = (
        f"it keeps {kept.mean:z.0%} of its tie to the label ({kept.low:z.0%} to {kept.high:z.0%}) on {kept.rows:,} rows"
    )
    return f"{_IN_PRODUCTION[seen.verdict]}: {part}. {share}"


def shown_labels(finding: Finding, count: int) -> list[str]:
    """Those that the cue tells most about."""
    leaning = finding.shortcut.leaning or {}
    shown = sorted(leaning, key=lambda label: -abs(leaning[label]))[:count]
    return [label for label in finding.labels_with if label in shown]


def _finding_lines(finding: Finding) -> list[str]:
    with_cue, without = finding.labels_with, finding.labels_without
    shown = shown_labels(finding, _LABELS_SHOWN)

    def shares(counts: dict[str, int]) -> str:
        total = max(sum(counts.values()), 1)
        return ", ".join(f"{label}: {percent(count / total)}" for label, count in counts.items() if label in shown)

    where = "" if finding.marked_group in ("with", *finding.title.split(": ", 1)) else f" ({finding.marked_group})"
    details = [
        f"In {percent(finding.share)} of rows{where}. Alone it gets {percent(finding.accuracy_alone)} of labels right; "
        f"strength {finding.strength:.3f}.",
        f"Labels with it     {shares(with_cue)}",
        f"Labels without it  {shares(without)}",
    ]
    details += textwrap.wrap(production_verdict(finding.production), _WIDTH)
    if finding.merged:
        details.append(f"Comes with: {'; '.join(finding.merged[:2])}")
    if model := finding.reliance:
        details.append(
            f"Within a label, the model is right on {percent(model.accuracy_with_cue)} with the cue and "
            f"{percent(model.accuracy_against_cue)} against it. Predictions that flip: "
            f"{percent(model.flips_when_removed)} on removing it, {percent(model.flips_when_added)} on adding it."
        )
    heading = f"{finding.number}. {finding.title} ({VERDICTS[finding.verdict]})"
    return [heading, *(f"   {line}" for line in (*details, finding.command) if line)]
