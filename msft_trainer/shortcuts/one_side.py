"""What one text of a pair suggests alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, most_telling_group, typical_items
from msft_trainer.shortcuts.base import Change, Edit, Shortcut, register_shortcut, replaced, rows_of
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.overlap import Overlap
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.word_groups import Weights, fit_weights, group_of
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import Phrases, Spans

_WORDS = 10


@register_shortcut
@dataclass(kw_only=True)
class OneSide(Shortcut):
    kind = "one_side"
    is_partly_evidence = True
    weights: Weights
    group_names: list[str] = field(default_factory=lambda: ["without", "with"])
    marked: int = 1
    telling_words: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column, other in zip(evidence.text_columns, evidence.text_columns[::-1], strict=True):
            if other is column:
                return
            features = sparse.hstack([column.words, column.word_pairs()], "csr")
            predicted, p_value = predict_labels(evidence, features)
            marked = most_telling_group(crosstab(predicted, evidence.labels))
            telling = typical_items(column.words, evidence.labels == marked, np.mean(evidence.labels == marked), _WORDS)
            shortcut = cls(
                title=f"{column.name} alone predicts the label",
                side=column.side,
                weights={},
                group_names=[f"{column.name} suggests {name}" for name in evidence.label_names],
                marked=marked,
                telling_words=[evidence.vocabulary.tokens[token] for token in telling],
            )
            fields: dict[str, Any] = {"marked": marked, "own_words": [], "rest": other.words}
            yield _Guess(
                shortcut, evidence, predicted, evidence.adjusted(p_value, 2), held_out_groups=predicted, **fields
            )

    @property
    def words(self) -> list[str]:
        return self.telling_words

    def spans(self, text: str) -> Spans:
        return Phrases(self.telling_words).spans(text)

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == self.marked

    def groups(self, table: Table) -> list[str]:
        return [self.group_names[group_of(text, self.weights)] for text in self.texts(table)[0]]

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        Overlap(title=self.title).sides(table)
        rows, (side,) = rows_of(table), self.sides(table)

        def change(number: int, rng: Generator) -> Change | None:
            row, stranger, third = rows[number], pick(rows, rng), pick(rows, rng)
            # A model that reads both sides answers these two alike, since neither is a real pair.
            after, control = (replaced(stranger, {side: each[side]}) for each in (row, third))
            return Change(row, after, control) if stranger[1 - side] != row[1 - side] else None

        kept, other = table.text_columns[side], table.text_columns[1 - side]
        return [
            Edit(
                "pair",
                f"Keeping {kept} but taking {other} from another row",
                "replacing both",
                change,
                should_change=True,
            )
        ]


class _Guess(Candidate):
    shortcut: OneSide
    least_strength = 0.03

    def finished(self) -> Shortcut:
        return replace(self.shortcut, weights=fit_weights(self.shortcut.texts(self.evidence.table)[0], self.groups))

    def absorbs(self, other: Candidate) -> bool:
        # A prediction of the label would explain any cue.
        return isinstance(other, _Guess) and super().absorbs(other)

    def judge(self) -> Judgement:
        return self.shortcut_if_strong(
            ["The label of a pair should depend on both texts, but this cue is in only one."]
        )
