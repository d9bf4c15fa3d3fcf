"""A check as a page, as a table for a notebook, and as text for a terminal."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from msft_trainer.checking.results import (
    CANNOT_TELL,
    DOES_NOT_LEAN,
    LEANS,
    CheckSummary,
    EditResult,
    GroupRow,
    Groups,
    Member,
    Result,
)
from msft_trainer.report.page import percent, render, terminal_text, wrapped
from msft_trainer.targets import Preference, Regression

VERDICTS = {LEANS: "leans on it", DOES_NOT_LEAN: "does not lean on it", CANNOT_TELL: "cannot tell"}
_LEAST_MOVE = 0.015
_CONTEXT_TOKENS, _MOST_TOKENS = 30, 500
_WORDS_SHOWN, _LABELS_SHOWN = 8, 5


def check_page(check: CheckSummary) -> str:
    return render("check.html", **page_context(check), headline=headline(check))


def check_table(check: CheckSummary) -> str:
    return render("check_table.html", **page_context(check), headline=headline(check))


def page_context(check: Any) -> dict[str, object]:
    """What `check_parts.html` needs. `check` has a `target` and `text_columns`."""
    return {
        "check": check,
        "verdicts": VERDICTS,
        "pieces": _pieces,
        "member_change": _change,
        "moving_labels": _moving_labels,
        "label_rows": _label_rows,
        "is_value": check.target == Regression.kind,
        "are_pairs": check.target == Preference.kind,
    }


def headline(check: CheckSummary) -> str:
    tested = [result for result in check.results if not result.is_signal]
    if not tested:
        return "The audit took every cue for a real signal, and a good model may lean on those."
    if len(tested) == 1:
        return {
            LEANS: "The model leans on the cue that was tested.",
            DOES_NOT_LEAN: "The model does not lean on the cue that was tested.",
            CANNOT_TELL: "This check cannot tell whether the model leans on the cue that was tested.",
        }[tested[0].verdict]
    leans, open_ = ([each for each in tested if each.verdict == verdict] for verdict in (LEANS, CANNOT_TELL))
    of_all = f"of the {len(tested)} cues that were tested"
    if not leans:
        doubt = f"This check cannot tell whether the model leans on {len(open_)} {of_all}."
        return doubt if open_ else f"The model leans on none {of_all}."
    said = [f"The model leans on {len(leans)} {of_all}."]
    if len(leans) > 1:
        said.append(
            f"It leans most on number {check.results.index(max(leans, key=lambda each: each.effect_on_file)) + 1}."
        )
    if open_:
        said.append(f"This check cannot tell for {len(open_)} more.")
    return " ".join(said)


def why_not_cleared(check: CheckSummary) -> str:
    open_ = [result for result in check.results if result.verdict == CANNOT_TELL and not result.is_signal]
    reasons = (line for result in open_ for line in wrapped(f"{result.title}: {result.reason}", "   "))
    return terminal_text(["The check could not rule out that the model leans on these cues:", *reasons])


def check_text(check: CheckSummary) -> str:
    lines = wrapped(headline(check))
    for number, result in enumerate(check.results, start=1):
        signal = ", but the audit took it for a real signal" if result.is_signal else ""
        lines += ["", f"{number}. {result.title} ({VERDICTS[result.verdict]}{signal})"]
        lines += [line for detail in _details(check, result) for line in wrapped(detail, "   ")]
    if check.moving_words:
        listed = ", ".join(f"{word.word} ({_change(check, word)} for {word.label})" for word in check.moving_words)
        lines += ["", *wrapped(f"Adding these words moves the model most, and many may be real signals: {listed}.")]
    return terminal_text([*lines, *(line for note in check.notes for line in ["", *wrapped(note)])])


def _details(check: CheckSummary, result: Result) -> Iterator[str]:
    yield result.finding if result.verdict == LEANS else f"{result.finding} {result.reason}"
    if result.verdict == LEANS and result.edits and len(check.labels) > 2:
        shares, labels = result.edits[0].answers, _moving_labels(result.edits[0])
        listed = ", ".join(
            f'"{each}" from {percent(shares["before"][each])} to {percent(shares["after"][each])}' for each in labels
        )
        yield from [f"The edit shifts each label's share of the answers: {listed}."] if labels else []
    if result.verdict == LEANS and len(members := result.members) > 1:
        strongest = sorted(members, key=lambda member: -abs(member.change))[:_WORDS_SHOWN]
        listed = ", ".join(f"{each.word} {_change(check, each)}" for each in members if each in strongest)
        moved = {
            Regression.kind: "predicted value",
            Preference.kind: "answer that gets them, in preferences turned per 100 pairs",
        }.get(check.target, f'predicted probability of "{members[0].label}", in points')
        yield f"These words do most to the {moved}: {listed}."
    if (anti := result.anti_test) and result.verdict == LEANS:
        figure, shown = ("mae", "{:.3g}".format) if "mae" in anti.edited else ("accuracy", percent)
        change = f"from {shown(anti.unedited[figure])} to {shown(anti.edited[figure])}"
        name = figure.replace("mae", "the mean error")
        yield f"When the rows are edited so that the cue points to the wrong label, {name} goes {change}."
    if result.against:
        yield f"The other model, {check.against} ({VERDICTS[result.against.verdict]}): {result.against.finding}"


def _moving_labels(edit: EditResult) -> list[str]:
    before, after = (edit.answers.get(moment, {}) for moment in ("before", "after"))
    moves = {label: abs(after[label] - before[label]) for label in before}
    ranked = sorted(moves, key=lambda label: -moves[label])[:_LABELS_SHOWN]
    return [label for label in ranked if moves[label] >= max(moves[ranked[0]] / 10, _LEAST_MOVE)]


def _label_rows(groups: Groups) -> list[GroupRow]:
    """Of many labels, those whose figures differ most clearly with the cue."""

    def distance(row: GroupRow) -> float:
        one, other = row.with_cue, row.without_cue
        return max(one.low - other.high, other.low - one.high) if one and other else -2

    if len(groups.figures) <= 2 * _LABELS_SHOWN:
        return groups.figures
    return sorted(groups.figures, key=distance, reverse=True)[: 2 * _LABELS_SHOWN]


def _change(check: CheckSummary, member: Member) -> str:
    return f"{member.change:+.2g}" if check.target == Regression.kind else f"{100 * member.change:+z.0f}"


def _pieces(before: str, after: str) -> Iterator[tuple[str, str]]:
    """The text in order, each piece with its tag: `del`, `ins` or none. Long unchanged stretches are cut short."""
    shared = next(
        (place for place, (old, new) in enumerate(zip(before, f"{after}\0", strict=False)) if old != new), len(before)
    )
    skipped = max(shared - _MOST_TOKENS, 0) if before != after else 0  # An edit can lie deep in a long text.
    old, new = (re.findall(r"\w+|\W", text[skipped:])[: 2 * _MOST_TOKENS] for text in (before, after))
    if skipped:
        yield "\u2026 ", ""
    for action, start, end, new_start, new_end in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        if action == "equal":
            kept = old[start:end]
            is_long = len(kept) > 3 * _CONTEXT_TOKENS
            yield "".join([*kept[:_CONTEXT_TOKENS], " \u2026 ", *kept[-_CONTEXT_TOKENS:]] if is_long else kept), ""
        else:
            pieces = (("".join(old[start:end]), "del"), ("".join(new[new_start:new_end]), "ins"))
            yield from (piece for piece in pieces if piece[0])
