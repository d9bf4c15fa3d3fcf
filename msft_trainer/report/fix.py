"""What `msft fix` did, as a page, as a summary for a notebook, and as text for a terminal."""

from typing import Any

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS
from msft_trainer.evaluation.intervals import Interval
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
from msft_trainer.report.check import VERDICTS, page_context
from msft_trainer.report.page import render, terminal_text, wrapped
from msft_trainer.report.scores import number
from msft_trainer.shortcuts.candidate import SIGNAL, UNCLEAR
from msft_trainer.targets import Regression
from msft_trainer.text.table import text_table

_SPLITS = {
    PRODUCTION: "production rows",
    HELD_OUT: "held-out rows",
    SEEN: "training rows that your model may know",
    REVERSED: "the same, edited so the cues mislead",
    AGAINST: "those of them where the cues mislead",
    "test": "your test file",
    "anti": "your anti-test file",
}
METHODS_IN_WORDS = {
    "erase": "took it out of the training text",
    "scatter": "put it into training rows of every label",
    "vary": "added it to random training rows and removed it from the rest",
    "swap": "exchanged these sentences between training rows",
    "restyle": "moved this style's words between training rows",
    "prior": "gave the model no credit for what the cue alone tells about the label",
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
        "legend": legend(fix),
        "next_step": next_step(fix),
        "in_production": production_verdict,
    }


def fix_text(fix: FixSummary) -> str:
    lines = wrapped(headline(fix))
    if fix.source_cues and PRODUCTION not in fix.differences:
        lines += ["", *wrapped(SOURCES), *(f"   {title}" for title in fix.source_cues)]
    lines += ["", *wrapped(what_was_seen(fix))] if fix.differences else []
    lines += ["", *text_table(figures_table(fix)).splitlines(), *wrapped(legend(fix))]
    for suspect in (each for each in (*fix.treated, *fix.tried, *fix.left) if each.after):
        said = [production_verdict(suspect.production), done(fix, suspect)]
        for name, result in (("Plain", suspect.before), ("Treated", suspect.after)):
            said += [f"{name} model ({VERDICTS[result.verdict]}): {result.finding}"] if result else []
        lines += ["", suspect.title, *(line for sentence in said for line in wrapped(sentence, "   "))]
    open_ = [each for each in fix.left if each.verdict != SIGNAL and not each.after][:_LEFT_PRINTED]
    if open_ and not fix.source_cues:  # Between separate sources, treating one cue seldom helps.
        lines += ["", "These cues were not treated. If one is a shortcut, run the command again with its flag:"]
        lines += [f"   --findings {each.finding}  {each.title}" for each in open_]
    lines += [line for note in (*fix.notes, next_step(fix)) if note for line in ["", *wrapped(note)]]
    return terminal_text([*lines, "", f"The {fix.kept} model is in {fix.model_dir}"])


def headline(fix: FixSummary) -> str:
    if fix.outcome == NOTHING_TREATED and fix.sheet is not None:
        return "Nothing has been treated yet. The next step is to label some production rows."
    if fix.outcome == NOTHING_TREATED:
        return "Nothing was treated, so you get the plain model. It may still lean on a cue."
    if fix.outcome == BETTER:
        return "The treated model is better on your production rows."
    if fix.outcome == UNPROVEN:
        return "You get the treated model, but it is not proved to be better where you use it."
    return "The treatment gave no clear gain, so you get the plain model. It may still lean on a cue."


def legend(fix: FixSummary) -> str:
    figure = "Balanced accuracy is the share of right answers, with every label weighing the same."
    if fix.target == Regression.kind:
        figure = "The mean error weighs every range of values the same."
    treated = ", and the treated one also trained on your production labels" if PRODUCTION in fix.differences else ""
    return f"The plain model had no treatment{treated}. {figure}"


def what_was_seen(fix: FixSummary) -> str:
    places = {
        PRODUCTION: "{} labelled production rows, each scored by a version that had not trained on it",
        REVERSED: "{} rows that were edited so that the cues point to the wrong label",
        AGAINST: "{} rows in which the cues point to the wrong label",
        HELD_OUT: "{} rows that were held out from training",
        SEEN: "{} rows of the training file, which your own model may have trained on",
    }
    gains = {place: fix.differences[name].gain for name, place in places.items() if name in fix.differences}
    said = [_change(fix, gain, place.format(f"{gain.rows:,}")) for place, gain in gains.items()]
    checked = [each.after.verdict for each in (*fix.treated, *fix.tried, *fix.left) if each.after]
    if LEANS in checked:
        cues = f"{checked.count(LEANS)} of the {len(checked)} cues" if len(checked) > 1 else "the cue"
        said.append(f"It still leans on {cues} that it was tested for.")
    return " ".join(said).replace("It", "The treated model", 1)


