"""What a check found and why it gave its verdict, in words."""

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS, EditResult, Groups
from msft_trainer.checking.search import THOROUGH, Search
from msft_trainer.targets import Target
from msft_trainer.text.phrases import quoted

GROUPS_DIFFER = (
    "Editing the cue makes little difference. But among unedited rows with the same label, those with the cue get "
    "different answers, so the model may lean on something that comes with it."
)
NOT_TRIED = "This cue was not tested."
OTHER_LANGUAGE = "Its words are English and the rows are not. Give words in their language with --word_lists FILE."
_FEW_ROWS = 20


def edit_sentence(edit: EditResult, target: Target, verdict: str) -> str:
    def beside(effect: str) -> str:
        return f" For comparison, {edit.control} {effect}." if edit.control else ""

    way, share = edit.direction, edit.share_of_file
    if edit.name == "pair":
        kept = f"leaves {1 - edit.changed.mean:.0%} of the answers unchanged"
        return f"{edit.description} {kept}.{beside(f'leaves {1 - edit.control_changed:.0%} unchanged')}"
    changes = f"changes {_percent(share * edit.changed.mean)} of the answers"
    control_changes = beside(f"changes {_percent(share * edit.control_changed)}")
    plain = f"{edit.description} {changes}.{control_changes}"
    if verdict != LEANS or way is None:
        return plain
    moved, control = way.output_change.mean, way.control_output_change
    verb, control_verb = ("raises" if each >= 0 else "lowers" for each in (moved, control))
    if target.is_continuous:
        if way.turned is not None and way.turned.mean < edit.changed.mean * 0.75:
            return plain
        change = f"{verb} the predicted value by {abs(moved):.3g}"
        return f"{edit.description} {change}.{beside(f'{control_verb} it by {abs(control):.2g}')}"
    if edit.leans_by == "scores":
        if abs(moved) < 0.75 * edit.score_move:
            change = f"moves the probabilities up or down by {_points(edit.score_move)}"
            compared = f"moves them by {_points(edit.control_score_move)}"
        else:
            change = f'{verb} the probability of "{way.label}" by {_points(moved)}'
            compared = f"{control_verb} it by {_points(control)}" if abs(control) > 0.005 else "hardly moves it"
        return f"{edit.description} {change}, and {changes}.{beside(compared)}"
    if edit.control_changed > edit.changed.mean / 2 and way.turned and way.turned.mean > 2 * way.control_turned:
        return (
            f'{plain} But the cue pushes one way, {"towards" if way.sign > 0 else "away from"} "{way.label}". It moves '
            f"{_percent(way.turned.mean)} of the answers that could move that way, and the other edit moves "
            f"{_percent(way.control_turned)}."
        )
    opening = "It" if share > 0.95 else f"In the {_percent(share)} of rows where this edit can be made, it"
    turns = ""
    if target.is_exclusive and (worst := edit.worst_label):
        rows = worst.changed.rows
        turned = f"{round(worst.turned * rows)} of {rows}" if rows < _FEW_ROWS else f"{_percent(worst.turned)} of the"
        turns = f' {opening} turns {turned} "{worst.label}" answers into "{worst.becomes}".'
    elif not target.is_exclusive and way.turned is not None and way.turned.mean:
        action = (
            'adds "{}" to {} of the answers that lacked it'
            if way.sign > 0
            else 'removes "{}" from {} of the answers that had it'
        )
        turns = f" {opening} {action.format(way.label, _percent(way.turned.mean))}."
    return f"{edit.description} {changes}.{turns}{control_changes}"


def edit_reason(search: Search, rows_needed: int | None) -> str:
    size, rule = _size(search.rule.min_effect), search.rule
    if search.verdict == LEANS:
        return "Neither chance nor a harmless edit explains an effect this large."
    if search.verdict == DOES_NOT_LEAN:
        return f"These rows rule out an effect on {size} of the answers or more."
    words = f" These words are still in doubt: {quoted(search.uncleared_words, 6)}." if search.uncleared_words else ""
    open_ = [trial for trial in search.open_trials if trial.share_of_file]
    if (failed := max((trial.failed for trial in open_), default=0)) >= rule.min_effect:
        return too_many_failures(failed, "edited texts") + words
    if rows_needed is None and (
        matched := [trial for trial in open_ if trial.size < rule.min_effect and rule.moves_too_many(trial)]
    ):
        least = max(trial.changed for trial in matched)
        return (
            f"Editing the cue changes up to {least:.0%} of the answers, which is too many to ignore, but a harmless "
            "edit changes many too. More rows are unlikely to settle it. To accept changes of this size, set "
            f"--min_effect well above {least:.2f}.{words}"
        )
    if search.effort.is_quick and (search.is_out_of_predictions or search.screen):
        return (
            f"A quick look did not settle it. Add --max_predictions {THOROUGH.max_predictions} for a full check.{words}"
        )
    if search.is_out_of_predictions:
        cure = "To go further, run `msft check` with a higher --max_predictions."
        return f"The check stopped after {search.predictions:,} predictions. {cure}{words}"
    if rows_needed is None:
        return f"The effect is so near the limit of {size} that more rows are unlikely to settle it.{words}"
    return (
        f"There are too few rows to tell whether it affects {size} of the answers or more. About {rows_needed:,} "
        f"distinct rows would settle it.{words}"
    )


def too_many_failures(share: float, texts: str) -> str:
    return f"The model gave no answer for {share:.0%} of the {texts}, which is too many to judge it."


def group_sentence(groups: Groups | None, target: Target, unit: float) -> str:
    if groups is None:
        return "This cue cannot be edited in these rows, and they have no labels by which to compare them."
    if groups.gap is None:
        return "This cue cannot be edited in these rows, and no label occurs both with it and without it."
    gap = groups.gap.mean
    if target.is_continuous:
        difference = f"{abs(gap) * unit:.3g} {'higher' if gap >= 0 else 'lower'}"
        return f"Among rows with similar true values, the model predicts {difference} for those with the cue."
    among = f'the rows labelled "{groups.label}"' if groups.figure == "recall" else "rows with the same true label"
    answer = f'answers "{groups.label}"' if groups.figure == "answer" else "is right"
    return f"Among {among}, the model {answer} {_points(gap)} {'more' if gap >= 0 else 'less'} often with the cue."


def group_reason(groups: Groups | None, verdict: str, min_effect: float, rows_needed: int | None) -> str:
    if groups is None or groups.gap is None:
        return "Give labelled rows, some with the cue and some without it."
    if verdict == LEANS:
        return "The cue was not edited, so the model may be reading something in the text that comes with it."
    if verdict == DOES_NOT_LEAN:
        return f"These rows rule out a difference of {_size(min_effect)} or more."
    cure = f" About {rows_needed:,} labelled rows would settle it." if rows_needed else ""
    return f"These rows neither show a difference of {_size(min_effect)} nor rule one out.{cure}"


def _size(min_effect: float) -> str:
    return f"{100 * min_effect:g}%"


def _points(change: float) -> str:
    points = round(100 * abs(change))
    return "1 point" if points == 1 else f"{points} points"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
