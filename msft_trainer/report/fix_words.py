"""The sentences of a fix's report, for a classifier and for a reward model."""

import shlex

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.fixing.classifiers import TAUGHT, THRESHOLD
from msft_trainer.fixing.mending import FOLDS
from msft_trainer.fixing.outcome import LITTLE_LOSS
from msft_trainer.fixing.results import (
    AGAINST,
    EARLIER,
    HELD_OUT,
    PRODUCTION,
    REVERSED,
    SEEN,
    FixSummary,
    Suspect,
)
from msft_trainer.report.audit_summary import production_verdict
from msft_trainer.report.scores import number
from msft_trainer.shortcuts.candidate import SIGNAL, UNCLEAR
from msft_trainer.targets import Preference, Regression

METHODS_IN_WORDS = {
    "erase": "took it out of the training text",
    "scatter": "put it into training rows of every label",
    "vary": "added it to random training rows and removed it from the rest",
    "swap": "exchanged these sentences between training rows",
    "restyle": "moved this style's words between training rows",
    "prior": "gave the model no credit for what the cue alone tells about the label",
    "poe": "gave the model no credit for what the cue alone predicts",
}
_METRICS_IN_WORDS = {
    "balanced_accuracy": "Balanced accuracy is the share of right answers, with every label weighing the same.",
    "accuracy": "Accuracy is the share of right answers.",
    "macro_f1": "Macro-F1 is the mean over the labels of a figure that joins recall and precision.",
    "balanced_mae": "The mean error weighs every range of values the same.",
}


def items(fix: FixSummary) -> str:
    """Returns what the fix was scored on: rows or pairs."""
    return "pairs" if fix.target == Preference.kind else "rows"


def metric_in_words(fix: FixSummary) -> str:
    return {"macro_f1": "macro-F1", "balanced_mae": "mean error"}.get(fix.metric, fix.metric.replace("_", " "))


def legend(fix: FixSummary) -> str:
    """Returns what the two models are, and what the figure is."""
    methods = (fix.tried_method or "").split("+")
    done = []
    if "adapt" in methods or TAUGHT in methods:
        done.append("trained on your production labels")
    if TAUGHT in methods:
        done.append("learnt from a teacher that labelled other production rows")
    if THRESHOLD in methods:
        done.append("has a new threshold")
    treated = f" The treated one {', and '.join(done)}." if done else ""
    return f"The plain model had no treatment.{treated} {_METRICS_IN_WORDS[fix.metric]}"


def what_was_seen(fix: FixSummary) -> str:
    """Returns the gain or the loss on each set of rows that has a say."""
    unit = items(fix)
    unseen = ", each scored by a version that had not trained on it"
    if fix.production is None:
        unseen = ""
    elif fix.production.is_proof:
        unseen = ", which were drawn to judge this very model"
    places = {
        PRODUCTION: f"labelled production {unit}{unseen}",
        EARLIER: "labelled rows of earlier logs, which the plain model may have trained on",
        REVERSED: f"{unit} that were edited so that the cues mislead",
        AGAINST: f"{unit} in which the cues mislead",
        HELD_OUT: f"{unit} that were held out from training",
        SEEN: f"{unit} of the training file, which your own model may have trained on",
    }
    said: list[str] = []
    for name, place in places.items():
        if name in fix.differences:
            subject = "It" if said else "The treated model"
            gain = fix.differences[name].gain
            said.append(f"{subject} {change(fix, gain)} on {gain.rows:,} {place}.")
            if gain.low <= 0 <= gain.high:
                said.append("That difference could be chance.")
    verdicts = [each.after.verdict for each in (*fix.treated, *fix.tried, *fix.left) if each.after]
    if LEANS in verdicts:
        cues = f"{verdicts.count(LEANS)} of the {len(verdicts)} cues" if len(verdicts) > 1 else "the cue"
        said.append(f"It still leans on {cues} that it was tested for.")
    return " ".join(said)


def change(fix: FixSummary, gain: Interval) -> str:
    """Returns what a model does by this gain, as in "loses 1.5 points"."""
    if fix.target == Regression.kind:
        return f"{'raises' if gain.mean < 0 else 'lowers'} the mean error by {number(abs(gain.mean), is_share=False)}"
    return f"{'loses' if gain.mean < 0 else 'gains'} {number(abs(gain.mean), is_share=True)} points"


def label_counts(fix: FixSummary) -> str:
    """Returns what became of the rows that were drawn, if any was labelled."""
    if fix.production is None:
        return ""
    counts = fix.production.counts
    said = []
    if counts.proving:
        said.append(f"{counts.proving:,} labelled rows stand for the log, and a repeated text weighs as it does there.")
    if counts.cannot_tell:
        said.append(f"{counts.cannot_tell:,} rows are marked ? and are in no figure.")
    if counts.skipped and counts.proving:
        said.append(f"{counts.skipped:,} rows have no label, and are taken to be like those that have one.")
    if counts.teaching_only:
        said.append(f"{counts.teaching_only:,} other labelled rows are kept, and only teach.")
    return " ".join(said)


def about_the_sheet(fix: FixSummary) -> str:
    """Returns where the rows to label come from, and how to hand them back."""
    if (sheet := fix.sheet) is None:
        return ""
    origin = f"The rows to label were drawn from {sheet.drawn_from:,} rows."
    if sheet.is_for_proof:
        origin = "The two models disagree on most of the rows to label."
    return (
        f"{origin} Write ? where you cannot tell. The command reads every sheet in its output folder, and also takes "
        f"one as in --production_file {shlex.quote(sheet.path)}"
    )


def where_the_models_are(fix: FixSummary) -> list[str]:
    other = "plain" if fix.kept == "treated" else "treated"
    lines = [f"The {other} model is in {fix.other_model_dir}"] if fix.other_model_dir else []
    return [*lines, f"Use the {fix.kept} model, which is in {fix.model_dir}"]


def rule(fix: FixSummary) -> str:
    """Returns `fixing.outcome.outcome_of` in words."""
    little = f"{100 * LITTLE_LOSS:g} points"
    if fix.target == Regression.kind:
        little = f"{LITTLE_LOSS:.0%} of the labels' standard deviation"
    by_edits = (
        f"its gain where the cues mislead is beyond chance, and larger than its loss on the ordinary {items(fix)}"
    )
    if PRODUCTION not in fix.differences:
        return f"The treated model is kept, as unproven, if {by_edits}. Test files play no part in the decision."
    favoured = f"It is kept if it gains in production, and loses at most {little} on the ordinary pairs."
    if fix.production is not None:
        favoured = (
            f"The labelled production rows were split into {FOLDS} parts, and each part was scored by a model that "
            "was trained on the others. The treated model is kept if its scores and its answers together are the "
            "better ones, and never if it ranks the rows worse."
        )
    return (
        f"{favoured} It counts as better if the whole interval of its gain is above zero. It is also kept, as "
        f"unproven, when it loses at most {little} in production and {by_edits}. Test files have no say."
    )


def done(fix: FixSummary, suspect: Suspect) -> str:
    """Returns what the treatment did about a cue."""
    if suspect in fix.left:
        return f"This cue had no treatment of its own. To give it one, add --findings {suspect.finding}."
    names = suspect.method.split("+")
    steps = [f"{METHODS_IN_WORDS.get(name, 'applied a training method')} ({name})" for name in names]
    return f"The treatment {', and '.join(steps)}."


def why_left(suspect: Suspect) -> str:
    """Returns why a cue was not treated."""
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
