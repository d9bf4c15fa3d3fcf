"""The rows under audit, and the one test that every cue must pass."""

from collections.abc import Callable
from functools import cached_property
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
_ROWS_FOR_LANGUAGE, _FUNCTION_WORDS, _IDLE_STRENGTH = 500, 50, 0.02
_MOST_TEMPLATES, _VARIED_SHARE = 100, 0.1
MAX_AUDITED_CLASSES = 1_000
MAX_CHARACTERS = 200_000_000

Found = TypeVar("Found")


class Evidence:
    """`table.frame` has the rows, and `labels` their classes as numbers into `label_names`."""

    def __init__(self, table: Table, target: Target, seed: int) -> None:
        self.table, self.seed, labels = table, seed, target.encode(table)
        # A row with several labels counts as its rarest, and a value as its range.
        present, self.labels = np.unique(target.strata(labels), return_inverse=True)
        self.label_names = np.array(target.stratum_names(labels), dtype=object)[present].tolist()
        _check_size(table, len(present))
        self.label_entropy = entropy(np.bincount(self.labels))
        self.hidden: list[Shortcut] = []
        """What `text_columns` leave out. Set it before reading them."""
        self.text_ids = text_ids(table.texts)
        self.counted = _counted_rows(self.text_ids, self.labels)
        self.folds = folds(self.text_ids, FOLDS, seed)
        self._found: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def shared(self, search: Callable[..., Found], *arguments: Any) -> Found:
        """The result of a search that several kinds read, made once."""
        if (key := (search, *arguments)) not in self._found:
            self._found[key] = search(*arguments)
        return self._found[key]

    @cached_property
    def text_columns(self) -> list[TextColumn]:
        table, vocabulary, columns = self.table, Vocabulary(), []
        for side, (name, texts) in enumerate(zip(table.text_columns, table.texts, strict=True)):
            hidden = [each for each in self.hidden if each.side in (None, side)]
            searched = [_without(hidden, text) for text in texts] if hidden else texts
            columns.append(TextColumn(name, texts, searched, vocabulary, side if len(table.texts) > 1 else None))
        return columns

    @property
    def vocabulary(self) -> Vocabulary:
        return self.text_columns[0].vocabulary

    @cached_property
    def is_english(self) -> bool:
        return not is_other_than_english(
            text for texts in self.table.sample(_ROWS_FOR_LANGUAGE).texts for text in texts
        )

    @cached_property
    def function_words(self) -> set[str]:
        """Those that say little alone. Outside English, the commonest words that tell next to nothing of the label."""
        if self.is_english:
            return FUNCTION_WORDS
        common = np.argsort(-self.words.sum(axis=0), kind="stable")[:_FUNCTION_WORDS]
        is_idle = self.test_features(self.words[:, common].tocsc())[1] < _IDLE_STRENGTH * self.label_entropy
        return {self.vocabulary.tokens[token] for token in common[is_idle]}

    @cached_property
    def word_uses(self) -> sparse.csr_array:
        """How often each row holds each word, on either side."""
        return sum(
            (each.uses(each.is_word) for each in self.text_columns[1:]),
            self.text_columns[0].uses(self.text_columns[0].is_word),
        )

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
        """Corrected as one of a finder's `tests` per text column."""
        return holm([p_value], tests * len(self.table.text_columns) * SEARCHES)[0]

    def information(self, groups: np.ndarray) -> float:
        return float(information(crosstab(groups[self.counted], self.labels[self.counted])))

    def strength(self, groups: np.ndarray) -> float:
        """The share of the label's entropy that the groups remove."""
        return self.information(groups) / self.label_entropy


def _without(shortcuts: list[Shortcut], text: str) -> str:
    """A line break takes the place of each span, so that no phrase runs across it."""
    kept, position = [], 0
    for start, end in sorted(span for shortcut in shortcuts for span in shortcut.spans(text)):
        kept.append(text[position:start])
        position = max(position, end)
    return "\n".join([*kept, text[position:]])


def _check_size(table: Table, classes: int) -> None:
    if classes > MAX_AUDITED_CLASSES:
        raise UsageError(
            f"{table.source} has {classes:,} classes, and an audit takes at most {MAX_AUDITED_CLASSES:,}. "
            "Audit the rows of the commonest classes, or a coarser label."
        )
    if (characters := sum(len(text) for texts in table.texts for text in texts)) > MAX_CHARACTERS:
        raise UsageError(
            f"{table.source} has {characters:,} characters of text, and an audit takes at most {MAX_CHARACTERS:,}. "
            "Audit a random sample of its rows."
        )


def _counted_rows(ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows that count as evidence. A copied row is none.

    Where most rows repeat a few templates, or one text gets several labels, repeats are no copies: how often a text
    comes is the data itself. Then only the repeats that every text has are left out.
    """
    copies, earlier = np.bincount(ids), pd.Series(ids).groupby(ids).cumcount().to_numpy()
    is_varied = pd.Series(labels).groupby(ids).transform("nunique").to_numpy() > 1
    are_copies = 2 * len(copies) >= len(ids) or (len(copies) > _MOST_TEMPLATES and is_varied.mean() < _VARIED_SHARE)
    return earlier == 0 if are_copies else earlier % copies.min() == 0
