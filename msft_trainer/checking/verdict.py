"""The rule by which a suspect gets its verdict, and the sentences that give it."""

from collections.abc import Sequence

from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS, EditResult, Groups
from msft_trainer.checking.trial import MIN_ROWS, Trial
from msft_trainer.stats.intervals import p_above_zero
from msft_trainer.stats.multiple_tests import holm
from msft_trainer.targets import Target

MIN_EFFECT = 0.05
LEVEL = 0.05
_TELLING_ROWS = 5


def judge_edits(trials: Sequence[Trial], min_effect: float, families: int) -> str:
    """`families` counts the times that this is asked in one check, all of which share the chance of a false `leans`."""
    effects = [effect for trial in trials for effect in trial.effects]
    large = [
        effect.values
        for trial in trials
        for effect in trial.effects
        if len(effect.values) >= _TELLING_ROWS and effect.values.mean() >= min_effect * trial.edit.bar
    ]
    p_values = holm([p_above_zero(values) for values in large if len(values) >= MIN_ROWS], len(effects) * families)
    if any(p_value < LEVEL for p_value in p_values):
        return LEANS
    most_rows = max((len(trial.changes) for trial in trials), default=0)
    main = [effect for trial in trials if 2 * len(trial.changes) >= most_rows for effect in trial.overall]
    # A control that moves more rows than the edit does must not stand in for more rows.
    is_excluded = main and all(each.interval.high - min(each.interval.mean, 0) < min_effect for each in main)
    return DOES_NOT_LEAN if is_excluded and not large else CANNOT_TELL


def most_telling_first(trials: Sequence[Trial], min_effect: float, families: int) -> list[Trial]:
    """Any lean turns most close calls, so they say little of its size. They lead only if nothing else shows it."""
    others_suffice = judge_edits([trial for trial in trials if trial.edit.bar == 1], min_effect, families) == LEANS
    return sorted(trials, key=lambda trial: (others_suffice and trial.edit.bar > 1, -trial.strength))


def judge_groups(groups: Groups | None, min_effect: float, families: int) -> str:
    if groups is None or groups.gap is None:
        return CANNOT_TELL
    is_large = abs(groups.gap.mean) >= min_effect and min(groups.rows_with, groups.rows_without) >= MIN_ROWS
    if is_large and groups.gap.low * groups.gap.high > 0 and holm([groups.p_value], families)[0] < LEVEL:
        return LEANS
    return DOES_NOT_LEAN if max(-groups.gap.low, groups.gap.high) < min_effect else CANNOT_TELL


def reason(verdict: str, edits: Sequence[EditResult], min_effect: float, *, groups_differ: bool) -> str:
    size = f"{100 * min_effect:g} in 100"
    if not edits:
        return {
            LEANS: "The model does not see this itself, so it reads some trace of it in the text.",
            DOES_NOT_LEAN: f"These rows rule out a difference of {size}.",
            CANNOT_TELL: f"There are too few rows to show a difference of {size}, or to rule one out.",
        }[verdict]
    if verdict == LEANS:
        return "That is more than chance, and more than the control edit, would explain."
    if verdict == DOES_NOT_LEAN:
        return f"These rows rule out an effect on {size} answers."
    if groups_differ:
        return (
            "The edits show no reliance, but unedited rows of one label get other answers with it than without it. "
            "The model may lean on something that comes with it."
        )
    rows = max(edit.changed.rows for edit in edits)
    return f"{rows} edited rows are too few to show an effect on {size} answers, or to rule one out."


def edit_sentence(edit: EditResult, target: Target, verdict: str) -> str:
    def beside(control: str) -> str:
        return f"; {edit.control}, {control}." if edit.control else "."

    way = edit.direction
    if edit.name == "pair":
        kept = f"leaves {1 - edit.changed.mean:.0%} of the answers as they were"
        return f"{edit.description} {kept}{beside(f'{1 - edit.control_changed:.0%}')}"
    if verdict == LEANS and way is not None and way.turned is not None:
        turned, moved = way.turned.mean - way.control_turned, way.output_change.mean
        verb = "raises" if moved > 0 else "lowers"
        if target.is_continuous and turned >= edit.effect.mean / 2:
            change = f"{verb} the value by {abs(moved):.3g}"
            return f"{edit.description} {change}{beside(f'by {way.sign * way.control_output_change:.2g}')}"
        if not target.is_continuous and abs(moved) > max(2 * turned, edit.effect.mean):
            change = f'{verb} the probability of "{way.label}" by {100 * abs(moved):.0f} points'
            return f"{edit.description} {change}{beside(f'by {100 * way.sign * way.control_output_change:.0f}')}"
        if not target.is_continuous and turned >= edit.effect.mean:
            change = _turning(way.label, way.sign, f"{way.turned.mean:.0%}", target)
            return f"{edit.description} {change}{beside(f'{way.control_turned:.0%}')}"
    return f"{edit.description} changes {edit.changed.mean:.0%} of the answers{beside(f'{edit.control_changed:.0%}')}"


def group_sentence(groups: Groups | None, target: Target, unit: float) -> str:
    if groups is None:
        return "No edit could be made, and the rows have no labels by which to compare those with it and without it."
    if groups.gap is None:
        return "No edit could be made, and no label occurs both with it and without it."
    if target.is_continuous:
        return f"Among rows of like value, those with it are predicted {groups.gap.mean * unit:+.3g} from the others."
    difference = f"{100 * abs(groups.gap.mean):.0f} points {'more' if groups.gap.mean >= 0 else 'less'} often"
    return f'Among rows of one true label, those with it are answered "{groups.label}" {difference}.'


def _turning(label: str, sign: int, share: str, target: Target) -> str:
    if not target.is_exclusive:
        return (
            f'gives "{label}" to {share} of the rows without it'
            if sign > 0
            else f'takes "{label}" from {share} of its rows'
        )
    others = [name for name in target.names if name != label]
    answers = f'"{others[0]}" answers' if len(others) == 1 else "other answers"
    return f'turns {share} of the {answers} into "{label}"'
