"""What a check found and why it gave its verdict, in words."""

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS, Direction, EditResult, Groups
from msft_trainer.checking.search import THOROUGH, Search
from msft_trainer.checking.tally import TOO_FAR_APART, UNREAD
from msft_trainer.checking.trial import Trial
from msft_trainer.targets import Preference, Target
from msft_trainer.text.phrases import quoted

GROUPS_DIFFER = (
    "Editing the cue makes little difference. But among unedited rows with the same label, those with the cue get "
    "different answers, so the model may lean on something that comes with it."
)
NOT_TRIED = "This cue was not tested."
OTHER_LANGUAGE = "Its words are English and the rows are not. Give words in their language with --word_lists FILE."
_FEW_ROWS = 20
_MOSTLY_ONE_WAY = 0.75
_NEARLY_ALL_ROWS = 0.95
_HALF_A_POINT = 0.005


def edit_sentence(edit: EditResult, target: Target, verdict: str, groups: Groups | None) -> str:
    """Returns what the most telling edit did."""
    if isinstance(target, Preference):
        return f"{_preferences_turned(edit)} {_accuracy_on_pairs(groups)}".strip()
    if edit.name == "pair":
        compared = _compared(edit, f"leaves {1 - edit.control_changed:.0%} unchanged")
        return f"{edit.description} leaves {1 - edit.changed.mean:.0%} of the answers unchanged.{compared}"

    way = edit.direction
    if verdict != LEANS or way is None:
        return _answers_changed(edit)
    if target.is_continuous:
        return _value_moved(edit, way)
    if edit.leans_by == "scores":
        return _probabilities_moved(edit, way)
    if edit.control_changed > edit.changed.mean / 2 and way.turned and way.turned.mean > 2 * way.control_turned:
        preposition = "towards" if way.sign > 0 else "away from"
        return (
            f'{_answers_changed(edit)} But the cue pushes one way, {preposition} "{way.label}". It moves '
            f"{_percent(way.turned.mean)} of the answers that could move that way, and the other edit moves "
            f"{_percent(way.control_turned)}."
        )
    return _answers_changed(edit, _label_turned(edit) if target.is_exclusive else _label_added(edit, way))


def edit_reason(search: Search, rows_needed: int | None) -> str:
    """Returns why a suspect's edits gave its verdict, and what would settle an open one."""
    if search.verdict == LEANS:
        return "Neither chance nor a harmless edit explains an effect this large."
    if search.verdict == DOES_NOT_LEAN:
        size = _size(search.rule.min_effect)
        tried = [trial for trial in search.trials if trial.share_of_file]
        least_counted = min(tried, key=lambda trial: (trial.tally.counted_share, -len(trial.tally.numbers)))
        return f"These rows rule out an effect on {size} of the answers or more. {_rows_counted(least_counted)}"
    reason = _why_open(search, rows_needed)
    if search.uncleared_words:
        reason += f" These words are still in doubt: {quoted(search.uncleared_words, 6)}."
    return reason


def one_answer(rows: int) -> str:
    """Returns the reason why a model that answers every row alike is not cleared."""
    return (
        f"The model gives all {rows:,} rows that it was asked about the same answer, so none of them shows that an "
        "edit could have changed it. Add rows that get other answers."
    )


def too_many_failures(share: float, texts: str) -> str:
    """Returns the reason why a model that often gives no answer is not cleared."""
    return f"The model gave no answer for {share:.0%} of the {texts}, which is too many to judge it."


def group_sentence(groups: Groups | None, target: Target, unit: float) -> str:
    """Returns what the unedited rows show, for a cue that no edit applies to."""
    if isinstance(target, Preference):
        return f"No edit of this cue fits these pairs. {_accuracy_on_pairs(groups)}".strip()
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
    """Returns why the unedited rows gave this verdict."""
    if groups is None or groups.gap is None:
        return "Give labelled rows, some with the cue and some without it."
    if verdict == LEANS:
        return "The cue was not edited, so the model may be reading something in the text that comes with it."
    if verdict == DOES_NOT_LEAN:
        return f"These rows rule out a difference of {_size(min_effect)} or more."
    reason = f"These rows neither show a difference of {_size(min_effect)} nor rule one out."
    if rows_needed:
        reason += f" About {rows_needed:,} labelled rows would settle it."
    return reason


