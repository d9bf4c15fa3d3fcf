"""What a check found and why it gave its verdict, in words."""

from msft_trainer.checking.results import DOES_NOT_LEAN, LEANS, EditResult, Groups
from msft_trainer.checking.search import THOROUGH, Search
from msft_trainer.targets import Target
from msft_trainer.text.phrases import quoted

GROUPS_DIFFER = (
    "The edits show no reliance, but unedited rows of one label get other answers with it than without it. The model "
    "may lean on something that comes with it."
)
NOT_TRIED = "It was not tried."
OTHER_LANGUAGE = "It is in English and the rows are not. Give words of their language with --word_lists FILE."
_FEW_ROWS = 20


def edit_sentence(edit: EditResult, target: Target, verdict: str) -> str:
    def beside(figure: str) -> str:
        return f"; {edit.control}, {figure}." if edit.control else "."

    way, share = edit.direction, edit.share_of_file
    if edit.name == "pair":
        kept = f"leaves {1 - edit.changed.mean:.0%} of the answers as they were"
        return f"{edit.description} {kept}{beside(f'{1 - edit.control_changed:.0%}')}"
    changes = f"changes {_percent(share * edit.changed.mean)} of the answers"
    plain = f"{edit.description} {changes}{beside(_percent(share * edit.control_changed))}"
    if verdict != LEANS or way is None:
        return plain
    moved = way.output_change.mean
    verb, control = "raises" if moved > 0 else "lowers", way.control_output_change * (1 if moved > 0 else -1)
    if target.is_continuous:
        is_one_way = way.turned is None or way.turned.mean >= edit.changed.mean * 0.75
        return (
            f"{edit.description} {verb} the value by {abs(moved):.3g}{beside(f'by {control:z.2g}')}"
            if is_one_way
            else plain
        )
    if edit.leans_by == "scores" and abs(moved) < 0.75 * edit.score_move:
        change = f"moves the probabilities by {100 * edit.score_move:.0f} points, some up and some down"
        return f"{edit.description} {change}{beside(f'by {100 * edit.control_score_move:.0f}')} It {changes}."
    if edit.leans_by == "scores":
        change = f'{verb} the probability of "{way.label}" by {100 * abs(moved):.0f} points'
        return f"{edit.description} {change}{beside(f'by {100 * control:z.0f}')} It {changes}."
    if edit.control_changed > edit.changed.mean / 2 and way.turned and way.turned.mean > 2 * way.control_turned:
        shares = f"{_percent(way.turned.mean)} of those that could, against {_percent(way.control_turned)}"
        return f'{plain} But it pushes answers {"to" if way.sign > 0 else "from"} "{way.label}": {shares}.'
    opening = "It" if share > 0.95 else f"In the {_percent(share)} of rows that it applies to, it"
    if target.is_exclusive and (worst := edit.worst_label):
        rows = worst.changed.rows
        turned = (
            f"{round(worst.turned * rows)} of {rows} tried" if rows < _FEW_ROWS else f"{_percent(worst.turned)} of the"
        )
        return f'{plain} {opening} turns {turned} "{worst.label}" answers into "{worst.becomes}".'
    if not target.is_exclusive and way.turned is not None and way.turned.mean:
        turned = _percent(way.turned.mean)
        gives, takes = (
            f'gives "{way.label}" to {turned} of those without it',
            f'takes "{way.label}" from {turned} of those with it',
        )
        return f"{plain} {opening} {gives if way.sign > 0 else takes}."
    return plain


def edit_reason(search: Search, rows_needed: int | None) -> str:
    size, rule = _size(search.rule.min_effect), search.rule
    if search.verdict == LEANS:
        return "That is more than chance, and more than the control edit, would explain."
    if search.verdict == DOES_NOT_LEAN:
        return f"These rows rule out an effect on {size} answers."
    words = f" Not cleared: {quoted(search.uncleared_words, 6)}." if search.uncleared_words else ""
    open_ = [trial for trial in search.open_trials if trial.share_of_file]
    if (failed := max((trial.failed for trial in open_), default=0)) >= rule.min_effect:
        return too_many_failures(failed, "edited texts") + words
    if rows_needed is None and (
        matched := [trial for trial in open_ if trial.size < rule.min_effect and rule.moves_too_many(trial)]
    ):
        least = max(trial.changed for trial in matched)
        return (
            f"It changes up to {least:.0%} of the answers, too many to clear it, but a harmless edit does much of "
            f"that too. More rows are unlikely to settle it, and a --min_effect well above {least:.2f} would.{words}"
        )
    if search.is_out_of_predictions and search.effort.is_quick:
        return (
            f"A quick look did not settle it. Add --max_predictions {THOROUGH.max_predictions} for a full check.{words}"
        )
    if search.is_out_of_predictions:
        cure = "`msft check` goes on with a higher --max_predictions."
        return f"It was still open after {search.predictions:,} predictions. {cure}{words}"
    if rows_needed is None:
        return f"The effect is so near {size} answers that more rows are unlikely to settle it.{words}"
    return (
        f"The rows are too few to show an effect on {size} answers, or to rule one out. About {rows_needed:,} distinct "
        f"rows would settle it.{words}"
    )


def too_many_failures(share: float, texts: str) -> str:
    return f"The model gave no answer for {share:.0%} of the {texts}, which is too many to judge it."


def group_sentence(groups: Groups | None, target: Target, unit: float) -> str:
    if groups is None:
        return "No edit could be made, and the rows have no labels by which to compare those with it and without it."
    if groups.gap is None:
        return "No edit could be made, and no label occurs both with it and without it."
    if target.is_continuous:
        return f"Among rows of like value, those with it are predicted {groups.gap.mean * unit:+.3g} from the others."
    difference = f"{100 * abs(groups.gap.mean):.0f} points {'more' if groups.gap.mean >= 0 else 'less'} often"
    among = f'the rows labelled "{groups.label}"' if groups.figure == "recall" else "rows of one true label"
    answer = f'"{groups.label}"' if groups.figure == "answer" else "rightly"
    return f"Among {among}, those with it are answered {answer} {difference}."


def group_reason(groups: Groups | None, verdict: str, min_effect: float, rows_needed: int | None) -> str:
    if groups is None or groups.gap is None:
        return "Give labelled rows, some with it and some without it."
    if verdict == LEANS:
        return "The model does not see this itself, so it reads some trace of it in the text."
    if verdict == DOES_NOT_LEAN:
        return f"These rows rule out a difference of {_size(min_effect)}."
    cure = f" About {rows_needed:,} labelled rows would settle it." if rows_needed else ""
    return f"The rows neither show a difference of {_size(min_effect)} nor rule one out.{cure}"


def _size(min_effect: float) -> str:
    return f"{100 * min_effect:g} in 100"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
