"""What `msft fix` did, as a page, as a summary for a notebook, and as text for a terminal."""

from typing import Any

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS
from msft_trainer.fixing.outcome import LITTLE_LOSS
from msft_trainer.fixing.proof import FOLDS
from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    HELD_OUT,
    NOTHING_TREATED,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    FixSummary,
    Suspect,
)
from msft_trainer.report.audit_summary import SOURCES, production_verdict
from msft_trainer.report.check import VERDICTS, page_context, wrapped
from msft_trainer.report.page import render, terminal_text
from msft_trainer.report.scores import number
from msft_trainer.shortcuts.candidate import SIGNAL, UNCLEAR
from msft_trainer.stats.intervals import Interval
from msft_trainer.targets import Regression
from msft_trainer.text.table import text_table

_SPLITS = {
    PRODUCTION: "production rows",
    HELD_OUT: "held-out rows",
    SEEN: "training rows that your model may know",
    REVERSED: "the same, with the cues reversed",
    AGAINST: "those of them that go against the cues",
    "test": "your test file",
    "anti": "your anti-test file",
}
METHODS_IN_WORDS = {
    "erase": "took it out of the training text",
    "scatter": "put it into training rows of every label",
    "vary": "gave it to training rows at random, and took it out of the others",
    "swap": "exchanged these sentences between training rows",
    "restyle": "moved this style's words between training rows",
    "prior": "gave the model no credit for what this alone tells about the label",
}
_LEFT_PRINTED = 3
_MOST_LABELS_ASKED = 2_000


def fix_page(fix: FixSummary) -> str:
    return render("fix.html", **page_context(fix), **_context(fix), rule=rule(fix), done=done, why_left=why_left)


def fix_table(fix: FixSummary) -> str:
    return render("fix_summary.html", **_context(fix))


def _context(fix: FixSummary) -> dict[str, Any]:
    return {
        "fix": fix,
        "headline": headline(fix),
        "seen": what_was_seen(fix),
        "table": figures_table(fix),
        "sources": SOURCES if fix.source_cues and PRODUCTION not in fix.differences else "",
        "next_step": next_step(fix),
        "in_production": production_verdict,
    }


def fix_text(fix: FixSummary) -> str:
    lines = wrapped(headline(fix))
    if fix.source_cues and PRODUCTION not in fix.differences:
        lines += ["", *wrapped(SOURCES), *(f"   {title}" for title in fix.source_cues)]
    lines += ["", *wrapped(what_was_seen(fix))] if fix.differences else []
    lines += ["", *text_table(figures_table(fix)).splitlines()]
    for suspect in (each for each in (*fix.treated, *fix.tried, *fix.left) if each.after):
        said = [production_verdict(suspect.production), "" if suspect in fix.left else done(suspect)]
        for name, result in (("Plain", suspect.before), ("Treated", suspect.after)):
            said += [f"{name} model ({VERDICTS[result.verdict]}): {result.finding}"] if result else []
        lines += ["", suspect.title, *(line for sentence in said for line in wrapped(sentence, "   "))]
    if open_ := [each for each in fix.left if each.verdict != SIGNAL and not each.after][:_LEFT_PRINTED]:
        lines += ["", "Left for you to judge. To treat one, run the command again with its flag:"]
        lines += [f"   --findings {each.finding}  {each.title}" for each in open_]
    lines += [line for note in (*fix.notes, next_step(fix)) if note for line in ["", *wrapped(note)]]
    return terminal_text([*lines, "", f"The {fix.kept} model is {fix.model_dir}"])


def headline(fix: FixSummary) -> str:
    if fix.outcome == NOTHING_TREATED:
        return "Nothing was treated, so the model is the plain one. It may lean on something that the audit left open."
    if fix.outcome == BETTER:
        return "The treated model is better on your production rows."
    if fix.outcome == UNPROVEN:
        return "The treated model is kept, but it is not proved to be better where you use it."
    return "The treatment gave no clear gain, so the plain model is kept, with whatever it leans on."


def what_was_seen(fix: FixSummary) -> str:
    places = {
        PRODUCTION: "On {} labelled production rows, each scored by a model that did not train on it, it",
        REVERSED: "On {} rows with the cues reversed it",
        AGAINST: "On {} rows that go against the cues it",
        HELD_OUT: "On {} unedited rows it",
        SEEN: "On {} unedited rows, which your model may have trained on, it",
    }
    gains = {place: fix.differences[name].gain for name, place in places.items() if name in fix.differences}
    said = [f"{place.format(f'{gain.rows:,}')} {_change(fix, gain)}." for place, gain in gains.items()]
    if still := [each for each in fix.treated if each.after is not None and each.after.verdict == LEANS]:
        said.append(f"It still leans in part on {len(still)} of the {len(fix.treated)} cues that were treated.")
    return " ".join(said)


