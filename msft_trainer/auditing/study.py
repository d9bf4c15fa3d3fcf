"""The rows under audit, and the one test that every cue must pass."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.auditing.corpus import Corpus, Vocabulary, incidence
from msft_trainer.auditing.statistics import crosstab, entropy, information, p_values
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.reading import Table

FALSE_ALARM_RATE = 0.01
"""The chance of any finding at all when the labels have nothing to do with the rows."""
SEARCHES = 10
"""The rate is shared equally between the searches, and within each between its tests. They are: phrases, rivals,
asides, categories, styles, topics, marks, the other habits of form, pairs and columns."""
FOLDS = 5


class Study:
    def __init__(self, table: Table, label_set: LabelSet, seed: int) -> None:
        self.table, self.label_names, self.seed = table, label_set.names, seed
        self.labels = label_set.encode(table)
        self.label_entropy = entropy(np.bincount(self.labels))
        self.vocabulary = Vocabulary()
        self.corpora = [Corpus(name, table.frame[name].tolist(), self.vocabulary) for name in table.text_columns]
        self.text_ids = pd.factorize(pd.Series(list(zip(*table.texts, strict=True))))[0]
        self.counted = _counted_rows(self.text_ids)
        # Copies of a text share a fold.
        self.folds = (self.rng().permutation(self.text_ids.max() + 1) % FOLDS)[self.text_ids]

    def __len__(self) -> int:
        return len(self.labels)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @cached_property
    def words(self) -> sparse.csr_array:
        """Which words each row holds, on either side."""
        return sum((corpus.words for corpus in self.corpora[1:]), self.corpora[0].words).sign()

    @cached_property
    def label_matrix(self) -> sparse.csr_array:
        """Each counted row's label, one-hot."""
        rows = np.flatnonzero(self.counted)
        return incidence(rows, self.labels[rows], len(self), len(self.label_names))

    @cached_property
    def label_counts(self) -> np.ndarray:
        return self.label_matrix.sum(axis=0).astype(np.float64)

    def counts(self, features: sparse.sparray) -> np.ndarray:
        """For each feature, the labels of the counted rows that have it."""
        return (features.T @ self.label_matrix).toarray().astype(np.float64)

    def test_features(self, features: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
        """Each yes-or-no feature's p-value and information."""
        step = max(1, 1_000_000 // len(self.label_names))
        tested = [(np.empty(0), np.empty(0))]
        for start in range(0, features.shape[1], step):
            counts = self.counts(features[:, start : start + step])
            tables = np.stack([counts, self.label_counts - counts], axis=1)
            tested.append((p_values(tables), information(tables)))
        return np.concatenate([p for p, _ in tested]), np.concatenate([nats for _, nats in tested])

    def test_groups(self, groups: np.ndarray, rows: np.ndarray | None = None) -> float:
        """The p-value of groups that were formed without a look at the labels of `rows`."""
        counted = self.counted if rows is None else self.counted & rows
        return float(p_values(crosstab(groups[counted], self.labels[counted])))

    def adjusted(self, p_value: float, tests: int) -> float:
        """Bonferroni's correction, for one of a finder's `tests` per text column."""
        return min(1.0, float(p_value) * tests * len(self.corpora) * SEARCHES)

    def information(self, groups: np.ndarray) -> float:
        return float(information(crosstab(groups[self.counted], self.labels[self.counted])))

    def place(self, corpus: Corpus) -> str:
        """The end of a title, naming the side of a pair."""
        return f" in {corpus.name}" if len(self.corpora) > 1 else ""


def _counted_rows(text_ids: np.ndarray) -> np.ndarray:
    """The rows that count as evidence. A copied row is none.

    Where most rows are repeats, as with templates or short messages, how often a text comes is the data itself. Then
    only the repeats that every text has are left out.
    """
    copies, earlier = np.bincount(text_ids), pd.Series(text_ids).groupby(text_ids).cumcount().to_numpy()
    return earlier == 0 if 2 * len(copies) >= len(text_ids) else earlier % copies.min() == 0
