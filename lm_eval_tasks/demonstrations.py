"""Draws the demonstrations for one document."""

import random
from collections.abc import Sequence

from lm_eval_tasks.documents import Document


class DemonstrationPool:
    def __init__(self, documents: Sequence[Document], evaluated: Sequence[Document]) -> None:
        self._by_label = {side: [each for each in documents if each["favoured"] is side] for side in (True, False)}
        evaluated_texts = {tuple(each["texts"]) for each in evaluated}
        # Where the pool holds evaluated documents, a draw takes a spare in case it meets the one being asked about.
        self._spares = int(any(tuple(each["texts"]) in evaluated_texts for each in documents))

    @property
    def max_shots(self) -> int:
        return 2 * max(0, min(map(len, self._by_label.values())) - self._spares)

    def draw(self, shots: int, query: Document, rng: random.Random) -> list[Document]:
        """Half of each label, in random order. The odd one out has a random label."""
        favoured_count = (shots + rng.randrange(2)) // 2
        drawn = []
        for side, count in ((True, favoured_count), (False, shots - favoured_count)):
            if count:
                candidates = rng.sample(self._by_label[side], count + self._spares)
                drawn += [each for each in candidates if each["texts"] != query["texts"]][:count]
        rng.shuffle(drawn)
        return drawn