def _why_open(search: Search, rows_needed: int | None) -> str:
    rule = search.rule
    open_trials = [trial for trial in search.open_trials if trial.share_of_file]
    failed = max((trial.failed for trial in open_trials), default=0)
    if failed >= rule.min_effect:
        return too_many_failures(failed, "edited texts")

    uncounted = [trial for trial in open_trials if search.has_too_few_that_count(trial)]
    if uncounted:
        trial = min(uncounted, key=lambda trial: trial.tally.counted_share)
        cure = "Give shorter texts, or let the model read further."
        if TOO_FAR_APART in trial.tally.uncounted:
            cure = "Give pairs whose answers are closer in quality."
        return f"{_rows_counted(trial)} {cure}"

    like_control = [trial for trial in open_trials if trial.size < rule.min_effect and rule.changes_too_many(trial)]
    if rows_needed is None and like_control:
        changed = max(trial.changed for trial in like_control)
        chance = "but a harmless edit changes many too"
        if search.baseline.sample.task.is_paired:
            chance = "but it turns them either way, or a harmless edit turns many too"
        return (
            f"Editing the cue changes up to {changed:.0%} of the answers, which is too many to ignore, {chance}. More "
            "rows are unlikely to settle it. To accept changes of this size, set "
            f"--min_effect well above {changed:.2f}."
        )
    on_answers = [trial for trial in open_trials if search.open_answers(trial)]
    if search.effort.is_quick and (search.is_out_of_predictions or search.screen or on_answers):
        return f"A quick look did not settle it. Add --max_predictions {THOROUGH.max_predictions} for a full check."
    if search.is_out_of_predictions:
        return (
            f"The check stopped after {search.predictions:,} predictions. To go further, run `msft check` with a "
            "higher --max_predictions."
        )
    if on_answers and rows_needed is None:
        return _answer_is_open(on_answers[0], search)
    if not open_trials and rows_needed is None:
        return "Too few rows, of the file or of one answer, are read to their ends to clear every word of the list."
    size = _size(rule.min_effect)
    if rows_needed is None:
        return f"The effect is so near the limit of {size} that more rows are unlikely to settle it."
    rows = "pairs with distinct prompts" if search.baseline.sample.task.is_paired else "distinct rows"
    return (
        f"There are too few rows to tell whether it affects {size} of the answers or more. About {rows_needed:,} "
        f"{rows} would settle it."
    )


def _rows_counted(trial: Trial) -> str:
    """Returns how many of an edit's rows count towards an all-clear, and why the rest do not."""
    tally = trial.tally
    uncounted = tally.uncounted
    if not uncounted:
        return f"The model read every edit, on up to {len(tally.numbers):,} distinct rows each."
    said = (
        f"{trial.edit.description} was tried on {len(tally.numbers):,} distinct rows, and {tally.counts.sum():,} of "
        "them count."
    )
    if UNREAD in uncounted:
        said += f" In {uncounted[UNREAD]:,}, the edit lies beyond the part that the model was seen to read."
    if TOO_FAR_APART in uncounted:
        said += f" In {uncounted[TOO_FAR_APART]:,}, it minds the edit, but the pair may be too far apart to turn."
    return said


def _answer_is_open(trial: Trial, search: Search) -> str:
    """Returns why one of the model's answers keeps an edit from being cleared."""
    baseline = search.baseline
    answer = search.open_answers(trial)[0]
    rows = baseline.rows_by_answer[answer]
    (name,) = baseline.model.spelt(*baseline.model.replies([baseline.sample.rows[rows[0]]]))
    changes, excess_changes = trial.tally.of_answer(baseline.answers == answer)
    return (
        f'{len(rows):,} distinct rows get an answer such as "{name}". {trial.edit.description} changes '
        f"{int(changes.sum()):,} of the {len(changes):,} that count, and its control "
        f"{int(changes.sum() - excess_changes.sum()):,}. That does not rule out an effect on "
        f"{_size(search.rule.min_effect_on_an_answer)} of them. Add rows with that answer."
    )


def _compared(edit: EditResult, effect: str) -> str:
    """Returns a sentence on what the control did, if the edit needed one."""
    return f" For comparison, {edit.control} {effect}." if edit.control else ""


def _answers_changed(edit: EditResult, detail: str = "") -> str:
    changed = _percent(edit.share_of_file * edit.changed.mean)
    compared = _compared(edit, f"changes {_percent(edit.share_of_file * edit.control_changed)}")
    return f"{edit.description} changes {changed} of the answers.{detail}{compared}"


