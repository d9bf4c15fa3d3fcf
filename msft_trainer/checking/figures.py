"""The figures that a report gives of a trial."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from msft_trainer.checking.effects import Effect, Measure, main_direction, worst_answer
from msft_trainer.checking.results import Direction, EditResult, Example, Member, WorstLabel
from msft_trainer.checking.trial import Observed, Trial
from msft_trainer.checking.word_edits import Addition
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.evaluation.sequential import running_interval

_EXAMPLES = 3


def edit_result(trial: Trial, shown: Effect | None) -> EditResult:
    """`shown` is the effect by which it leans, if it does."""
    shown_by = shown.measure if shown else None
    seen, model, edit = trial.observed(), trial.model, trial.edit
    drawn, changed, control_changed = seen.is_drawn, seen.own.changed, seen.beside.changed
    telling = np.flatnonzero((changed != edit.should_change) & seen.is_original & ~seen.own.failed)
    changes = [trial.changes[number] for number in seen.numbers]
    examples = sorted(
        telling, key=lambda row: (control_changed[row] != edit.should_change, len(str(changes[row].after)))
    )
    answers = model.spelt(seen.before), model.spelt(seen.after)
    moments = {"before": seen.before, "after": seen.after} | ({"control": seen.control} if trial.has_control else {})
    beyond = (changed.astype(float) - control_changed) * (-1 if edit.should_change else 1)
    is_answered = drawn & ~(seen.own.failed | seen.beside.failed)
    return EditResult(
        name=edit.name,
        description=edit.description,
        control=trial.control_name if trial.has_control else None,
        share_of_file=float(trial.share_of_file),
        changed=_interval(changed, drawn, seen, least=0),
        control_changed=float(control_changed[drawn].mean()),
        effect=_interval(beyond, drawn, seen, least=-1),
        score_move=float(Measure(on_scores=True).of(seen.own)[drawn].mean()),
        control_score_move=float(Measure(on_scores=True).of(seen.beside)[drawn].mean()),
        leans_by=None if shown_by is None else "scores" if shown_by.on_scores else "answers",
        failed=float(seen.own.failed[drawn].mean()),
        direction=_direction(trial, seen, is_answered, shown_by),
        worst_label=_worst_label(trial, seen, answers, shown_by),
        answers={
            moment: dict(zip(model.target.names, each.marks[is_answered].mean(axis=0).tolist(), strict=True))
            for moment, each in moments.items()
            if is_answered.any()
        },
        examples=[
            Example([*changes[row].before], [*changes[row].after], answers[0][row], answers[1][row])
            for row in examples[:_EXAMPLES]
        ],
    )


def ranked_members(trials: Sequence[Trial], label: str) -> list[Member]:
    """How far each word of a list moves that label, at the place where it does most. `trials` has that place first."""
    members: dict[str, Member] = {}
    for trial in trials:
        if isinstance(trial.edit, Addition) and trial.edit.phrase not in members and trial.effects:
            seen, column = trial.observed(), trial.model.target.names.index(label)
            moved = (seen.after.outputs - seen.before.outputs)[seen.is_drawn & ~seen.own.failed, column]
            members[trial.edit.phrase] = Member(trial.edit.phrase, label, float(moved.mean()), len(moved))
    return sorted((each for each in members.values() if each.change), key=lambda member: -member.change)


def _interval(values: np.ndarray, rows: np.ndarray, seen: Observed, *, least: float) -> Interval:
    """Copies of a text weigh in the mean, and do not narrow the interval."""
    distinct = rows & seen.is_original
    bounds, mean = (
        running_interval(values[distinct if distinct.any() else rows], least=least),
        float(values[rows].mean()),
    )
    return replace(bounds, mean=mean, low=min(bounds.low, mean), high=max(bounds.high, mean))


def _direction(trial: Trial, seen: Observed, rows: np.ndarray, shown_by: Measure | None) -> Direction | None:
    model = trial.model
    if trial.edit.should_change or not rows.any() or not model.target.names:
        return None
    # Where answers change they tell the way, and the scores only break a tie.
    own, beside = ((each.answers + each.outputs / 100)[rows] for each in (seen.own, seen.beside))
    column, sign = (shown_by and shown_by.direction) or main_direction(own, beside * (trial.only is None))
    movable = rows & (model.target.is_continuous or seen.before.marks[:, column] == (sign < 0))
    moved, control_moved = ((each.outputs - seen.before.outputs)[rows, column] for each in (seen.after, seen.control))
    return Direction(
        label=model.target.names[column],
        sign=sign,
        turned=_interval(seen.own.answers[:, column] == sign, movable, seen, least=0) if movable.any() else None,
        control_turned=float((seen.beside.answers[movable, column] == sign).sum() / max(movable.sum(), 1)),
        output_change=mean_interval(moved.astype(float), model.unit),
        control_output_change=float(control_moved.mean()),
    )


def _worst_label(
    trial: Trial, seen: Observed, answers: tuple[list[str], list[str]], shown_by: Measure | None
) -> WorstLabel | None:
    changed = seen.own.changed
    if trial.edit.should_change or trial.model.target.is_continuous or not changed.any():
        return None
    answer = worst_answer(changed.astype(float) - seen.beside.changed, seen.classes)
    rows = seen.classes == (answer if shown_by is None or shown_by.answer is None else shown_by.answer)
    if not (rows & changed).any():
        return None
    names = [*trial.model.target.names, "(none)"]
    ((becomes, count),) = Counter(np.array(answers[1])[rows & changed].tolist()).most_common(1)
    return WorstLabel(
        label=names[seen.classes[rows][0]],
        changed=_interval(changed, rows, seen, least=0),
        control_changed=float(seen.beside.changed[rows].mean()),
        becomes=becomes,
        turned=float(count / rows.sum()),
    )
