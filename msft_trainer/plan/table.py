"""The plan as a short table for the terminal."""

import numpy as np

from msft_trainer.text.table import text_table

_MAX_CLUSTERS = 20
_MAX_LABELS = 8


def plan_table(
    cluster_names: list[str], label_names: list[str], counts: np.ndarray, excess: np.ndarray, words: list[list[str]]
) -> str:
    sizes = counts.sum(axis=1)
    labels = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MAX_LABELS])
    clusters = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_CLUSTERS])

    def line(name: str, label_counts: np.ndarray, excess_rows: float, typical: list[str]) -> list[str]:
        size = label_counts.sum()
        return [name, str(size), *map(str, label_counts[labels]), f"{excess_rows / size:.0%}", ", ".join(typical)]

    lines = [["cluster", "size", *(label_names[label] for label in labels), "excess", "typical words"]]
    lines += [line(cluster_names[c], counts[c], excess[c], words[c]) for c in clusters if sizes[c]]
    lines.append(line("all", counts.sum(axis=0), excess.sum(), []))
    text = [text_table(lines, left=(0, len(lines[0]) - 1))]
    if (len(clusters), len(labels)) != counts.shape:
        text.append(
            f"Showing the largest {len(clusters)} of {len(sizes)} clusters "
            f"and {len(labels)} of {len(label_names)} labels."
        )
    return "\n".join(text)
