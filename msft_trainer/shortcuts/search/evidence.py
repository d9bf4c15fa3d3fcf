"""The rows under audit, and the one test that every cue must pass."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.contingency import crosstab, entropy, information, p_values
from msft_trainer.evaluation.multiple_tests import holm
from msft_trainer.evaluation.splits import folds, text_ids
from msft_trainer.shortcuts.base import Shortcut
from msft_trainer.shortcuts.search.text_column import TextColumn, Vocabulary, incidence
from msft_trainer.targets import Target
from msft_trainer.text.english import FUNCTION_WORDS
from msft_trainer.text.language import is_other_than_english

FALSE_ALARM_RATE = 0.01
"""The chance of any finding at all when the labels have nothing to do with the rows."""
SEARCHES = 13
"""The rate is shared equally between the searches, and within each between its tests. They are: patterns, phrases,
rivals, asides, categories, word lists, styles, topics, marks, the other habits of form, pairs, columns, and the kinds
that leave their test to the audit."""
FOLDS = 5
MAX_AUDITED_CLASSES = 1_000
MAX_CHARACTERS = 200_000_000

_ROWS_FOR_LANGUAGE = 500  # Enough to tell the language, and quick to read.
_COMMONEST_WORDS = 50  # The words of grammar are among a language's very commonest.
_FUNCTION_WORD_STRENGTH = 0.02  # A common word that is stronger than this says something itself.
_CELLS_AT_ONCE = 1_000_000  # Bounds the memory of the tables of features by labels.
_MAX_TEMPLATES = 100  # So few distinct texts are a design, however often each comes.
_MIXED_LABEL_SHARE = 0.1  # More rows than this whose text has several labels are votes, not slips.

Found = TypeVar("Found")


class Evidence:
    """The rows under audit, their words, and the tests of a cue against their labels.

    Attributes:
        table: The rows, in `table.frame`.
        labels: Each row's class, as an index into `label_names`.
        counted: Whether each row counts as evidence. A copy of an earlier row does not.
        folds: Each row's fold. Copies of a text share one.
        hidden: The shortcuts whose spans `text_columns` leave out. Set it before reading those.
    """

    def __init__(self, table: Table, target: Target, seed: int) -> None:
        self.table = table
        self.seed = seed

        # A row with several labels counts as its rarest, and a value as its range.
        encoded = target.encode(table)
        present, self.labels = np.unique(target.strata(encoded), return_inverse=True)
        names = target.stratum_names(encoded)
        self.label_names = np.array(names, dtype=object)[present].tolist()
        _check_size(table, len(present))
        self.label_entropy = entropy(np.bincount(self.labels))

        self.hidden: list[Shortcut] = []
        self.text_ids = text_ids(table.texts)
        self.counted = _counted_rows(self.text_ids, self.labels)
        self.folds = folds(self.text_ids, FOLDS, seed)
        self._found: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def rng(self) -> np.random.Generator:
        """Returns a fresh generator, so that no search depends on the draws of another."""
        return np.random.default_rng(self.seed)

    def sample_counted(self, size: int) -> np.ndarray:
        """Returns the indices of at most `size` counted rows, in a random order."""
        return self.rng().permutation(np.flatnonzero(self.counted))[:size]

    def shared(self, search: Callable[..., Found], *arguments: Any) -> Found:
        """Returns `search(*arguments)`, which runs only once however many kinds ask for it."""
        key = (search, *arguments)
        if key not in self._found:
            self._found[key] = search(*arguments)
        return self._found[key]

    @cached_property
    def text_columns(self) -> list[TextColumn]:
        """The tokens of each text column, without the spans of the `hidden` shortcuts."""
        vocabulary = Vocabulary()
        is_pair = len(self.table.text_columns) > 1
        columns = []
        for side, texts in enumerate(self.table.texts):
            name = self.table.text_columns[side]
            hidden = [shortcut for shortcut in self.hidden if shortcut.side in (None, side)]
            searched = texts
            if hidden:
                searched = [_without_spans(hidden, text) for text in texts]
            columns.append(TextColumn(name, texts, searched, vocabulary, side if is_pair else None))
        return columns

    @property
    def vocabulary(self) -> Vocabulary:
        return self.text_columns[0].vocabulary

    @cached_property
    def is_english(self) -> bool:
        sample = self.table.sample(_ROWS_FOR_LANGUAGE)
        return not is_other_than_english(chain.from_iterable(sample.texts))

    @cached_property
    def function_words(self) -> set[str]:
        """The words that say little alone. Outside English, common words that tell next to nothing of the label."""
        if self.is_english:
            return FUNCTION_WORDS
        rows_per_word = self.words.sum(axis=0)
        commonest = np.argsort(-rows_per_word, kind="stable")[:_COMMONEST_WORDS]
        _, nats = self.test_features(self.words[:, commonest].tocsc())
        says_little = nats < _FUNCTION_WORD_STRENGTH * self.label_entropy
        return {self.vocabulary.tokens[token] for token in commonest[says_little]}

    @cached_property
    def word_uses(self) -> sparse.csr_array:
        """How often each row holds each word, on either side."""
        first, *others = [column.uses(column.is_word) for column in self.text_columns]
        return sum(others, start=first)

    @cached_property
    def words(self) -> sparse.csr_array:
        """Which words each row holds, on either side."""
        return self.word_uses.sign()

    @cached_property
    def label_matrix(self) -> sparse.csr_array:
        """Each counted row's label, one-hot."""
        rows = np.flatnonzero(self.counted)
        return incidence(rows, self.labels[rows], len(self), len(self.label_names))

    @cached_property
    def label_counts(self) -> np.ndarray:
        """The number of counted rows of each label."""
        return self.label_matrix.sum(axis=0).astype(np.float64)

    def counts(self, features: sparse.sparray) -> np.ndarray:
        """Returns how many counted rows of each label have each feature, of shape (features, labels)."""
        return (features.T @ self.label_matrix).toarray().astype(np.float64)

    def test_features(self, features: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
        """Returns each yes-or-no feature's p-value, and its information about the label."""
        num_features = features.shape[1]
        feature_p_values = np.empty(num_features)
        nats = np.empty(num_features)
        batch_size = max(1, _CELLS_AT_ONCE // len(self.label_names))
        for start in range(0, num_features, batch_size):
            batch = slice(start, start + batch_size)
            with_feature = self.counts(features[:, batch])
            tables = np.stack([with_feature, self.label_counts - with_feature], axis=1)
            feature_p_values[batch] = p_values(tables)
            nats[batch] = information(tables)
        return feature_p_values, nats

    def test_groups(self, groups: np.ndarray, rows: np.ndarray | None = None) -> float:
        """Returns the p-value of groups that were formed without a look at the labels of `rows`, by default all."""
        tested = self.counted
        if rows is not None:
            tested = tested & rows
        table = crosstab(groups[tested], self.labels[tested])
        return float(p_values(table))

    def adjusted(self, p_value: float, tests: int) -> float:
        """Returns the p-value corrected for the whole audit, given how many `tests` its search makes per column."""
        all_tests = tests * len(self.table.text_columns) * SEARCHES
        return holm([p_value], all_tests)[0]

    def information(self, groups: np.ndarray) -> float:
        """Returns the mutual information of the groups and the labels, in nats."""
        table = crosstab(groups[self.counted], self.labels[self.counted])
        return float(information(table))

    def strength(self, groups: np.ndarray) -> float:
        """Returns the share of the label's entropy that the groups remove."""
        return self.information(groups) / self.label_entropy


def _without_spans(shortcuts: list[Shortcut], text: str) -> str:
    """Returns the text with a line break in place of each span of the shortcuts, so that no phrase runs across it."""
    spans = [span for shortcut in shortcuts for span in shortcut.spans(text)]
    kept = []
    position = 0
    for start, end in sorted(spans):
        kept.append(text[position:start])
        position = max(position, end)
    kept.append(text[position:])
    return "\n".join(kept)


def _check_size(table: Table, classes: int) -> None:
    if classes > MAX_AUDITED_CLASSES:
        raise UsageError(
            f"{table.source} has {classes:,} classes, and an audit takes at most {MAX_AUDITED_CLASSES:,}. "
            "Audit the rows of the commonest classes, or a coarser label."
        )
    characters = sum(len(text) for texts in table.texts for text in texts)
    if characters > MAX_CHARACTERS:
        raise UsageError(
            f"{table.source} has {characters:,} characters of text, and an audit takes at most {MAX_CHARACTERS:,}. "
            "Audit a random sample of its rows."
        )


def _counted_rows(ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns whether each row counts as evidence, given the id of its text. A copied row does not.

    Where most rows repeat a few templates, or one text gets several labels, repeats are no copies: how often a text
    comes is the data itself. Then only the repeats that every text has are left out.
    """
    rows_per_text = np.bincount(ids)
    num_texts = len(rows_per_text)
    earlier_repeats = pd.Series(ids).groupby(ids).cumcount().to_numpy()
    labels_of_text = pd.Series(labels).groupby(ids).transform("nunique").to_numpy()

    is_mostly_distinct = 2 * num_texts >= len(ids)
    labels_agree = (labels_of_text > 1).mean() < _MIXED_LABEL_SHARE
    if is_mostly_distinct or (num_texts > _MAX_TEMPLATES and labels_agree):
        return earlier_repeats == 0
    return earlier_repeats % rows_per_text.min() == 0
