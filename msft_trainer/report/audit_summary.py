"""The audit as plain text, for a terminal."""

import textwrap

from msft_trainer.auditing.results import CAUTION, VERDICTS, Audit, Finding
from msft_trainer.report.page import percent, terminal_text

_LABELS_SHOWN = 6
_WIDTH = 110


def audit_summary(audit: Audit) -> str:
    commonest = percent(audit.majority_accuracy)
    lines = [f"{audit.source}: {audit.rows:,} rows, {len(audit.labels)} labels; the commonest label is {commonest}."]
    lines += audit.notes
    if not audit.findings:
        lines.append("No findings: nothing that the audit looks for predicts the label better than chance would.")
    else:
        lines += textwrap.wrap(CAUTION, _WIDTH)
    for finding in audit.findings:
        lines += ["", *_finding_lines(finding)]
    return terminal_text(lines)


def _finding_lines(finding: Finding) -> list[str]:
    with_cue, without = finding.labels_with, finding.labels_without
    shown = sorted(with_cue, key=lambda label: -with_cue[label])[:_LABELS_SHOWN]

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
    if finding.merged:
        details.append(f"Comes with: {'; '.join(finding.merged[:2])}")
    if model := finding.reliance:
        details.append(
            f"Within a label, the model is right on {percent(model.accuracy_with_cue)} with the cue and "
            f"{percent(model.accuracy_against_cue)} against it. Predictions that flip: "
            f"{percent(model.flips_when_removed)} on removing it, {percent(model.flips_when_added)} on adding it."
        )
    heading = f"{finding.number}. {finding.title} ({VERDICTS[finding.verdict]})"
    return [heading, *(f"   {line}" for line in (*details, finding.command))]
