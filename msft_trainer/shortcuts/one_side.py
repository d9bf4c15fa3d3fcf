"""What one text of a pair suggests alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.evaluation.contingency import crosstab, most_telling_group, typical_items
from msft_trainer.shortcuts.base import Change, Edit, Shortcut, register_shortcut, replaced, rows_of
from msft_trainer.shortcuts.candidate import Candidate, OneTextCandidate
from msft_trainer.shortcuts.overlap import Overlap
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import TextColumn
from msft_trainer.shortcuts.search.word_model import predict_labels
from msft_trainer.shortcuts.word_groups import Weights, fit_weights, group_of
from msft_trainer.text.edits import pick
from msft_trainer.text.phrases import Phrases, Spans

_WORDS_SHOWN = 10
_TESTS = 2  # One for each text of the pair.


@register_shortcut
@dataclass(kw_only=True)
class OneSide(Shortcut):
    """The label that a linear model guesses from one text of a pair, without the other."""

    kind = "one_side"
    is_partly_evidence = True
    weights: Weights
    group_names: list[str] = field(default_factory=lambda: ["without", "with"])
    marked: int = 1
    """The guess that counts as having the cue."""
    telling_words: list[str] = field(default_factory=list)

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if len(evidence.text_columns) == 2:
            first, second = evidence.text_columns
            yield cls._candidate(evidence, first, other=second)
            yield cls._candidate(evidence, second, other=first)

    @classmethod
    def _candidate(cls, evidence: Evidence, column: TextColumn, other: TextColumn) -> Candidate:
        """Returns the candidate whose groups are the labels that the words of `column` predict."""
        features = sparse.hstack([column.words, column.word_pairs()], format="csr")
        predicted, p_value = predict_labels(evidence, features)
        marked = most_telling_group(crosstab(predicted, evidence.labels))
        has_label = evidence.labels == marked
        telling = typical_items(column.words, has_label, has_label.mean(), _WORDS_SHOWN)
        shortcut = cls(
            title=f"{column.name} alone predicts the label",
            side=column.side,
            weights={},
            group_names=[f"{column.name} suggests {name}" for name in evidence.label_names],
            marked=marked,
            telling_words=[evidence.vocabulary.tokens[token] for token in telling],
        )
        return _GuessCandidate(
            shortcut=shortcut,
            evidence=evidence,
            groups=predicted,
            p_value=evidence.adjusted(p_value, _TESTS),
            marked=marked,
            own_words=[],
            rest=other.words,
            held_out_groups=predicted,
        )

    @property
    def words(self) -> list[str]:
        return self.telling_words

    def spans(self, text: str) -> Spans:
        return Phrases(self.telling_words).spans(text)

    def found_in(self, text: str) -> bool:
        return group_of(text, self.weights) == self.marked

    def groups(self, table: Table) -> list[str]:
        texts = self.texts(table)[0]
        return [self.group_names[group_of(text, self.weights)] for text in texts]

    def edits(self, table: Table, classes: np.ndarray) -> list[Edit]:
        """Returns the edit that keeps this text of a pair, and takes the other from a random row."""
        Overlap(title=self.title).sides(table)  # Refuses rows that are not pairs.
        rows = rows_of(table)
        (side,) = self.sides(table)
        other_side = 1 - side

        def change(number: int, rng: Generator) -> Change | None:
            row = rows[number]
            stranger = pick(rows, rng)
            third = pick(rows, rng)
            if stranger[other_side] == row[other_side]:
                return None
            # A model that reads both sides answers these two alike, since neither is a real pair.
            after = replaced(stranger, {side: row[side]})
            control = replaced(stranger, {side: third[side]})
            return Change(row, after, control)

        names = table.text_columns
        description = f"Keeping {names[side]} but taking {names[other_side]} from another row"
        return [Edit("pair", description, "replacing both", change, should_change=True)]


class _GuessCandidate(OneTextCandidate):
    """The label that one text of each pair suggests."""

    shortcut: OneSide

    def finished(self) -> Shortcut:
        texts = self.shortcut.texts(self.evidence.table)[0]
        return replace(self.shortcut, weights=fit_weights(texts, self.groups))

    def absorbs(self, other: Candidate) -> bool:
        # A prediction of the label would explain any cue.
        return isinstance(other, _GuessCandidate) and super().absorbs(other)