def _change(fix: FixSummary, gain: Interval, place: str) -> str:
    if fix.target == Regression.kind:
        change = f"{'raises' if gain.mean < 0 else 'lowers'} the mean error by {number(abs(gain.mean), is_share=False)}"
    else:
        change = f"{'loses' if gain.mean < 0 else 'gains'} {number(abs(gain.mean), is_share=True)} points"
    return f"It {change} on {place}." + (" That difference could be chance." if gain.low <= 0 <= gain.high else "")


def next_step(fix: FixSummary) -> str:
    if fix.sheet is not None:
        sheet = fix.sheet
        return (
            f"Next, fill in the {sheet.rows - sheet.labelled_rows:,} empty labels in {sheet.path}. Its rows were "
            f"picked from {sheet.drawn_from:,} production rows. Then run this command again with --production_file "
            f"{sheet.path}"
        )
    if PRODUCTION not in fix.differences:
        return (
            "Only rows from where the model is used can show how well it does there. Give some with "
            "--production_file. They need no labels yet: you will be asked to label 100 of them."
        )
    if (needed := fix.labels_to_settle) is None:
        return ""
    if needed > _MOST_LABELS_ASKED:
        return f"A gain this small would take over {_MOST_LABELS_ASKED:,} labelled rows to prove."
    return (
        f"If the gain is real, about {needed:,} labelled rows in all would probably prove it. To pick more, give the "
        f"whole production file again, with --rows_to_label {needed}. Your labels so far are kept."
    )


def rule(fix: FixSummary) -> str:
    """`fixing.outcome.outcome_of` in words."""
    is_value = fix.target == Regression.kind
    little = f"{LITTLE_LOSS:.0%} of the labels' standard deviation" if is_value else f"{100 * LITTLE_LOSS:g} points"
    by_edits = "its gain where the cues mislead is beyond chance, and larger than its loss on the ordinary rows"
    if PRODUCTION in fix.differences:
        decides = (
            f"The labelled production rows were split into {FOLDS} parts, and each part was scored by a model that "
            "trained on the others. The treated model then trained on all of them. It counts as better if the whole "
            "interval of that gain is above zero. If not, it is still kept, as unproven, when it gains in production "
            f"and loses at most {little} on the ordinary rows. It is also kept when it loses at most {little} in "
            f"production and {by_edits}."
        )
    else:
        decides = f"The treated model is kept, as unproven, if {by_edits}."
    constant = "An unproven model must also beat always giving the same answer."
    return f"{decides} {constant} Test files play no part in the decision."


def figures_table(fix: FixSummary) -> list[list[str]]:
    is_share, models = fix.target != Regression.kind, list(fix.figures)
    figure, title = ("balanced_accuracy", "balanced accuracy in %") if is_share else ("balanced_mae", "mean error")
    has_auc = any(key.endswith("_auc") for key in fix.figures["plain"])
    auc = "AUC before, after" if len(models) > 1 else "AUC"
    lines = [[title, *models, *["gain (95% interval)"] * bool(fix.differences), *[auc] * has_auc]]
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
                line + [", ".join("-" if each is None else number(each, is_share=True) for each in aucs)] * has_auc
            )
    return lines


def done(fix: FixSummary, suspect: Suspect) -> str:
    if suspect in fix.left:
        return f"This cue had no treatment of its own. To give it one, add --findings {suspect.finding}."
    steps = [
        f"{METHODS_IN_WORDS.get(name, 'applied a training method')} ({name})" for name in suspect.method.split("+")
    ]
    return f"The treatment {', and '.join(steps)}."


def why_left(suspect: Suspect) -> str:
    if suspect.production is not None and suspect.production.verdict_before != suspect.verdict:
        return production_verdict(suspect.production)
    if suspect.verdict == SIGNAL:
        return "The meaning of its words fits the label, so it looks like a real signal."
    seen = f" It was tested on the plain model. {suspect.before.finding}" if suspect.before else ""
    if suspect.verdict == UNCLEAR:
        return f"The audit cannot tell whether it is a shortcut.{seen}"
    if suspect.before is not None and suspect.before.verdict == DOES_NOT_LEAN:
        return f"It looks like a shortcut, but the plain model does not lean on it. {suspect.before.finding}"
    return f"It looks like a shortcut. Either you chose to leave it, or treating it did not help in production.{seen}"
