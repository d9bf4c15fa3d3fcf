"""Scores of a classifier, as fractions."""

import numpy as np
from sklearn.metrics import f1_score

MIN_CELL_ROWS = 10
"""A (group, label) cell with fewer rows is too noisy to score."""


def score(labels: np.ndarray, predictions: np.ndarray, groups: np.ndarray | None = None) -> dict[str, float]:
    """The majority figures are those of always answering the commonest of `labels`."""
    majority_label = np.bincount(labels).argmax()
    scores = {
        "accuracy": np.mean(labels == predictions),
        "macro_f1": f1_score(labels, predictions, average="macro", zero_division=0),
        "weighted_f1": f1_score(labels, predictions, average="weighted", zero_division=0),
        "majority_accuracy": np.mean(labels == majority_label),
        "majority_macro_f1": f1_score(labels, np.full_like(labels, majority_label), average="macro", zero_division=0),
    }
    if groups is not None and (cells := scored_cells(groups, labels)):
        accuracies = [np.mean(labels[rows] == predictions[rows]) for rows in cells]
        scores |= {"worst_group_accuracy": min(accuracies), "group_balanced_accuracy": np.mean(accuracies)}
    return {name: float(value) for name, value in scores.items()}


def scored_cells(groups: np.ndarray, labels: np.ndarray, min_rows: int = MIN_CELL_ROWS) -> list[np.ndarray]:
    """The rows of each (group, label) cell that has at least `min_rows`."""
    _, cells, sizes = np.unique(np.stack([groups, labels]), axis=1, return_inverse=True, return_counts=True)
    return [np.flatnonzero(cells.ravel() == cell) for cell in np.flatnonzero(sizes >= min_rows)]
