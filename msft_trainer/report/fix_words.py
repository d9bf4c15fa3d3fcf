"""The sentences of a fix's report, for a classifier and for a reward model."""

import shlex

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS
from msft_trainer.evaluation.intervals import Interval
from msft_trainer.fixing.classifiers import TAUGHT, THRESHOLD
from msft_trainer.fixing.outcome import LITTLE_LOSS
from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    EARLIER,
    HELD_OUT,
    NOTHING_TREATED,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    FixSummary,
    Suspect,
)
from msft_trainer.fixing.with_labels import FOLDS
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
_MOST_LABELS_ASKED = 2_000


def items(fix: FixSummary) -> str:
    """Returns what the fix was scored on: rows or pairs."""
    return "pairs" if fix.target == Preference.kind else "rows"


def headline(fix: FixSummary) -> str:
    if fix.outcome == NOTHING_TREATED and fix.sheet is not None:
        return "Nothing has been treated yet. The next step is to label some production rows."
    if fix.outcome == NOTHING_TREATED:
        return "Nothing was treated, so you get the plain model. It may still lean on a cue."
    if fix.outcome == BETTER:
        return f"The treated model is better on your production {items(fix)}."
    if fix.outcome == UNPROVEN:
        return "You get the treated model, but it is not proved to be better where you use it."
    return "The treatment gave no clear gain, so you get the plain model. It may still lean on a cue."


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
            said.append(_change(fix, subject, fix.differences[name].gain, place))
    verdicts = [each.after.verdict for each in (*fix.treated, *fix.tried, *fix.left) if each.after]
    if LEANS in verdicts:
        cues = f"{verdicts.count(LEANS)} of the {len(verdicts)} cues" if len(verdicts) > 1 else "the cue"
        said.append(f"It still leans on {cues} that it was tested for.")
    return " ".join([*said, *_floors(fix), *_labels_that_got_worse(fix)])


def _change(fix: FixSummary, subject: str, gain: Interval, place: str) -> str:
    if fix.target == Regression.kind:
        change = f"{'raises' if gain.mean < 0 else 'lowers'} the mean error by {number(abs(gain.mean), is_share=False)}"
    else:
        change = f"{'loses' if gain.mean < 0 else 'gains'} {number(abs(gain.mean), is_share=True)} points"
    sentence = f"{subject} {change} on {gain.rows:,} {place}."
    if gain.low <= 0 <= gain.high:
        return f"{sentence} That difference could be chance."
    return sentence


def _floors(fix: FixSummary) -> list[str]:
    said = []
    for floor in fix.production.floors if fix.production else []:
        aim = f'A {floor.figure} of {floor.least:.0%} for "{floor.label}"'
        if floor.found is None:
            said.append(f"{aim} cannot be shown, since no labelled row gives that figure.")
            continue
        found = f"{floor.found.mean:.0%} ({floor.found.low:.0%} to {floor.found.high:.0%})"
        verdict = "is met" if floor.is_shown else "is not shown to be met"
        said.append(f"{aim} {verdict}: the labelled rows put it at {found}.")
    return said


def _labels_that_got_worse(fix: FixSummary) -> list[str]:
    return [
        f'Its recall of "{each.label}" falls from {each.recall["plain"]:.0%} to {each.recall["treated"]:.0%}.'
        for each in (fix.production.by_label if fix.production else [])
        if each.recall_gain is not None and each.recall_gain.high < 0
    ]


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


def next_step(fix: FixSummary) -> str:
    if (sheet := fix.sheet) is not None:
        gaps = f"{sheet.rows - sheet.labelled_rows:,} empty labels in {sheet.path}"
        again = f"Then run this command again, as it is or with --production_file {shlex.quote(sheet.path)}"
        if sheet.is_for_proof:
            return f"To settle it, fill in the {gaps}. The two models disagree on most of those rows. {again}"
        return (
            f"Next, fill in the {gaps}, with ? where you cannot tell. They come from {sheet.drawn_from:,} rows. {again}"
        )
    if PRODUCTION not in fix.differences and fix.target == Preference.kind:
        return (
            "Only pairs from where the model is used, judged as you want it to judge, can prove a gain. "
            "Give them with --production_file."
        )
    if PRODUCTION not in fix.rows:
        return (
            "Only rows from where the model is used can show how well it does there. Give some with "
            "--production_file. They need no labels yet: you will be asked to label 100 of them."
        )
    if PRODUCTION not in fix.differences:
        return "There are too few different labelled rows to go on. Ask for more with --rows_to_label, or give more."
    if (needed := fix.labels_to_settle) is None:
        return ""
    if needed > _MOST_LABELS_ASKED:
        return f"A gain this small would take over {_MOST_LABELS_ASKED:,} labelled {items(fix)} to prove."
    return f"If the gain is real, about {needed:,} labelled production {items(fix)} in all would probably prove it."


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