def _value_moved(edit: EditResult, way: Direction) -> str:
    if way.turned is not None and way.turned.mean < _MOSTLY_ONE_WAY * edit.changed.mean:
        return _answers_changed(edit)
    moved = way.output_change.mean
    compared = _compared(edit, f"{_raises(way.control_output_change)} it by {abs(way.control_output_change):.2g}")
    return f"{edit.description} {_raises(moved)} the predicted value by {abs(moved):.3g}.{compared}"


def _probabilities_moved(edit: EditResult, way: Direction) -> str:
    moved = way.output_change.mean
    if abs(moved) < _MOSTLY_ONE_WAY * edit.score_move:
        by_edit = f"moves the probabilities up or down by {_points(edit.score_move)}"
        by_control = f"moves them by {_points(edit.control_score_move)}"
    else:
        by_edit = f'{_raises(moved)} the probability of "{way.label}" by {_points(moved)}'
        by_control = "hardly moves it"
        if abs(way.control_output_change) > _HALF_A_POINT:
            by_control = f"{_raises(way.control_output_change)} it by {_points(way.control_output_change)}"
    changed = _percent(edit.share_of_file * edit.changed.mean)
    return f"{edit.description} {by_edit}, and changes {changed} of the answers.{_compared(edit, by_control)}"


def _label_turned(edit: EditResult) -> str:
    """Returns a sentence on the answer that the edit changes most, where each row has one label."""
    worst = edit.worst_label
    if worst is None:
        return ""
    rows = worst.changed.rows
    turned = f"{round(worst.turned * rows)} of {rows}" if rows < _FEW_ROWS else f"{_percent(worst.turned)} of the"
    return f' {_where_it_applies(edit)} turns {turned} "{worst.label}" answers into "{worst.becomes}".'


def _label_added(edit: EditResult, way: Direction) -> str:
    """Returns a sentence on the label that the edit adds or removes most, where a row can have several."""
    if way.turned is None or not way.turned.mean:
        return ""
    turned = _percent(way.turned.mean)
    if way.sign > 0:
        return f' {_where_it_applies(edit)} adds "{way.label}" to {turned} of the answers that lacked it.'
    return f' {_where_it_applies(edit)} removes "{way.label}" from {turned} of the answers that had it.'


def _where_it_applies(edit: EditResult) -> str:
    if edit.share_of_file > _NEARLY_ALL_ROWS:
        return "It"
    return f"In the {_percent(edit.share_of_file)} of rows where this edit can be made, it"


def _preferences_turned(edit: EditResult) -> str:
    """Returns what an edit of one answer does to a pair's preference."""
    way = edit.direction
    if way is None or way.turned is None:
        return _answers_changed(edit)
    towards, away = way.turned.mean, way.turned_back
    if way.sign < 0:
        towards, away = away, towards
    said = (
        f"{edit.description} turns the preference towards that answer in {_percent(towards)} of the pairs, and "
        f"away from it in {_percent(away)}, on {way.turned.rows:,} prompts."
    )
    if edit.leans_by != "scores":
        if way.control_turned >= _HALF_A_POINT:
            said += _compared(edit, f"turns {_percent(way.control_turned)} the same way")
        return said
    outcome = "wins" if way.sign > 0 else "loses"
    lead = _points(way.output_change.mean)
    compared = _compared(edit, f"gives {_points(max(way.sign * way.control_output_change, 0))}")
    return (
        f"{said} Most pairs may be too far apart to turn, so the answer was set against its own unedited copy. There "
        f"it {outcome} more often than not, by {lead}.{compared}"
    )


def _accuracy_on_pairs(groups: Groups | None) -> str:
    if groups is None:
        return ""
    more = groups.figures[0].with_cue
    less = groups.figures[0].without_cue
    if more is None or less is None:
        return ""
    return (
        f"The model is right on {more.mean:.0%} of the {more.rows:,} pairs whose chosen answer has more of the cue, "
        f"and on {less.mean:.0%} of the {less.rows:,} where it has less."
    )


def _raises(change: float) -> str:
    return "raises" if change >= 0 else "lowers"


def _size(min_effect: float) -> str:
    return f"{100 * min_effect:g}%"


def _points(change: float) -> str:
    points = round(100 * abs(change))
    return "1 point" if points == 1 else f"{points} points"


def _percent(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
