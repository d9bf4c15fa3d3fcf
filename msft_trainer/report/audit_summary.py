"""The audit as plain text, for a terminal."""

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
    Reliance,
)
from msft_trainer.report.page import percent, terminal_text, wrapped

_LABELS_SHOWN = 6
SOURCES = (
    "Each label seems to come from a different source, because surface cues nearly give the label away. A model is "
    "likely to learn the source, and a test set from the same file will not show that. Editing these rows seldom "
    "helps, but labelling some rows from where the model is used often does. These cues tell the sources apart:"
)
_IN_PRODUCTION = {
    HOLDS: "The cue holds in production.",
    WEAKENS: "The cue is weaker in production.",
    BREAKS: "The cue breaks down in production.",
}


def audit_summary(audit: AuditSummary) -> str:
    """Returns each finding with its figures, its verdict and its command."""
    if audit.is_of_pairs:
        lines = wrapped(f"{audit.source} has {audit.rows:,} pairs. The label is which answer was chosen.")
    else:
        lines = wrapped(
            f"{audit.source} has {audit.rows:,} rows and {len(audit.labels)} labels. Always guessing the commonest "
            f"label gets {percent(audit.majority_accuracy)} right."
        )
    lines += [line for note in audit.notes for line in wrapped(note)]
    if not audit.findings:
        return terminal_text([*lines, "", "No cues were found. Nothing that the audit looks for predicts the label."])
    lines += ["", *wrapped(CAUTION)]
    if audit.source_cues:
        lines += ["", *wrapped(SOURCES), *(f"   {each}" for each in audit.source_cues)]
    for finding in audit.findings:
        lines += ["", *_finding_lines(finding, is_of_pairs=audit.is_of_pairs)]
    if any(finding.command for finding in audit.findings):
        lines += ["", "If you judge a cue to be a shortcut, the command under it trains a model to lean on it less."]
    return terminal_text(lines)


def production_verdict(seen: InProduction | None) -> str:
    if seen is None:
        return ""
    share = f"It is in {percent(seen.share)} of the production rows."
    if (kept := seen.kept) is None:
        return share
    if seen.verdict == TOO_FEW_ROWS:
        return f"{share} The {kept.rows:,} labelled ones are too few to tell whether it holds there."
    strength = f"between {kept.low:.0%} and {kept.high:.0%}" if kept.low > 0 else f"at most {kept.high:.0%}"
    link = "is the reverse of that" if kept.high < 0 else f"is {strength} as strong as"
    measured = f"On the {kept.rows:,} labelled ones, its link to the label {link} in training."
    return f"{_IN_PRODUCTION[seen.verdict]} {share} {measured}"


def is_overruled(finding: Finding) -> bool:
    """Whether production changed the verdict, so that the signs in the training rows no longer explain it."""
    return finding.production is not None and finding.production.verdict_before != finding.verdict


def shown_labels(finding: Finding, count: int) -> list[str]:
    """Those that the cue tells most about."""
    leaning = finding.shortcut.leaning or {}
    shown = sorted(leaning, key=lambda label: -abs(leaning[label]))[:count]
    return [label for label in finding.labels_with if label in shown]


def _figures(finding: Finding, *, is_of_pairs: bool) -> list[str]:
    accuracy = percent(finding.accuracy_alone)
    if is_of_pairs:
        return [f"Going by this alone picks the chosen answer in {accuracy} of all pairs."]
    shown = shown_labels(finding, _LABELS_SHOWN)

    def shares(counts: dict[str, int]) -> str:
        total = max(sum(counts.values()), 1)
        return ", ".join(f"{label}: {percent(count / total)}" for label, count in counts.items() if label in shown)

    return [
        f"It is in {percent(finding.share)} of the rows. Guessing from it alone gets {accuracy} of all labels right.",
        f"Labels with it     {shares(finding.labels_with)}",
        f"Labels without it  {shares(finding.labels_without)}",
    ]


def _finding_lines(finding: Finding, *, is_of_pairs: bool) -> list[str]:
    details = [
        *_figures(finding, is_of_pairs=is_of_pairs),
        "" if is_overruled(finding) else " ".join(finding.signs),
        production_verdict(finding.production),
        _reliance(finding.reliance) if finding.reliance else "",
    ]
    heading = f"{finding.number}. {finding.title} ({VERDICTS[finding.verdict]})"
    lines = [heading, *(line for detail in details for line in wrapped(detail, "   "))]
    return [*lines, f"   {finding.command}"] if finding.command else lines


def _reliance(model: Reliance) -> str:
    figures = {
        "The model is right on {} of the rows where the cue points to the true label.": model.accuracy_with_cue,
        "It is right on {} where the cue misleads.": model.accuracy_against_cue,
        "Removing the cue changes {} of the model's answers.": model.flips_when_removed,
        "Adding the cue changes {} of the model's answers.": model.flips_when_added,
    }
    return " ".join(sentence.format(percent(share)) for sentence, share in figures.items() if share is not None)
