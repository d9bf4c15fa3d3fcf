"""Audits preference pairs, by testing each cue on the difference between a pair's two answers."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr
from scipy.stats import binomtest

from msft_trainer.auditing.results import AuditSummary, Example, Excerpt, Finding, Group, Treatment
from msft_trainer.auditing.search import MAX_FINDINGS
from msft_trainer.data.preferences import CHOSEN, REJECTED, Preferences
from msft_trainer.data.table import Table
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.shortcuts import Length, Shortcut
from msft_trainer.shortcuts.answer_cues import REFUSALS, fit_choices, form_cues, sides_of, sources, stock_phrases
from msft_trainer.shortcuts.candidate import SHORTCUT, UNCLEAR
from msft_trainer.shortcuts.search.evidence import FALSE_ALARM_RATE

_STRONG_AGREEMENT, _STRONG_ACCURACY = 0.6, 0.55
"""Of the pairs that differ in the cue, and of all pairs if the others are guessed."""
_FEW_PROMPTS = 100
_EXAMPLES, _EXCERPT_CHARACTERS = 2, 400


def audit_pairs(pairs: Preferences, seed: int, limit: int = MAX_FINDINGS) -> AuditSummary:
    notes = ["With so few prompts, only a very strong cue can be told from chance."]
    return AuditSummary(
        source=pairs.source,
        rows=len(pairs),
        text_columns=[CHOSEN, REJECTED],
        label_column="",
        labels=dict.fromkeys((CHOSEN, REJECTED), len(pairs)),
        majority_accuracy=0.5,
        model=None,
        notes=notes if pairs.prompt_ids.max() < _FEW_PROMPTS else [],
        findings=findings_in_pairs(pairs.responses, pairs.prompt_ids, seed, limit),
        cluster_map=None,
        source_cues=[],
        is_of_pairs=True,
    )


def findings_in_pairs(responses: Table, prompt_ids: np.ndarray, seed: int, limit: int) -> list[Finding]:
    """The cues that pick the most chosen answers come first. `responses` has two rows a pair."""
    phrases = stock_phrases(responses.texts[0])
    cues = [*form_cues(), REFUSALS, *phrases, *sources(responses)]
    sides = [sides_of(cue, responses) for cue in cues]
    p_values = holm([_sign_test(each, prompt_ids) for each in sides])
    significant = [number for number, p_value in enumerate(p_values) if p_value < FALSE_ALARM_RATE]
    # What the model can read comes before a source, which it cannot.
    significant.sort(key=lambda number: (not cues[number].reads_text, -abs(sides[number].mean())))
    found: list[int] = []
    for number in significant:
        if cues[number] not in phrases or _tells_more(sides[number], [sides[each] for each in found]):
            found.append(number)
    order = np.random.default_rng(seed).permutation(len(prompt_ids))
    return [
        _finding(place, cues[number], sides[number], p_values[number], responses, order)
        for place, number in enumerate(found[:limit], start=1)
    ]


def _tells_more(sides: np.ndarray, stronger: list[np.ndarray]) -> bool:
    """Whether a cue goes with the choice beyond what stronger ones predict. A phrase often merely comes with a list."""
    if not stronger:
        return True
    features = np.column_stack(stronger)
    surprises = sides * expit(-fit_choices(features).decision_function(features))
    return bool(2 * ndtr(-abs(surprises.sum()) / np.sqrt(surprises @ surprises)) < FALSE_ALARM_RATE)


def _sign_test(sides: np.ndarray, prompt_ids: np.ndarray) -> float:
    """The pairs of one prompt often share an answer, so they count as one."""
    totals = np.bincount(prompt_ids, sides)
    return float(binomtest(int((totals > 0).sum()), count).pvalue) if (count := np.count_nonzero(totals)) else 1.0


def _finding(
    number: int, cue: Shortcut, sides: np.ndarray, p_value: float, responses: Table, order: np.ndarray
) -> Finding:
    more, less = int((sides > 0).sum()), int((sides < 0).sum())
    usual, agreement, accuracy = 1 if more > less else -1, max(more, less) / (more + less), 0.5 + abs(sides.mean()) / 2
    verdict, signs = _judged(cue, agreement, accuracy)
    groups = {"has more": {CHOSEN: more, REJECTED: less}, "has less": {CHOSEN: less, REJECTED: more}}

    def examples(side: int) -> list[Example]:
        return [_example(responses, pair, side > 0) for pair in order[sides[order] == side][:_EXAMPLES]]

    return Finding(
        number=number,
        kind=cue.kind,
        title=_title(cue, usual, agreement, more + less, len(sides)),
        words=cue.words,
        shortcuts=[],
        verdict=verdict,
        signs=signs,
        marked_group="has more",
        rows=more + less,
        share=(more + less) / len(sides),
        labels_with=groups["has more"],
        labels_without=groups["has less"],
        groups=[Group(name, more + less, labels) for name, labels in groups.items()],
        accuracy_alone=float(accuracy),
        balanced_accuracy_alone=float(accuracy),
        strength=float(2 * accuracy - 1),
        score=float(2 * accuracy - 1),
        p_value=p_value,
        merged=[],
        examples=examples(usual),
        counter_examples=examples(-usual),
        shortcut=replace(cue, leaning={CHOSEN: (more - less) / (more + less), REJECTED: (less - more) / (more + less)}),
        treatment=Treatment(cue.method, []),
        meaning=None,
    )


def _title(cue: Shortcut, usual: int, agreement: float, differing: int, count: int) -> str:
    if isinstance(cue, Length):
        side = "longer" if usual > 0 else "shorter"
        return f"The chosen answer is the {side} in {agreement * differing / count:.0%} of pairs"
    winner = CHOSEN if usual > 0 else REJECTED
    return (
        f"{cue.title}: in {agreement:.0%} of the {differing:,} pairs that differ in this, it marks the {winner} answer"
    )


def _judged(cue: Shortcut, agreement: float, accuracy: float) -> tuple[str, list[str]]:
    if not cue.reads_text:
        return UNCLEAR, ["One source may well write better answers. A model can also learn to know it by its habits."]
    if cue is REFUSALS:
        return UNCLEAR, ["Whether an answer refuses is part of what it says, so this may be the judges' real reason."]
    if agreement < _STRONG_AGREEMENT or accuracy < _STRONG_ACCURACY:
        return UNCLEAR, ["It is more than chance, but too weak or too rare to decide many pairs."]
    fuller = ["A fuller answer is often the better one, so a correction gives up some accuracy on pairs like these."]
    return SHORTCUT, [
        "An answer can gain or lose it without getting any better.",
        *(fuller if isinstance(cue, Length) else []),
    ]


def _example(responses: Table, pair: int, has_more: bool) -> Example:
    """The middle of a long answer is left out, since openers and closers are cues."""
    texts, half = responses.frame.iloc[2 * pair : 2 * pair + 2, 0], _EXCERPT_CHARACTERS // 2
    shown = [text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:half]} \u2026 {text[-half:]}" for text in texts]
    return Example(CHOSEN, has_more, [Excerpt(CHOSEN, shown[0], []), Excerpt(REJECTED, shown[1], [])])
