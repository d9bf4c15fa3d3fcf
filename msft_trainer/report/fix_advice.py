"""The three sentences that open a fix's report: the advice, its reason and the next step."""

from pathlib import Path

from msft_trainer.fixing.results import (
    AGAINST,
    BETTER,
    HELD_OUT,
    NO_CLEAR_GAIN,
    NOTHING_TREATED,
    PRODUCTION,
    REVERSED,
    SEEN,
    UNPROVEN,
    FixSummary,
)
from msft_trainer.report import fix_labels
from msft_trainer.report.fix_words import change, items, metric_in_words
from msft_trainer.report.scores import number
from msft_trainer.targets import Preference, Regression

_MOST_LABELS_ASKED = 2_000
_MOST_LABELS_NAMED = 3


def three_sentences(fix: FixSummary) -> tuple[str, str, str]:
    return _advice(fix), _reason(fix), _next_step(fix)


def _advice(fix: FixSummary) -> str:
    if fix.outcome == NOTHING_TREATED and fix.sheet is not None:
        return "Do not decide yet, since nothing has been treated so far."
    if fix.outcome == NOTHING_TREATED:
        return "Keep the plain model, since nothing was treated, though it may still lean on a cue."
    if fix.outcome == NO_CLEAR_GAIN:
        return "Keep the plain model, since the treatment gave no clear gain."

    better = f"better on your production {items(fix)}"
    catches = " and ".join(_catches(fix))
    if fix.outcome == BETTER and catches:
        return f"The treated model is {better} overall, but ship it only if you can accept that {catches}."
    if fix.outcome == BETTER:
        return f"Ship the treated model, which is {better}."
    if catches:
        return f"The treated model is not proved to be better, so try it only if you can accept that {catches}."
    return "Try the treated model, but it is not yet proved to be better where you use it."


def _catches(fix: FixSummary) -> list[str]:
    """Returns what speaks against the treated model, whatever its gain."""
    catches = []
    for figure in ("recall", "precision"):
        worse = [f'"{each.label}"' for each in fix_labels.in_order(fix) if figure in each.clearly_worse]
        if worse:
            named = " and ".join(worse) if len(worse) <= _MOST_LABELS_NAMED else f"{len(worse)} labels"
            catches.append(f"its {figure} of {named} falls")
    for floor in fix_labels.unmet_floors(fix):
        catches.append(f'its {floor.figure} of "{floor.label}" may be under {floor.least:.0%}')
    return catches


def _reason(fix: FixSummary) -> str:
    if PRODUCTION in fix.differences:
        return _reason_from_production(fix)
    if fix.outcome == NOTHING_TREATED:
        if fix.sheet is not None:
            return "Only labelled production rows can show how the model does in use, and there are too few of them."
        return "No cue was picked for treatment, and there were no production labels to learn from."

    said = []
    if misleading := fix.differences.get(REVERSED) or fix.differences.get(AGAINST):
        doubt = " (which could be chance)" if misleading.gain.low <= 0 <= misleading.gain.high else ""
        said.append(f"{change(fix, misleading.gain)} where the cues mislead{doubt}")
    if ordinary := fix.differences.get(HELD_OUT) or fix.differences.get(SEEN):
        said.append(f"{change(fix, ordinary.gain)} on ordinary {items(fix)}")
    unjudged = f"no labelled production {items(fix)} have judged it"
    if not said:
        return f"A model was treated, but {unjudged}."
    return f"The treated model {' and '.join(said)}, and {unjudged}."


def _reason_from_production(fix: FixSummary) -> str:
    found = fix.differences[PRODUCTION]
    is_share = fix.target != Regression.kind
    before, after = (number(each, is_share=is_share) + "%" * is_share for each in (found.plain, found.treated))
    is_proof = fix.production is not None and fix.production.is_proof
    rows = f"{found.gain.rows:,} {'fresh' if is_proof else 'labelled'} production {items(fix)}"
    chance = "could be chance" if found.gain.low <= 0 <= found.gain.high else "is beyond chance"
    sentence = f"On {rows}, the treatment takes the {metric_in_words(fix)} from {before} to {after}, which {chance}"
    return f"{sentence}{_what_else_decided(fix)}."


def _what_else_decided(fix: FixSummary) -> str:
    """Returns the end of the reason, where the gain in production points the other way than the advice."""
    gain = fix.differences[PRODUCTION].gain.mean
    before, after = (fix.figures[model].get(f"{PRODUCTION}_auc") for model in ("plain", "treated"))
    ranking = 0.0 if before is None or after is None else after - before
    if fix.outcome == NO_CLEAR_GAIN and gain > 0:
        if ranking < 0:
            return ", but its scores rank the rows worse"
        if ordinary := fix.differences.get(HELD_OUT) or fix.differences.get(SEEN):
            return f", and it {change(fix, ordinary.gain)} on ordinary {items(fix)}"
    if fix.outcome == UNPROVEN and gain <= 0:
        if fix.production is not None and fix.production.floors:
            return ", but its threshold is set for the recall or precision that you asked for"
        if ranking > 0:
            return ", but its scores rank the rows better"
        if misleading := fix.differences.get(REVERSED) or fix.differences.get(AGAINST):
            return f", but it {change(fix, misleading.gain)} where the cues mislead"
    return ""


def _next_step(fix: FixSummary) -> str:
    if (sheet := fix.sheet) is not None:
        start = "To settle it" if sheet.is_for_proof else "Next"
        places = f"{Path(sheet.path).with_suffix('.html')} or in {sheet.path}"
        return f"{start}, label {sheet.rows - sheet.labelled_rows:,} rows in {places}, and run the same command again."
    if PRODUCTION not in fix.differences and fix.target == Preference.kind:
        return "To prove a gain, give judged pairs from where the model is used with --production_file."
    if PRODUCTION not in fix.rows:
        return "Next, give rows from where the model is used with --production_file, of which you will label 100."
    if PRODUCTION not in fix.differences:
        return "Next, give more labelled rows or ask for more with --rows_to_label, since there are too few to go on."

    more = "label more rows (--rows_to_label draws them)"
    if fix.target == Preference.kind:
        more = "give more judged pairs"
    if fix_labels.unmet_floors(fix):
        return f"To show the recall or precision that you asked for, {more}, or ask for less."
    if fix.outcome == BETTER:
        start = "If you accept that" if _catches(fix) else "Next"
        return f"{start}, deploy {fix.model_dir}, and run this command again when you have new logs."
    if (needed := fix.labels_to_settle) is None or fix.outcome == NO_CLEAR_GAIN:
        return f"To try again, {more}."
    if needed > _MOST_LABELS_ASKED:
        return f"Expect no proof, since a gain this small would take over {_MOST_LABELS_ASKED:,} labelled {items(fix)}."
    return f"To prove the gain, if it is real, label about {needed:,} production {items(fix)} in all."