def _change(fix: FixSummary, gain: Interval) -> str:
    is_share = fix.target != Regression.kind
    size = number(abs(gain.mean), is_share=is_share) + (" points" if is_share else " in mean error")
    return f"{'loses' if gain.mean < 0 else 'gains'} {size}" + (
        ", which is within the noise" if gain.low <= 0 <= gain.high else ""
    )


def next_step(fix: FixSummary) -> str:
    if fix.sheet is not None:
        sheet = fix.sheet
        return (
            f"Next, label the {sheet.rows - sheet.labelled_rows:,} open rows of {sheet.path}, which were picked from "
            f"{sheet.drawn_from:,} production rows. Then run this command again with --production_file {sheet.path}"
        )
    if PRODUCTION not in fix.differences:
        return (
            "Only rows from where the model is used can show that it is better there. Give some as --production_file. "
            "They need no labels: you will be asked to label 100."
        )
    if (needed := fix.labels_to_settle) is None:
        return ""
    if needed > _MOST_LABELS_ASKED:
        return f"A gain this small would take over {_MOST_LABELS_ASKED:,} labelled rows to prove."
    return (
        f"About {needed:,} labelled rows in all would settle it. To pick more, give the whole production file again, "
        f"with --rows_to_label {needed}. The labels so far are kept."
    )


def rule(fix: FixSummary) -> str:
    """`fixing.outcome.outcome_of` in words."""
    is_value = fix.target == Regression.kind
    little = f"{LITTLE_LOSS:.0%} of the labels' standard deviation" if is_value else f"{100 * LITTLE_LOSS:g} points"
    misleading = "go against the cues" if AGAINST in fix.differences else "have the cues reversed"
    by_edits = (
        f"its gain on the rows that {misleading} is beyond the noise and larger than its loss on the unedited ones"
    )
    if PRODUCTION in fix.differences:
        decides = (
            f"The production rows were scored in {FOLDS} folds, and the treated model then trained on all of them. "
            "It is better if its interval there is above zero. Otherwise it is kept as unproven in two cases. One is "
            f"that it gains there, and loses at most {little} on the unedited rows. The other is that it loses at most "
            f"{little} there, and {by_edits}."
        )
    else:
        decides = f"The treated model is kept, as unproven, if {by_edits}."
    constant = "One that does no better than always giving one answer is never kept unproven."
    return f"{decides} {constant} No test file has a say."


def figures_table(fix: FixSummary) -> list[list[str]]:
    is_share, models = fix.target != Regression.kind, list(fix.figures)
    figure, title = ("balanced_accuracy", "balanced accuracy in %") if is_share else ("balanced_mae", "mean error")
    has_auc = any(key.endswith("_auc") for key in fix.figures["plain"])
    lines = [[title, *models, *["gain (95% interval)"] * bool(fix.differences), *["AUC"] * has_auc]]
    for split, name in _SPLITS.items():
        if f"{split}_{figure}" in fix.figures["plain"]:
            line = [name, *(number(fix.figures[model][f"{split}_{figure}"], is_share=is_share) for model in models)]
            if split in fix.differences:
                gain = fix.differences[split].gain
                mean, low, high = (
                    number(each, is_share=is_share, sign="+") for each in (gain.mean, gain.low, gain.high)
                )
                line.append(f"{mean} ({low} to {high})")
            aucs = [fix.figures[model].get(f"{split}_auc") for model in models]
            lines.append(
                line + [" to ".join("-" if each is None else number(each, is_share=True) for each in aucs)] * has_auc
            )
    return lines


def done(suspect: Suspect) -> str:
    steps = [f"{name} {METHODS_IN_WORDS.get(name, 'was applied')}" for name in suspect.method.split("+")]
    return f"The method {', and '.join(steps)}."


def why_left(suspect: Suspect) -> str:
    if suspect.production is not None and suspect.production.verdict_before != suspect.verdict:
        return production_verdict(suspect.production)
    if suspect.verdict == SIGNAL:
        return "Its words mean what the label says, so it looks like a real signal."
    seen = f" The plain model: {suspect.before.finding}" if suspect.before else ""
    if suspect.verdict == UNCLEAR:
        return f"The audit cannot tell whether it is a shortcut.{seen}"
    if suspect.before is not None and suspect.before.verdict == DOES_NOT_LEAN:
        return f"It looks like a shortcut, but the plain model does not lean on it.{seen}"
    return f"It looks like a shortcut, but you left it, or treating it did not help in production.{seen}"
