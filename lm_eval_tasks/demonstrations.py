"""Draws the demonstrations for one document."""

import random
from collections.abc import Sequence

from lm_eval_tasks.documents import Document


class DemonstrationPool:
    def __init__(self, documents: Sequence[Document], evaluated: Sequence[Document], labels: int) -> None:
        self._by_label = [[each for each in documents if each["label"] == label] for label in range(labels)]
        evaluated_texts = {tuple(each["texts"]) for each in evaluated}
        # Where the pool holds evaluated documents, a draw takes a spare in case it meets the one being asked about.
        self._spares = int(any(tuple(each["texts"]) in evaluated_texts for each in documents))

    @property
    def max_shots(self) -> int:
        return len(self._by_label) * max(0, min(map(len, self._by_label)) - self._spares)

    def draw(self, shots: int, query: Document, rng: random.Random) -> list[Document]:
        """As many of each label as can be, in random order. Any left over have random labels."""
        labels, drawn = len(self._by_label), []
        offset = rng.randrange(labels)
        for label, documents in enumerate(self._by_label):
            if count := (shots + (offset - label) % labels) // labels:
                candidates = rng.sample(documents, count + self._spares)
                drawn += [each for each in candidates if each["texts"] != query["texts"]][:count]
        rng.shuffle(drawn)
        return drawn
