"""The figures that a report gives of a trial."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from msft_trainer.checking.effects import Effect, Measure, Way, main_way, most_changed_answer
from msft_trainer.checking.results import Direction, EditResult, Example, Member, WorstLabel
from msft_trainer.checking.trial import Observed, Trial
from msft_trainer.checking.word_edits import Addition
from msft_trainer.evaluation.intervals import Interval, mean_interval
from msft_trainer.evaluation.sequential import running_interval

_EXAMPLES = 3
_WEIGHT_OF_SCORES = 0.01
"""Where answers change they tell the way, and the scores only break a tie."""


def edit_result(trial: Trial, proven: Effect | None) -> EditResult:
    """Returns what a report says of a trial. `proven` is the effect by which it leans, if it does."""
    seen = trial.observed()
    rows = seen.is_random
    answered = rows & ~(seen.by_edit.failed | seen.by_control.failed)
    excess_changes = -seen.excess_changes if trial.edit.should_change else seen.excess_changes
    weights = trial.weights(seen)
    measure = proven.measure if proven else None
    leans_by = None
    if measure is not None:
        leans_by = "scores" if measure.on_scores else "answers"
    return EditResult(
        name=trial.edit.name,
        description=trial.edit.description,
        control=trial.control_name if trial.has_control else None,
        share_of_file=float(trial.share_of_file),
        changed=_interval(seen.by_edit.changed, rows, seen, least=0, weights=weights),
        control_changed=float(np.average(seen.by_control.changed, weights=weights)),
        effect=_interval(excess_changes, rows, seen, least=-1, weights=weights),
        score_move=float(Measure(on_scores=True).of(seen.by_edit)[rows].mean()),
        control_score_move=float(Measure(on_scores=True).of(seen.by_control)[rows].mean()),
        leans_by=leans_by,
        failed=float(seen.by_edit.failed[rows].mean()),
        direction=_direction(trial, seen, answered, measure),
        worst_label=_worst_label(trial, seen, measure),
        answers=_label_shares(trial, seen, answered),
        examples=_examples(trial, seen),
        counted_rows=int(trial.tally.counts.sum()),
        uncounted_rows=trial.tally.uncounted,
    )


def ranked_members(trials: Sequence[Trial], label: str) -> list[Member]:
    """Returns how far each word of a list moves that label, at the place where it does most.

    `trials` has that place first.
    """
    members: dict[str, Member] = {}
    for trial in trials:
        edit = trial.edit
        if not isinstance(edit, Addition) or edit.phrase in members or not trial.effects:
            continue
        seen = trial.observed()
        column = trial.baseline.model.columns.index(label)
        if trial.baseline.sample.task.is_paired:
            changes = seen.by_edit.answers
        else:
            changes = seen.after.outputs - seen.before.outputs
        changes = changes[seen.is_random & ~seen.by_edit.failed, column]
        members[edit.phrase] = Member(edit.phrase, label, float(changes.mean()), len(changes))
    moving = [member for member in members.values() if member.change]
    return sorted(moving, key=lambda member: -member.change)


def _interval(
    values: np.ndarray, rows: np.ndarray, seen: Observed, *, least: float, weights: np.ndarray | None = None
) -> Interval:
    """Returns the mean of these rows, or of all by their `weights`. Copies of a text do not narrow its interval."""
    distinct = rows & seen.is_evidence
    bounds = running_interval(values[distinct if distinct.any() else rows], least=least)
    mean = float(np.average(values, weights=rows if weights is None else weights))
    return replace(bounds, mean=mean, low=min(bounds.low, mean), high=max(bounds.high, mean))


def _examples(trial: Trial, seen: Observed) -> list[Example]:
    """Returns the shortest rows that show a lean, those that the control leaves alone first."""
    should_change = trial.edit.should_change
    is_telling = (seen.by_edit.changed != should_change) & seen.is_evidence & ~seen.by_edit.failed
    changes = [trial.changes[number] for number in seen.numbers]

    def rank(row: int) -> tuple[bool, int]:
        return seen.by_control.changed[row] != should_change, len(str(changes[row].after))

    best = sorted(np.flatnonzero(is_telling).tolist(), key=rank)[:_EXAMPLES]
    return [Example(*trial.baseline.model.example(changes[row].before, changes[row].after)) for row in best]


def _label_shares(trial: Trial, seen: Observed, rows: np.ndarray) -> dict[str, dict[str, float]]:
    """Returns the share of these rows that get each label before the edit, after it, and after its control."""
    if not rows.any() or trial.baseline.sample.task.is_paired:
        return {}
    moments = {"before": seen.before, "after": seen.after}
    if trial.has_control:
        moments["control"] = seen.after_control
    names = trial.baseline.model.columns
    return {
        moment: dict(zip(names, replies.marks[rows].mean(axis=0).tolist(), strict=True))
        for moment, replies in moments.items()
    }


def _way(trial: Trial, seen: Observed, rows: np.ndarray, proven: Measure | None) -> Way:
    """Returns the way in which the edit leans, or else that in which it moves these rows most."""
    if proven is not None and proven.way is not None:
        return proven.way
    if trial.edit.may_worsen:
        return Way(column=0, sign=1)
    by_edit, by_control = (
        (moves.answers + moves.outputs * _WEIGHT_OF_SCORES)[rows] for moves in (seen.by_edit, seen.by_control)
    )
    if trial.only_measure is not None:  # Its control was picked for moving the rows, and says nothing of the way.
        by_control = np.zeros_like(by_control)
    return main_way(by_edit, by_control)


def _direction(trial: Trial, seen: Observed, rows: np.ndarray, proven: Measure | None) -> Direction | None:
    """Returns how far the edit and its control push these rows in the edit's main way."""
    model = trial.baseline.model
    if trial.edit.should_change or not rows.any() or not model.columns:
        return None
    column, sign = _way(trial, seen, rows, proven)
    can_move = rows
    if trial.baseline.sample.task.is_paired:
        by_edit, by_control = seen.by_edit.outputs, seen.by_control.outputs
    else:
        by_edit, by_control = (replies.outputs - seen.before.outputs for replies in (seen.after, seen.after_control))
        if not model.target.is_continuous:
            can_move = rows & (seen.before.marks[:, column] == (sign < 0))

    turns = seen.by_edit.answers[:, column]
    return Direction(
        label=model.columns[column],
        sign=sign,
        turned=_interval(turns == sign, can_move, seen, least=0) if can_move.any() else None,
        control_turned=float((seen.by_control.answers[can_move, column] == sign).sum() / max(can_move.sum(), 1)),
        output_change=mean_interval(by_edit[rows, column].astype(float), model.unit),
        control_output_change=float(by_control[rows, column].mean()),
        turned_back=float(np.mean(turns[rows] == -sign)),
    )


def _worst_label(trial: Trial, seen: Observed, proven: Measure | None) -> WorstLabel | None:
    """Returns the answer whose rows the edit changes most clearly, and what it turns them into."""
    model = trial.baseline.model
    changed = seen.by_edit.changed
    has_labels = not (model.target.is_continuous or trial.baseline.sample.task.is_paired)
    if trial.edit.should_change or not has_labels or not changed.any():
        return None
    if proven is not None and proven.answer is not None:
        answer = proven.answer
    else:
        answer = most_changed_answer(seen.excess_changes, seen.classes)
    rows = seen.classes == answer
    if not (rows & changed).any():
        return None
    new_answers = np.array(model.spelt(seen.after))[rows & changed]
    ((commonest, count),) = Counter(new_answers.tolist()).most_common(1)
    return WorstLabel(
        label=[*model.target.names, "(none)"][answer],
        changed=_interval(changed, rows, seen, least=0),
        control_changed=float(seen.by_control.changed[rows].mean()),
        becomes=commonest,
        turned=float(count / rows.sum()),
    )
