"""Labelled documents, and their fixed division into those evaluated and those shown as demonstrations."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypedDict

from msft_trainer.errors import UsageError

logger = logging.getLogger(f"lm_eval.{__name__}")

_SUBSET_SEED = 0
_MIN_RESERVE, _FULL_RESERVE = 2, 32  # per label: enough for 4 and for 64 shots
_MIN_EVALUATED = 2


class Document(TypedDict):
    id: int
    texts: list[str]
    favoured: bool
    # 0 is the favoured label.
    label: int
    # The finest part of the data set that holds the document; the evaluated subset is spread over these.
    stratum: str
    # The part whose accuracy is reported as `acc_<slice>`, if any.
    slice: str


def document(
    id: int, texts: Iterable[str], favoured: bool, stratum: str = "", slice: str = "", label: int = 1
) -> Document:
    """`label` numbers one that is not the favoured."""
    return Document(
        id=id, texts=list(texts), favoured=favoured, label=0 if favoured else label, stratum=stratum, slice=slice
    )


@dataclass(frozen=True)
class Corpus:
    """A data set. Without `demonstrations`, the documents that are not evaluated serve as such."""

    name: str
    documents: list[Document]
    demonstrations: list[Document] | None = None
    # None takes as many as there are, up to 500.
    evaluated_per_label: int | None = None
    slices: tuple[str, ...] = ()
    labels: int = 2

    def divide(self, whole_set: bool) -> tuple[list[Document], list[Document]]:
        """The evaluated documents, with alternating labels, and the pool of demonstrations."""
        candidates = self.documents if whole_set else _distinct(self.documents)
        by_label = [_spread([each for each in candidates if each["label"] == label]) for label in range(self.labels)]
        pool = _distinct(self.documents if self.demonstrations is None else self.demonstrations)
        if whole_set:
            return _interleave(by_label), pool
        count = self._count_per_label(min(map(len, by_label)))
        evaluated = _interleave([side[:count] for side in by_label])
        evaluated_texts = {tuple(each["texts"]) for each in evaluated}
        return evaluated, [each for each in pool if tuple(each["texts"]) not in evaluated_texts]

    def _count_per_label(self, rarer_count: int) -> int:
        reserve = min(_FULL_RESERVE, max(_MIN_RESERVE, rarer_count // 4)) if self.demonstrations is None else 0
        count = min(self.evaluated_per_label or 500, rarer_count - reserve)
        if count < _MIN_EVALUATED:
            raise UsageError(
                f"{self.name} has {rarer_count} distinct examples of its rarer label, and needs at least "
                f"{_MIN_EVALUATED + reserve}. Add more rows."
            )
        if self.evaluated_per_label and count < self.evaluated_per_label:
            logger.warning(
                f"{self.name} is smaller than the published file: {count} documents per label are evaluated, not "
                f"{self.evaluated_per_label}, so the figures cannot be compared with published ones."
            )
        return count


def _distinct(documents: Iterable[Document]) -> list[Document]:
    first_with_texts: dict[tuple[str, ...], Document] = {}
    for each in documents:
        first_with_texts.setdefault(tuple(each["texts"]), each)
    return list(first_with_texts.values())


def _spread(documents: Iterable[Document]) -> list[Document]:
    """A fixed shuffle that takes from the strata in turn, so that every prefix covers them evenly."""
    shuffled = list(documents)
    random.Random(_SUBSET_SEED).shuffle(shuffled)
    strata = defaultdict(list)
    for each in shuffled:
        strata[each["stratum"]].append(each)
    return _interleave(list(strata.values()))


def _interleave(lists: Sequence[list[Document]]) -> list[Document]:
    return [each for turn in zip_longest(*lists) for each in turn if each is not None]
