"""Splits a batch into pieces of like length.

A CPU spends as long on padding as on text, and a random batch of real texts is half padding or more. The pieces'
gradients add up to the batch's, so this changes the speed and nothing else.
"""

from typing import Any

import numpy as np

# bf16 kernels are built per shape, so fewer shapes are faster.
_BF16_PAD_MULTIPLE = 8
# Rough costs, in tokens: one more pass through the model, and the length at which attention doubles a token's cost.
_PASS_COST = 60
_ATTENTION_LENGTH = 500


def split_by_length(batch: dict[str, Any], *, bf16: bool = False) -> list[dict[str, Any]]:
    """The pieces of a right-padded batch of tensors, each cut to its own longest row."""
    mask = batch["attention_mask"]
    lengths, order = mask.sum(dim=1).sort(stable=True)
    multiple = _BF16_PAD_MULTIPLE if bf16 else 1
    widths = np.minimum(-(-lengths.cpu().numpy() // multiple) * multiple, mask.shape[1])
    return [
        {
            key: value[order[start:end], : widths[end - 1]] if value.shape == mask.shape else value[order[start:end]]
            for key, value in batch.items()
        }
        for start, end in cheapest_spans(widths)
    ]


def cheapest_spans(widths: np.ndarray) -> list[tuple[int, int]]:
    """The cheapest way to cut rows of ascending widths into consecutive spans."""
    costs, starts = np.zeros(len(widths) + 1), np.zeros(len(widths) + 1, dtype=int)
    for end, width in enumerate(widths, start=1):
        totals = costs[:end] + _PASS_COST + np.arange(end, 0, -1) * width * (1 + width / _ATTENTION_LENGTH)
        starts[end] = totals.argmin()
        costs[end] = totals.min()
    spans, end = [], len(widths)
    while end:
        spans.append((int(starts[end]), end))
        end = spans[-1][0]
    return spans
