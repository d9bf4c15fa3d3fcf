"""What `msft fix` did, as a page, as a summary for a notebook, and as text for a terminal."""

from typing import Any

from msft_trainer.auditing.results import BREAKS
from msft_trainer.evaluation.estimator import LEVEL
from msft_trainer.fixing.results import (
    AGAINST,
    BOTH,
    EARLIER,
    HELD_OUT,
    PRODUCTION,
    REVERSED,
    SEEN,
    WITH,
    Difference,
    FixSummary,
    Suspect,
)
from msft_trainer.report import fix_labels, fix_plots
from msft_trainer.report import fix_words as words
from msft_trainer.report.audit_summary import SOURCES, production_verdict
from msft_trainer.report.check import VERDICTS, page_context
from msft_trainer.report.fix_advice import three_sentences
from msft_trainer.report.page import render, terminal_text, wrapped
from msft_trainer.report.scores import number
from msft_trainer.shortcuts.candidate import SIGNAL
from msft_trainer.targets import Regression
from msft_trainer.text.table import text_table

_SETS = {
    PRODUCTION: "production {items}",
    EARLIER: "labelled rows of earlier logs",
    HELD_OUT: "held-out {items}",
    SEEN: "training {items} that your model may know",
    WITH: "those where the cues point the right way",
    AGAINST: "those of them where the cues mislead",
    BOTH: "the mean of those two",
    REVERSED: "the same, edited so the cues mislead",
    "test": "your test file",
    "anti": "your anti-test file",
}
_METRIC_TITLES = {
    "balanced_accuracy": "balanced accuracy in %",
    "accuracy": "accuracy in %",
    "macro_f1": "macro-F1 in %",
    "balanced_mae": "mean error",
}
_LEFT_PRINTED = 3


def fix_page(fix: FixSummary) -> str:
    shown = [each for each in (*fix.treated, *fix.tried, *fix.left) if each.after]
    folded = sorted((each for each in fix.left if not each.after), key=lambda each: not _broke(each))
    titles = {name: title.format(items=words.items(fix)) for name, title in _SETS.items()}
    gains = [(title.capitalize(), fix.differences[name]) for name, title in titles.items() if name in fix.differences]
    return render(
        "fix.html",
        **page_context(fix),
        **_context(fix),
        plots=fix_plots,
        gains=gains,
        rounds=_rounds(fix),
        shown_cues=sorted(shown, key=lambda each: not _broke(each)),
        folded_cues=folded,
        folded_broken=sum(map(_broke, folded)),
        broke=_broke,
        number=number,
    )


def fix_table(fix: FixSummary) -> str:
    return render("fix_summary.html", **_context(fix))


def _context(fix: FixSummary) -> dict[str, Any]:
    return {
        "fix": fix,
        "words": words,
        "labels": fix_labels,
        "lead": three_sentences(fix),
        "table": figures_table(fix),
        "sources": SOURCES if _shows_sources(fix) else "",
        "in_production": production_verdict,
    }


def _broke(suspect: Suspect) -> bool:
    return suspect.production is not None and suspect.production.verdict == BREAKS


def _rounds(fix: FixSummary) -> list[tuple[str, Difference]]:
    """Returns a title and the gain for each report on labelled production rows, which ends with this one."""
    reports = [(each.difference, each.is_proof) for each in fix.earlier_reports]
    if PRODUCTION in fix.differences:
        reports.append((fix.differences[PRODUCTION], fix.production is not None and fix.production.is_proof))
    rounds = []
    for count, (difference, is_proof) in enumerate(reports, start=1):
        name = f"Report {count}" if count <= len(fix.earlier_reports) else "This report"
        rounds.append((f"{name}, a proof" if is_proof else name, difference))
    return rounds


def fix_text(fix: FixSummary) -> str:
    paragraphs = [[line for sentence in three_sentences(fix) for line in wrapped(sentence)]]
    if remarks := [*fix_labels.warnings(fix), *fix_labels.remarks(fix)]:
        paragraphs.append(wrapped(" ".join(remarks)))
    if _shows_sources(fix):
        paragraphs.append([*wrapped(SOURCES), *(f"   {title}" for title in fix.source_cues)])
    if len(table := figures_table(fix)) > 1:
        paragraphs.append([*text_table(table).splitlines(), *wrapped(words.legend(fix))])
    if fix_labels.in_order(fix):
        paragraphs.append([*text_table(fix_labels.table(fix)).splitlines(), *wrapped(fix_labels.LEGEND)])
    if fix.differences:
        paragraphs.append(wrapped(words.what_was_seen(fix)))
    paragraphs += [_cue_lines(fix, each) for each in (*fix.treated, *fix.tried, *fix.left) if each.after]
    untreated = [each for each in fix.left if each.verdict != SIGNAL and not each.after]
    if PRODUCTION in fix.differences:
        untreated = list(filter(_broke, untreated))
    if untreated and not fix.source_cues:  # Between separate sources, treating one cue seldom helps.
        advice = "These cues were not treated. If one is a shortcut, run the command again with its flag:"
        flags = [f"   --findings {each.finding}  {each.title}" for each in untreated[:_LEFT_PRINTED]]
        paragraphs.append([advice, *flags])
    paragraphs += [wrapped(note) for note in (words.label_counts(fix), *fix.notes, words.about_the_sheet(fix)) if note]
    paragraphs.append(words.where_the_models_are(fix))
    return terminal_text([line for paragraph in paragraphs for line in ["", *paragraph]][1:])


def _shows_sources(fix: FixSummary) -> bool:
    return bool(fix.source_cues) and PRODUCTION not in fix.differences


def _cue_lines(fix: FixSummary, suspect: Suspect) -> list[str]:
    said = [production_verdict(suspect.production), words.done(fix, suspect)]
    for name, result in (("Plain", suspect.before), ("Treated", suspect.after)):
        if result is not None:
            said.append(f"{name} model ({VERDICTS[result.verdict]}): {result.finding}")
    return [suspect.title, *(line for sentence in said for line in wrapped(sentence, "   "))]


def figures_table(fix: FixSummary) -> list[list[str]]:
    """Returns the titles, and then a line for each set of rows."""
    is_share = fix.target != Regression.kind
    models = list(fix.figures)
    has_auc = any(key.endswith("_auc") for key in fix.figures["plain"])
    titles = [_METRIC_TITLES[fix.metric], *models]
    if fix.differences:
        titles.append("gain (95% interval)")
    if has_auc:
        titles.append("AUC before, after" if len(models) > 1 else "AUC")

    lines = [titles]
    for name, title in _SETS.items():
        if difference := fix.differences.get(name):
            cells = [number(each, is_share=is_share) for each in (difference.plain, difference.treated)]
            cells.append(_gain_cell(difference, is_share=is_share))
        elif (figure := fix.figures["plain"].get(f"{name}_{fix.metric}")) is not None:
            cells = [number(figure, is_share=is_share)]
        else:
            continue
        if has_auc:
            areas = [fix.figures[model].get(f"{name}_auc") for model in models]
            cells.append(", ".join("-" if each is None else number(each, is_share=True) for each in areas))
        lines.append([title.format(items=words.items(fix)), *cells])
    return lines


def _gain_cell(difference: Difference, *, is_share: bool) -> str:
    gain = difference.gain
    mean, low, high = (number(each, is_share=is_share, sign="+") for each in (gain.mean, gain.low, gain.high))
    if abs(difference.level - LEVEL) < 1e-9:
        return f"{mean} ({low} to {high})"
    return f"{mean} ({low} to {high}, at {100 * difference.level:.3g}%)"
