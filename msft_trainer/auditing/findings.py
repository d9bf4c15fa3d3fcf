"""Turns a ranked suspect into a finding that a person can judge: figures, signs and examples."""

from dataclasses import replace

import numpy as np

from msft_trainer.auditing.results import ClusterMap, Example, Excerpt, Finding, Group, Treatment
from msft_trainer.evaluation.contingency import crosstab
from msft_trainer.shortcuts.audit_file import leaning_of
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.search.clusters import Clustering
from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence

_EXAMPLES = 3
_EXCERPT_CHARACTERS = 360
_MERGED_SHOWN = 8
_MAP_POINTS = 1_000


def describe(cue: Candidate, number: int, judgement: Judgement) -> Finding:
    evidence, shortcut = cue.evidence, cue.shortcut
    accuracy, balanced = accuracy_alone(evidence, cue.groups if cue.held_out_groups is None else cue.held_out_groups)
    examples, counter_examples = _examples(evidence, cue)
    labels_with, labels_without = label_counts(evidence, cue.rows), label_counts(evidence, ~cue.rows)
    held = np.unique(cue.groups[cue.rows])
    titles = dict.fromkeys(other.shortcut.title for other in cue.merged)
    return Finding(
        number=number,
        kind=cue.kind,
        title=shortcut.title,
        words=shortcut.words,
        shortcuts=shortcut.declared,
        verdict=judgement[0],
        signs=judgement[1],
        marked_group=cue.group_names[held[0]] if len(held) == 1 else shortcut.title.rpartition(": ")[2],
        rows=int(cue.rows.sum()),
        share=float(cue.rows.mean()),
        labels_with=labels_with,
        labels_without=labels_without,
        groups=_groups(evidence, cue.groups, cue.group_names),
        accuracy_alone=accuracy,
        balanced_accuracy_alone=balanced,
        strength=cue.strength,
        score=cue.score,
        p_value=float(cue.p_value),
        merged=[title for title in titles if title != shortcut.title][:_MERGED_SHOWN],
        examples=examples,
        counter_examples=counter_examples,
        shortcut=replace(shortcut, leaning=leaning_of(labels_with, labels_without)),
        treatment=Treatment(shortcut.method, shortcut.declared),
        meaning=cue.meaning,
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


def cluster_map(evidence: Evidence, clustering: Clustering) -> ClusterMap:
    shown = evidence.rng().permutation(len(evidence))[:_MAP_POINTS]
    return ClusterMap(
        groups=_groups(evidence, clustering.clusters, clustering.names),
        points=[(round(float(x), 3), round(float(y), 3)) for x, y in clustering.points[shown]],
        clusters=clustering.clusters[shown].tolist(),
        labels=evidence.labels[shown].tolist(),
    )


def _groups(evidence: Evidence, groups: np.ndarray, names: list[str]) -> list[Group]:
    present = np.unique(groups)
    return [
        Group(names[group], int((groups == group).sum()), label_counts(evidence, groups == group)) for group in present
    ]


def _examples(evidence: Evidence, cue: Candidate) -> tuple[list[Example], list[Example]]:
    """Rows with the cue and a label that it favours; then rows that have one of the two without the other."""
    shares = np.bincount(evidence.labels, cue.rows) / np.bincount(evidence.labels)
    favoured = (shares > cue.rows.mean())[evidence.labels]
    order = evidence.rng().permutation(np.unique(evidence.text_ids, return_index=True)[1])

    def some(rows: np.ndarray) -> list[Example]:
        return [_example(evidence, cue, row) for row in order[rows[order]][:_EXAMPLES]]

    against, lacking = some(cue.rows & ~favoured), some(~cue.rows & favoured)
    return some(cue.rows & favoured), (against[: _EXAMPLES - bool(lacking)] + lacking)[:_EXAMPLES]


def _example(evidence: Evidence, cue: Candidate, row: int) -> Example:
    excerpts, texts = [], tuple(column.texts[row] for column in evidence.text_columns)
    for side, (text_column, text) in enumerate(zip(evidence.text_columns, texts, strict=True)):
        spans = cue.shortcut.highlights(texts, side) if cue.shortcut.side in (None, side) else []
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
