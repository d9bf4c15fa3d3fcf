"""Turns a ranked suspect into a finding that a person can judge: figures, signs and examples."""

from dataclasses import replace

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FOLDS, Evidence
from msft_trainer.auditing.finders.styles import Clustering, cluster_names
from msft_trainer.auditing.results import ClusterMap, Example, Excerpt, Finding, Group
from msft_trainer.auditing.suspects import Suspect
from msft_trainer.auditing.verdict import judge
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.audit_file import Treatment, leaning_of
from msft_trainer.shortcuts.word_groups import FITTED_TEXTS
from msft_trainer.stats.contingency import crosstab, expected_counts
from msft_trainer.text.phrases import Phrases

_EXAMPLES = 3
_EXCERPT_CHARACTERS = 360
_MERGED_SHOWN = 8
_MAP_POINTS = 1_000


def describe(evidence: Evidence, suspect: Suspect, number: int, treatment: Treatment, z: float | None) -> Finding:
    cue = suspect.cue
    accuracy, balanced_accuracy = accuracy_alone(evidence, cue.scored_groups)
    # A column has no words of its own, so it shows those of the style that it leaves in the text.
    style = next((other for other in suspect.merged if other.kind == "style" and cue.kind == "column"), None)
    shown = (
        replace(cue, words=cue.words + style.words, text_column=style.text_column, locate=style.locate)
        if style
        else cue
    )
    examples, counter_examples = _examples(evidence, shown)
    verdict, signs = judge(suspect, z)
    rows = int(cue.rows.sum())
    if treatment.phrases:
        matcher = Phrases(treatment.phrases)
        rows = sum(any(map(matcher.found_in, row)) for row in zip(*evidence.table.texts, strict=True))
    return Finding(
        number=number,
        kind=cue.kind,
        title=cue.title,
        words=shown.words,
        shortcuts=treatment.phrases or cue.shortcuts,
        verdict=verdict,
        signs=signs,
        marked_group=cue.group_names[cue.marked],
        rows=rows,
        share=rows / len(evidence),
        labels_with=label_counts(evidence, cue.rows),
        labels_without=label_counts(evidence, ~cue.rows),
        groups=_groups(evidence, cue.groups, list(cue.group_names)),
        accuracy_alone=accuracy,
        balanced_accuracy_alone=balanced_accuracy,
        strength=suspect.strength,
        score=suspect.score,
        p_value=float(cue.p_value),
        merged=[*dict.fromkeys(other.title for other in suspect.merged if other.title != cue.title)][:_MERGED_SHOWN],
        examples=examples,
        counter_examples=counter_examples,
        shortcut=_shortcut(evidence, cue),
        treatment=treatment,
        meaning=z,
    )


def _shortcut(evidence: Evidence, cue: Cue) -> Shortcut:
    is_sided = len(evidence.text_columns) > 1 and cue.text_column is not None
    side = (
        next(side for side, each in enumerate(evidence.text_columns) if each is cue.text_column) if is_sided else None
    )
    sample = evidence.rng().permutation(len(evidence))[:FITTED_TEXTS]
    table = evidence.table.take(sample)
    shortcut = replace(cue.shortcut, title=cue.title, side=side).fitted(table)
    holders = shortcut.holders(table)
    return replace(
        shortcut, leaning=leaning_of(*(label_counts(evidence, sample[rows]) for rows in (holders, ~holders)))
    )


def label_counts(evidence: Evidence, rows: np.ndarray | slice = slice(None)) -> dict[str, int]:
    counts = np.bincount(evidence.labels[rows], minlength=len(evidence.label_names))
    return dict(zip(evidence.label_names, counts.tolist(), strict=True))


def accuracy_alone(evidence: Evidence, groups: np.ndarray) -> tuple[float, float]:
    """Cross-validated accuracy, and mean recall, of guessing each row's label from its group."""
    by_fold = crosstab(evidence.folds, groups, evidence.labels)
    table = by_fold.sum(axis=0)
    correct, recalled = 0, np.zeros(table.shape[1])
    for held_out in by_fold[:FOLDS]:
        seen = table - held_out
        totals = np.maximum(seen.sum(axis=0), 1)
        every_group = np.arange(len(table))
        correct += held_out[every_group, (seen + totals / totals.sum()).argmax(axis=1)].sum()
        guesses = (seen / totals).argmax(axis=1)
        np.add.at(recalled, guesses, held_out[every_group, guesses])
    return float(correct / len(evidence)), float((recalled / table.sum(axis=0)).mean())


def follows_cue(evidence: Evidence, cue: Cue) -> np.ndarray:
    """Whether each row's label is one that its group makes likelier."""
    table = crosstab(cue.groups, evidence.labels)
    return (table > expected_counts(table))[cue.groups, evidence.labels]


def cluster_map(evidence: Evidence, clustering: Clustering) -> ClusterMap:
    shown = evidence.rng().permutation(len(evidence))[:_MAP_POINTS]
    return ClusterMap(
        groups=_groups(evidence, clustering.clusters, cluster_names(clustering)),
        points=[(round(float(x), 3), round(float(y), 3)) for x, y in clustering.points[shown]],
        clusters=clustering.clusters[shown].tolist(),
        labels=evidence.labels[shown].tolist(),
    )


def _groups(evidence: Evidence, groups: np.ndarray, names: list[str]) -> list[Group]:
    present = np.unique(groups)
    return [
        Group(names[group], int((groups == group).sum()), label_counts(evidence, groups == group)) for group in present
    ]


def _examples(evidence: Evidence, cue: Cue) -> tuple[list[Example], list[Example]]:
    """Rows with the cue and a label that it favours; then rows that have one of the two without the other."""
    table = crosstab(cue.groups, evidence.labels)
    favoured = (table > expected_counts(table))[cue.marked][evidence.labels]
    order = evidence.rng().permutation(np.unique(evidence.text_ids, return_index=True)[1])

    def some(rows: np.ndarray) -> list[Example]:
        return [_example(evidence, cue, row) for row in order[rows[order]][:_EXAMPLES]]

    against, lacking = some(cue.rows & ~favoured), some(~cue.rows & favoured)
    return some(cue.rows & favoured), (against[: _EXAMPLES - bool(lacking)] + lacking)[:_EXAMPLES]


def _example(evidence: Evidence, cue: Cue, row: int) -> Example:
    excerpts = []
    for text_column in evidence.text_columns:
        text, spans = text_column.texts[row], cue.spans(row) if text_column is cue.text_column else []
        start = max(0, min(spans[0][0] - _EXCERPT_CHARACTERS // 4, len(text) - _EXCERPT_CHARACTERS)) if spans else 0
        end = start + _EXCERPT_CHARACTERS
        # Cut between words, where there is a space nearby.
        start, end = (
            max(text.rfind(" ", max(start - 20, 0), start) + 1, start - 20, 0),
            max(text.find(" ", end, end + 20), end),
        )
        opening, closing = "\u2026" * (start > 0), "\u2026" * (end < len(text))
        shift = len(opening) - start
        highlights = [(first + shift, min(last, end) + shift) for first, last in spans if first < end]
        excerpts.append(Excerpt(text_column.name, opening + text[start:end] + closing, highlights))
    return Example(evidence.label_names[evidence.labels[row]], bool(cue.rows[row]), excerpts)
