"""Turns a ranked suspect into a finding that a person can judge: figures, signs and examples."""

from dataclasses import replace

import numpy as np

from msft_trainer.auditing.results import ClusterMap, Example, Excerpt, Finding, Group, Treatment
from msft_trainer.evaluation.contingency import crosstab
from msft_trainer.shortcuts.audit_file import leaning_of
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.search.clusters import Clustering
from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence
from msft_trainer.tasks import Task
from msft_trainer.text.phrases import Spans

_EXAMPLES = 3
_EXCERPT_CHARACTERS = 360
_CHARACTERS_TO_A_SPACE = 20
_MERGED_SHOWN = 8
_MAP_POINTS = 1_000


def describe(task: Task, cue: Candidate, number: int, judgement: Judgement) -> Finding:
    """Returns the finding of a candidate whose rows have been recounted."""
    evidence = cue.evidence
    shortcut = cue.shortcut
    verdict, signs = judgement
    fair_groups = cue.groups if cue.held_out_groups is None else cue.held_out_groups
    accuracy, balanced_accuracy = accuracy_alone(evidence, fair_groups)
    examples, counter_examples = _examples(task, cue)
    labels_with = label_counts(evidence, cue.rows)
    labels_without = label_counts(evidence, ~cue.rows)
    merged_titles = dict.fromkeys(other.shortcut.title for other in cue.merged)
    has_cue = cue.rows.reshape(len(task), -1).any(axis=1)
    return Finding(
        number=number,
        kind=cue.kind,
        title=task.title_of(cue),
        words=shortcut.words,
        shortcuts=shortcut.declared,
        verdict=verdict,
        signs=signs,
        marked_group=_marked_group(cue),
        rows=int(has_cue.sum()),
        share=float(has_cue.mean()),
        labels_with=labels_with,
        labels_without=labels_without,
        groups=_groups(evidence, cue.groups, cue.group_names),
        accuracy_alone=accuracy,
        balanced_accuracy_alone=balanced_accuracy,
        strength=cue.strength,
        score=cue.score,
        p_value=float(cue.p_value),
        merged=[title for title in merged_titles if title != shortcut.title][:_MERGED_SHOWN],
        examples=examples,
        counter_examples=counter_examples,
        shortcut=replace(shortcut, leaning=leaning_of(labels_with, labels_without)),
        treatment=Treatment(shortcut.method, shortcut.declared),
        meaning=cue.meaning,
    )


def label_counts(evidence: Evidence, rows: np.ndarray | slice = slice(None)) -> dict[str, int]:
    """Returns how many of these rows have each label."""
    counts = np.bincount(evidence.labels[rows], minlength=len(evidence.label_names))
    return dict(zip(evidence.label_names, counts.tolist(), strict=True))


def accuracy_alone(evidence: Evidence, groups: np.ndarray) -> tuple[float, float]:
    """Returns the cross-validated accuracy, and the mean recall, of guessing each row's label from its group."""
    counts_by_fold = crosstab(evidence.folds, groups, evidence.labels)
    counts = counts_by_fold.sum(axis=0)
    every_group = np.arange(len(counts))
    right = 0
    right_by_label = np.zeros(counts.shape[1])
    for held_out in counts_by_fold[:FOLDS]:
        seen = counts - held_out
        label_totals = np.maximum(seen.sum(axis=0), 1)
        commonest = (seen + label_totals / label_totals.sum()).argmax(axis=1)  # The fractions break ties.
        right += held_out[every_group, commonest].sum()
        most_typical = (seen / label_totals).argmax(axis=1)
        np.add.at(right_by_label, most_typical, held_out[every_group, most_typical])
    return float(right / len(evidence)), float((right_by_label / counts.sum(axis=0)).mean())


def cluster_map(evidence: Evidence, clustering: Clustering) -> ClusterMap:
    """Returns the clusters' labels, and a sample of the rows to plot."""
    shown = evidence.rng().permutation(len(evidence))[:_MAP_POINTS]
    return ClusterMap(
        groups=_groups(evidence, clustering.clusters, clustering.names),
        points=[(round(float(x), 3), round(float(y), 3)) for x, y in clustering.points[shown]],
        clusters=clustering.clusters[shown].tolist(),
        labels=evidence.labels[shown].tolist(),
    )


def _marked_group(cue: Candidate) -> str:
    """Returns the name of the group that has the cue or, if several do, the end of its title."""
    groups = np.unique(cue.groups[cue.rows])
    if len(groups) == 1:
        return cue.group_names[groups[0]]
    return cue.shortcut.title.rpartition(": ")[2]


def _groups(evidence: Evidence, groups: np.ndarray, names: list[str]) -> list[Group]:
    described = []
    for group in np.unique(groups):
        rows = groups == group
        described.append(Group(names[group], int(rows.sum()), label_counts(evidence, rows)))
    return described


def _examples(task: Task, cue: Candidate) -> tuple[list[Example], list[Example]]:
    """Returns rows with the cue and a label that it favours, and rows that have one of the two without the other."""
    evidence = cue.evidence
    share_by_label = np.bincount(evidence.labels, cue.rows) / np.bincount(evidence.labels)
    is_favoured = (share_by_label > cue.rows.mean())[evidence.labels]
    distinct_rows = evidence.rng().permutation(np.unique(evidence.text_ids, return_index=True)[1])

    def some(rows: np.ndarray) -> list[Example]:
        return [_example(task, cue, row) for row in distinct_rows[rows[distinct_rows]][:_EXAMPLES]]

    against = some(cue.rows & ~is_favoured)
    # A pair whose favoured answer lacks the cue is either among those already, or says nothing of it.
    lacking = [] if task.is_paired else some(~cue.rows & is_favoured)
    if lacking:
        against = against[: _EXAMPLES - 1]
    return some(cue.rows & is_favoured), (against + lacking)[:_EXAMPLES]


def _example(task: Task, cue: Candidate, row: int) -> Example:
    evidence = cue.evidence
    excerpts = []
    for line in task.lines_shown_with(row):
        texts = tuple(column.texts[line] for column in evidence.text_columns)
        for side, column in enumerate(evidence.text_columns):
            name = evidence.label_names[evidence.labels[line]] if task.is_paired else column.name
            spans = cue.shortcut.highlights(texts, side) if cue.shortcut.side in (None, side) else []
            excerpts.append(_excerpt(name, texts[side], spans))
    return Example(evidence.label_names[evidence.labels[row]], bool(cue.rows[row]), excerpts)


def _excerpt(name: str, text: str, spans: Spans) -> Excerpt:
    """Returns the part of a text around its first span, cut between words where there is a space nearby."""
    start = 0
    if spans:
        start = max(0, min(spans[0][0] - _EXCERPT_CHARACTERS // 4, len(text) - _EXCERPT_CHARACTERS))
    end = start + _EXCERPT_CHARACTERS
    earliest = max(start - _CHARACTERS_TO_A_SPACE, 0)
    start = max(text.rfind(" ", earliest, start) + 1, earliest)
    end = max(text.find(" ", end, end + _CHARACTERS_TO_A_SPACE), end)

    opening = "\u2026" if start > 0 else ""
    closing = "\u2026" if end < len(text) else ""
    shift = len(opening) - start
    highlights = [(first + shift, min(last, end) + shift) for first, last in spans if first < end]
    return Excerpt(name, opening + text[start:end] + closing, highlights)
